"""CPython's own tests of its locks and queues, run against the scheduler's models of them.

They order threads by sleeping, so they run with no stalls.
"""

import queue
import threading
import unittest
from fnmatch import fnmatchcase

import pytest

from .runs import run_to_the_end

NOT_SHIPPED = "this interpreter was installed without CPython's test package"
lock_tests = pytest.importorskip("test.lock_tests", reason=NOT_SHIPPED)
queue_tests = pytest.importorskip("test.test_queue", reason=NOT_SHIPPED)

# A pattern for tests' names -> why it is left out.
EXCLUDED = {
    "ConditionAsRLock.test_recursion_count": "CPython skips it too: a Condition has no such method",
    "*many_threads*": "a stress test with 10,000 items or more, which is past the limit on steps",
    "SimpleQueue.test_references": "too slow for this suite: it collects all garbage 20 times",
    "SimpleQueue.test_reentrancy": "it needs the cycle collector, which an execution turns off",
    **{
        f"{lock}.test_locked_repr": "the scheduler keeps a lock's state, and C's repr cannot see it"
        for lock in ("Lock", "RLock", "ConditionAsRLock")
    },
}


def suite(base, attribute, factory):
    return type(base.__name__, (base,), {attribute: staticmethod(factory)})


SUITES = {
    "Lock": suite(lock_tests.LockTests, "locktype", threading.Lock),
    "RLock": suite(lock_tests.RLockTests, "locktype", threading.RLock),
    "PyRLock": suite(lock_tests.RLockTests, "locktype", threading._PyRLock),
    "ConditionAsRLock": suite(lock_tests.RLockTests, "locktype", threading.Condition),
    "Condition": suite(lock_tests.ConditionTests, "condtype", threading.Condition),
    "Event": suite(lock_tests.EventTests, "eventtype", threading.Event),
    "Semaphore": suite(lock_tests.SemaphoreTests, "semtype", threading.Semaphore),
    "BoundedSemaphore": suite(
        lock_tests.BoundedSemaphoreTests, "semtype", threading.BoundedSemaphore
    ),
    "Barrier": suite(lock_tests.BarrierTests, "barriertype", threading.Barrier),
    # These come with a private copy of the module, which programs do not use.
    **{
        name: suite(getattr(queue_tests, f"C{name}Test"), "queue", queue)
        for name in ("Queue", "LifoQueue", "PriorityQueue", "FailingQueue", "SimpleQueue")
    },
}
TESTS = [
    f"{primitive}.{method}"
    for primitive, cases in SUITES.items()
    for method in unittest.defaultTestLoader.getTestCaseNames(cases)
]


@pytest.mark.parametrize("name", TESTS)
def test_model_behaves_as_cpython_does(name):
    for pattern, reason in EXCLUDED.items():
        if fnmatchcase(name, pattern):
            pytest.skip(reason)
    primitive, method = name.split(".")
    # `debug` runs the set-up, the test and the tear-down, and lets exceptions through.
    run_to_the_end(lambda: SUITES[primitive](method).debug(), schedules=4)
