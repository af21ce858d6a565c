"""State that outlives an execution: each one must start from the same."""

import contextvars
import decimal
import functools
import itertools
import os
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import latchwork

from .common import Box, same_for_both, together


class Singleton:
    instance = None

    def __new__(cls):
        if cls.instance is None:
            cls.instance = super().__new__(cls)
        return cls.instance


def singleton_bug():
    same_for_both(Singleton)


class Guarded:
    instance = None
    lock = threading.Lock()

    @classmethod
    def get(cls):
        if cls.instance is None:
            with cls.lock:
                if cls.instance is None:
                    cls.instance = cls()
        return cls.instance


def double_checked_singleton_ok():
    same_for_both(Guarded.get)


@functools.cache
def settings():
    return Box()


def module_level_cache_bug():
    same_for_both(settings)


def pooled(pool={}):  # noqa: B006
    if "a" not in pool:
        pool["a"] = Box()
    return pool["a"]


def mutable_default_bug():
    same_for_both(pooled)


EVENTS = []


def module_list_starts_empty_ok():
    together(lambda: EVENTS.append(1), lambda: EVENTS.append(2))
    assert len(EVENTS) == 2


IDS = itertools.count()


def module_id_counter_ok():
    seen = []
    together(lambda: seen.append(next(IDS)), lambda: seen.append(next(IDS)))
    assert seen[0] != seen[1]


def ids_as_keys_ok():
    table = {}

    def register():
        key = next(IDS)
        table[key] = 1
        del table[key]

    together(register, register)


JOBS = queue.Queue()
SIMPLE_JOBS = queue.SimpleQueue()
READY = threading.Event()
CHANGED = threading.Condition()
SLOTS = threading.BoundedSemaphore(1)
REENTRANT = threading.RLock()
MEETING = threading.Barrier(2)
POOL = ThreadPoolExecutor(2)
LOCAL = threading.local()
USER = contextvars.ContextVar("user", default=None)


def module_queue_ok():
    together(JOBS.get, lambda: JOBS.put(1))
    assert JOBS.empty()
    JOBS.put("left over")


def module_simple_queue_ok():
    together(SIMPLE_JOBS.get, lambda: SIMPLE_JOBS.put(1))
    assert SIMPLE_JOBS.empty()
    SIMPLE_JOBS.put("left over")


def module_event_ok():
    assert not READY.is_set()
    together(READY.wait, READY.set)


def module_condition_bug():
    def wait():
        with CHANGED:
            CHANGED.wait()

    def wake():
        with CHANGED:
            CHANGED.notify()

    together(wait, wake)


def module_semaphore_and_rlock_ok():
    box = Box()

    def add():
        with SLOTS, REENTRANT, REENTRANT:
            box.add()

    together(add, add)
    assert box.value == 2


def module_barrier_ok():
    together(MEETING.wait, MEETING.wait)


def in_module_pool(job):
    for future in [POOL.submit(job), POOL.submit(job)]:
        future.result()


def module_pool_bug():
    box = Box()
    in_module_pool(box.add)
    assert box.value == 2


def module_pool_ok():
    box = Box()
    in_module_pool(box.add_locked)
    assert box.value == 2


def module_local_and_context_ok():
    box = Box()

    def work():
        assert not vars(LOCAL) and USER.get() is None
        LOCAL.name = "set"
        USER.set("set")
        box.add_locked()

    together(work, work)
    work()


def local_subclass_ok():
    class Depth(threading.local):
        def __init__(self):
            self.levels = []

    depth = Depth()

    def work():
        depth.levels.append(1)
        assert depth.levels == [1]

    together(work, work)


def context_entered_twice_bug():
    context, box = contextvars.copy_context(), Box()
    together(lambda: context.run(box.add_locked), lambda: context.run(box.add_locked))


def decimal_context_ok():
    box = Box()

    def work():
        assert decimal.getcontext().prec == 28
        decimal.getcontext().prec = 5
        box.add_locked()

    together(work, work)


TURNS = itertools.cycle([True, False])


def state_in_c_steers_the_run_sampled():
    box = Box()
    if next(TURNS):
        together(box.add_locked, box.add_locked)


@functools.lru_cache(maxsize=2)
def load(key):
    return Box(key)


LOADED = load(0)


def warm_cache_is_cleared_quiet():
    assert load(0) is LOADED
    together(load.cache_clear, lambda: load(1))


def environment_is_put_back_ok():
    assert "PROGRAM_FLAG" not in os.environ
    os.environ["PROGRAM_FLAG"] = "1"
    box = Box()
    together(box.add_locked, box.add_locked)


def thread_local_in_unobserved_ok():
    local = threading.local()

    @latchwork.unobserved
    def is_first():
        first, local.seen = not hasattr(local, "seen"), True
        return first

    def work():
        assert is_first()

    together(work, work)


class Plugin:
    pass


def subclasses_of_earlier_executions_sampled():
    class Mine(Plugin):
        pass

    assert Plugin.__subclasses__() == [Mine]
    together(*[Box().add_locked] * 2)


class Mixin:
    pass


class Key(Mixin, str):
    pass


def mixin_keeps_the_hash_of_its_other_base_ok():
    Mixin()
    assert Key("a") in {"a"}


class Borrower:
    def __hash__(self):
        return Mixin.__hash__(self)


def hash_borrowed_from_another_class_ok():
    Mixin()
    assert (borrower := Borrower()) in {borrower}
