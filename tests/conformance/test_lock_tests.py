"""CPython's own tests of its locks and queues, run against the scheduler's models of them.

They order threads by sleeping, so each runs as a script: one schedule, with no stalls.
"""

import queue
import threading
import unittest
from fnmatch import fnmatchcase

import pytest

import latchwork

NOT_SHIPPED = "this interpreter was installed without CPython's test package"
lock_tests = pytest.importorskip("test.lock_tests", reason=NOT_SHIPPED)
queue_tests = pytest.importorskip("test.test_queue", reason=NOT_SHIPPED)

# A pattern for tests' names -> why it is left out.
EXCLUDED = {
    "ConditionAsRLock.test_recursion_count": "CPython skips it too: a Condition has no such method",
    "*many_threads*": "a stress test with 10,000 items or more, which is past the limit on steps",
    "SimpleQueue.test_references": "too slow for this suite: it collects all garbage 20 times",
    "SimpleQueue.test_reentrancy": "it tests finalisers run by the collector, which is turned off",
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
def test_model_behaves_as_cpython_does(name, monkeypatch):
    for pattern, reason in EXCLUDED.items():
        if fnmatchcase(name, pattern):
            pytest.skip(reason)
    # The tests collect all garbage whenever they poll for a thread's end, which only costs time.
    monkeypatch.setattr("test.support.gc_collect", lambda: None)
    primitive, method = name.split(".")
    # `debug` runs the set-up, the test and the tear-down, and lets exceptions through.
    latchwork.run_script(lambda script: SUITES[primitive](method).debug())
