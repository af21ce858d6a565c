"""Timers, timeouts and clocks on virtual time."""

import collections
import datetime
import sched
import threading
import time
from time import monotonic

from .common import Box, started, together


def timer_cancelled_late_bug():
    box = Box()
    timer = threading.Timer(0.1, box.add)
    timer.start()
    timer.cancel()
    timer.join()
    assert box.value == 0


def timer_cancelled_in_time_ok():
    box = Box()
    timer = threading.Timer(10, box.add)
    timer.start()
    timer.cancel()
    timer.join()
    assert box.value == 0


def two_stalls_add_up_ok():
    begun = monotonic()
    for _ in range(3):
        time.sleep(0.1)
    assert monotonic() - begun < 0.81


def elapsed_time_asserted_bug():
    begun = time.perf_counter()
    time.sleep(0.01)
    assert time.perf_counter() - begun < 0.1


def entry_expires_between_check_and_use_bug():
    expires = time.time() + 0.1
    if time.time() < expires:
        assert time.time() < expires


def rate_divides_by_elapsed_ok():
    begun = time.perf_counter()
    together(Box().add)
    assert 1 / (time.perf_counter() - begun) > 0


def sleep_lasts_long_enough_ok():
    for length in (0.1, 0.2, 0.3, 0.7):
        begun = time.time()
        time.sleep(length)
        assert time.time() - begun >= length


def sched_module_ok():
    box, agenda = Box(), sched.scheduler()
    agenda.enter(100, 1, box.add)
    together(agenda.run)
    assert box.value == 1


def datetime_follows_virtual_time_ok():
    started = datetime.datetime.now()
    time.sleep(60)
    assert datetime.datetime.now() - started >= datetime.timedelta(seconds=59)


def datetime_deadline_loop_quiet():
    deadline = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=30)
    while datetime.datetime.now(datetime.UTC) < deadline:
        time.sleep(1)


def clock_called_from_c_ok():
    first_seen = collections.defaultdict(time.monotonic)
    time.sleep(100)
    assert abs(first_seen["a"] - monotonic()) < 5


def timestamps_as_ids_bug():
    ids = set()
    together(*[lambda: ids.add(int(time.time() * 1000))] * 2)
    assert len(ids) == 2


def debounce_bug():
    box, pending = Box(), Box(None)

    def call():
        if pending.value:
            pending.value.cancel()
        timer = pending.value = threading.Timer(5, box.add_locked)
        timer.start()

    together(call, call)
    time.sleep(10)
    assert box.value == 1


def repeating_timer_ok():
    class Repeating(threading.Timer):
        def run(self):
            while not self.finished.wait(self.interval):
                self.function()

    box = Box()
    timer = Repeating(2, box.add)
    timer.start()
    time.sleep(7)
    timer.cancel()
    timer.join()
    assert box.value == 3


def event_set_after(delay):
    event = threading.Event()
    threading.Timer(delay, event.set).start()
    return event


def long_timeout_within_a_stall_bug():
    assert event_set_after(4.8).wait(5)


def long_timeout_beyond_a_stall_ok():
    assert event_set_after(4.4).wait(5)


def waiter_wakes_late_bug():
    assert not event_set_after(5.2).wait(5)


def sleeps_instead_of_join(count):
    box = Box()
    started(box.add)
    for _ in range(count):
        time.sleep(0.1)
    assert box.value


def sleeps_within_the_allowance_bug():
    sleeps_instead_of_join(5)


def sleeps_beyond_the_allowance_ok():
    sleeps_instead_of_join(6)


def one_stall_delays_two_timers_bug():
    """Two stalls of 0.4 s, one for each, would be more than the allowance."""
    order, lock = [], threading.Lock()

    def first():
        time.sleep(1)
        order.append("first")

    def hold():
        if lock.acquire(False):
            time.sleep(1.4)
            order.append("second")
            time.sleep(1)
            lock.release()

    together(first, hold, lambda: lock.acquire(timeout=2) and order.append("third"))
    assert order != ["second", "first", "third"]
