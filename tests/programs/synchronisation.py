"""Threads, locks and the primitives built on them, and how an execution ends."""

import _thread
import contextlib
import sys
import threading
import time

from .common import Box, started, together


def raw_threads_bug():
    box, done = Box(), threading.Semaphore(0)

    def work():
        box.add()
        done.release()

    for _ in range(2):
        _thread.start_new_thread(work, ())
    done.acquire()
    done.acquire()
    assert box.value == 2


def attribute_of_thread_subclass_bug():
    class Worker(threading.Thread):
        result = None

        def run(self):
            self.result = 1

    worker = Worker()
    worker.start()
    assert worker.result is None


def stoppable_thread_subclass_ok():
    class Worker(threading.Thread):
        def __init__(self):
            super().__init__(name="worker")
            self.stopping = threading.Event()

        def run(self):
            while not self.stopping.wait(1):
                pass

    worker = Worker()
    worker.start()
    worker.stopping.set()
    worker.join()


def is_alive_bug():
    assert started(lambda: None).is_alive()


def has_already_ended_bug():
    assert not started(lambda: None).is_alive()


def active_count_bug():
    before = threading.active_count()
    started(lambda: None)
    assert threading.active_count() == before + 1


def join_all_enumerated_ok():
    box, before = Box(), set(threading.enumerate())
    started(box.add)
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert box.value == 1


def started_twice_bug():
    thread = threading.Thread()

    def ensure():
        if thread.ident is None:
            thread.start()

    together(ensure, ensure)


def joined_before_start_bug():
    thread = threading.Thread()
    together(thread.start, thread.join)


def thread_fails_after_return_bug():
    started(lambda: time.sleep(5) or 1 / 0)


def thread_never_ends_bug():
    started(threading.Event().wait)


def exit_in_thread_ok():
    together(sys.exit)


def main_thread_identity_ok():
    me = threading.current_thread()
    assert me is threading.main_thread()
    together(lambda: None)


def daemon_heartbeat_ok():
    box = Box()

    def beat():
        while True:
            box.add_locked()
            time.sleep(1)

    started(beat, daemon=True)
    time.sleep(3)
    assert box.value >= 1


def daemon_cut_short_bug():
    box = Box()
    started(lambda: 1 / box.value, daemon=True)


def deadlock_beside_heartbeat_bug():
    def beat():
        while True:
            time.sleep(1)

    started(beat, daemon=True)
    threading.Event().wait()


def try_lock_bug():
    box = Box()

    def add():
        if box.lock.acquire(blocking=False):
            box.add()
            box.lock.release()

    together(add, add)
    assert box.value == 2


def locked_query_bug():
    box = Box()
    thread = started(box.add_locked)
    assert not box.lock.locked()
    thread.join()


def short_lock_timeout_bug():
    box = Box()

    def add():
        assert box.lock.acquire(timeout=0.1)
        box.lock.release()

    together(add, add)


def long_lock_timeout_ok():
    box = Box()

    def add():
        assert box.lock.acquire(timeout=10)
        box.lock.release()

    together(add, add, add)


def lock_released_by_another_ok():
    lock = threading.Lock()
    lock.acquire()
    together(lock.acquire, lock.release)


def self_deadlock_bug():
    box = Box()
    with box.lock:
        box.add_locked()


def semaphore_of_two_bug():
    box, slots = Box(), threading.Semaphore(2)

    def add():
        with slots:
            box.add()

    together(add, add)
    assert box.value == 2


def semaphore_bounds_four_threads_ok():
    slots = threading.Semaphore(2)

    def work():
        with slots:
            pass

    together(work, work, work, work)


def event_pulse_bug():
    event = threading.Event()
    together(event.wait, lambda: (event.set(), event.clear()))


def event_releases_three_ok():
    event = threading.Event()
    together(event.wait, event.wait, event.wait, event.set)


def wait_for_ok():
    changed, box = threading.Condition(), Box()

    def wait():
        with changed:
            assert changed.wait_for(lambda: box.value == 2, timeout=5)

    def add():
        with changed:
            box.add()
            changed.notify_all()

    together(wait, add, add)


def if_instead_of_while_bug():
    changed, items = threading.Condition(), []

    def take():
        with changed:
            if not items:
                changed.wait()
            items.pop()

    def give():
        for item in range(2):
            with changed:
                items.append(item)
                changed.notify_all()

    together(take, take, give)


def barrier_of_three_ok():
    box = Box()
    barrier = threading.Barrier(3, action=box.add)
    together(barrier.wait, barrier.wait, barrier.wait)
    assert box.value == 1


def barrier_then_race_bug():
    box, barrier = Box(), threading.Barrier(4)

    def work():
        barrier.wait()
        box.add()

    together(*[work] * 4)
    assert box.value == 4


def barrier_timeout_bug():
    barrier = threading.Barrier(2, timeout=0.1)
    together(barrier.wait, barrier.wait)


def readers_and_writers(writers_exclude_each_other):
    changed, readers, writers, box = threading.Condition(), Box(), Box(), Box()

    @contextlib.contextmanager
    def admitted(group, may_enter):
        with changed:
            changed.wait_for(may_enter)
            group.value += 1
        yield
        with changed:
            group.value -= 1
            changed.notify_all()

    def read():
        with admitted(readers, lambda: not writers.value):
            assert box.value == box.value

    def may_write():
        return not (readers.value or (writers_exclude_each_other and writers.value))

    def write():
        with admitted(writers, may_write):
            box.add()

    together(read, write, write)
    assert box.value == 2


def readers_and_writers_ok():
    readers_and_writers(writers_exclude_each_other=True)


def readers_and_writers_bug():
    readers_and_writers(writers_exclude_each_other=False)


def started_before_initialised_bug():
    class Service:
        def __init__(self):
            started(lambda: self.port)
            self.port = 80

    Service()


def daemon_fails_long_after_exit_ok():
    started(lambda: time.sleep(10) or 1 / 0, daemon=True)


def lock_cycle_beside_busy_daemon_bug():
    beats, left, right = Box(), threading.Lock(), threading.Lock()

    def beat():
        while True:
            beats.add()
            time.sleep(1)

    def take(first, second):
        with first, second:
            pass

    started(beat, daemon=True)
    together(lambda: take(left, right), lambda: take(right, left))
