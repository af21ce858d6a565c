"""Loops that wait, loops that work, and loops that never end."""

import asyncio
import contextlib
import contextvars
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from .common import Box, started, together


def poll_with_deadline_ok():
    box = Box()
    started(box.add)
    deadline = monotonic() + 5
    while not box.value:
        assert monotonic() < deadline
        time.sleep(0.05)


def poll_with_attempts_ok():
    box = Box()
    started(box.add)
    for _ in range(100):
        if box.value:
            return
        time.sleep(0.1)
    raise AssertionError


def poll_gives_up_quietly_ok():
    box, deadline = Box(), monotonic() + 30
    while not box.value and monotonic() < deadline:
        time.sleep(1)


def poll_for_ever_bug():
    box = Box()
    together(box.add, box.add)
    while box.value != 2:
        time.sleep(0.1)


def spin_on_is_alive_ok():
    thread = started(Box().add)
    while thread.is_alive():
        pass


def spin_on_future_quiet():
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(abs, 1)
        while not future.done():
            pass


def spin_under_lock_ok():
    box = Box()
    started(box.add_locked)
    while True:
        with box.lock:
            if box.value:
                break


def spin_lock_ok():
    box = Box()

    def add():
        while not box.lock.acquire(blocking=False):
            pass
        box.add()
        box.lock.release()

    together(add, add)
    assert box.value == 2


def spin_on_the_clock_quiet():
    deadline = monotonic() + 2
    while monotonic() < deadline:
        pass


def spin_that_counts_quiet():
    box, spins = Box(), 0
    started(box.add)
    while not box.value:
        spins += 1


def bounded_spin_gives_up_bug():
    box = Box()
    started(box.add)
    for _ in range(20):
        if box.value:
            return
    raise AssertionError


def peterson_ok():
    wants, turn, box = [False, False], Box(), Box()

    def enter(me):
        wants[me] = True
        turn.value = 1 - me
        while wants[1 - me] and turn.value != me:
            pass
        box.add()
        wants[me] = False

    together(lambda: enter(0), lambda: enter(1))
    assert box.value == 2


def compare_and_swap_ok():
    box = Box()

    def add():
        while True:
            seen = box.value
            with box.lock:
                if box.value == seen:
                    box.value = seen + 1
                    return

    together(add, add, add)
    assert box.value == 3


def both_spin_for_each_other_bug():
    wants = [False, False]

    def enter(me):
        wants[me] = True
        while wants[1 - me]:
            pass
        wants[me] = False

    together(lambda: enter(0), lambda: enter(1))


def back_off_and_retry_quiet():
    left, right = threading.Lock(), threading.Lock()

    def take(first, second):
        while True:
            with first:
                if second.acquire(blocking=False):
                    second.release()
                    return

    together(lambda: take(left, right), lambda: take(right, left))


def long_private_loop_ok():
    def work():
        total, number = 0, 0
        while number < 10_000:
            total += number
            number += 1

    together(work, work)


def long_loop_over_own_list_ok():
    def work():
        items = list(range(5000))
        while items:
            items.pop()

    together(work, work)


def loop_driven_by_iterator_ok():
    def work():
        zeros = iter([0] * 200)
        while next(zeros, None) is not None:
            pass

    together(work, work)


def loop_driven_by_generator_ok():
    box = Box()

    def zeros():
        for _ in range(200):
            yield box.value

    source = zeros()
    while next(source, None) is not None:
        pass


def loop_driven_by_random_ok():
    import random

    while random.random() > 0.001:
        pass


def loop_driven_by_hash_object_ok():
    import hashlib

    digest = hashlib.sha256()
    while digest.digest()[0]:
        digest.update(b"x")


def loop_driven_by_file_ok():
    with open(__file__, "rb") as source:
        while source.read(16):
            pass


def long_locked_loops_quiet():
    box = Box()

    def work():
        for _ in range(1000):
            box.add_locked()

    together(work, work)
    assert box.value == 2000


def hundred_independent_threads_ok():
    together(*(Box().add_locked for _ in range(100)))


def deep_recursion_ok():
    def depth(n):
        return 0 if n == 0 else 1 + depth(n - 1)

    together(lambda: depth(800))


def loop_driven_by_context_variable_ok():
    count = contextvars.ContextVar("count", default=0)
    while count.get() < 200:
        count.set(count.get() + 1)


def loop_drains_semaphore_ok():
    permits = threading.Semaphore(200)
    while permits.acquire(blocking=False):
        pass


def loop_burns_processor_time_quiet():
    deadline = time.process_time() + 0.01
    while time.process_time() < deadline:
        pass


def poll_for_slow_thread_ok():
    box = Box()
    threading.Timer(60.7, box.add).start()
    while not box.value:
        time.sleep(2)


def poll_with_short_deadline_bug():
    box, deadline = Box(), monotonic() + 0.2
    started(box.add)
    while not box.value:
        assert monotonic() < deadline
        time.sleep(0.05)


def poll_misses_a_pulse_bug():
    box = Box()

    def pulse():
        box.value = 1
        time.sleep(0.05)
        box.value = 0

    started(pulse)
    while not box.value:
        time.sleep(0.01)


def race_after_spin_bug():
    go, box = Box(), Box()

    def follow():
        while not go.value:
            pass
        box.add()

    together(follow, lambda: (go.add(), box.add()))
    assert box.value == 2


def polling_worker_never_stopped_bug():
    jobs = queue.Queue()

    def serve():
        while True:
            with contextlib.suppress(queue.Empty):
                jobs.get(timeout=1)

    started(serve)


def stress_test_bug():
    table, stop = {}, threading.Event()

    def churn():
        while not stop.is_set():
            table[object()] = 1
            table.popitem()

    def scan():
        while not stop.is_set():
            for _ in table:
                pass

    started(churn)
    started(scan)
    time.sleep(1)
    stop.set()


def published_late(wait):
    box = Box()
    box.data = 0

    def publish():
        time.sleep(1)
        box.value = 1
        box.data = 1

    started(publish)
    while not box.value:
        wait()
    assert box.data


def spin_across_a_long_sleep_bug():
    """The passes before the sleep ends change nothing, yet cannot be left out."""
    published_late(int)


def poll_across_a_long_sleep_bug():
    published_late(lambda: time.sleep(0.01))


def poll_with_short_sleep_ok():
    box = Box()
    started(box.add)
    while not box.value:
        time.sleep(0.01)


def spinner_is_seen_holding_its_lock_bug():
    lock, box = threading.Lock(), Box()

    def spin():
        while True:
            with lock:
                if box.value:
                    return

    def finish():
        time.sleep(1)
        assert lock.acquire(blocking=False)
        box.value = 1
        lock.release()

    together(spin, finish)


async def deadline_set_again_in_each_pass_ok():
    deadline = asyncio.get_running_loop().time() + 60
    with contextlib.suppress(TimeoutError):
        while True:
            async with asyncio.timeout_at(deadline):
                await asyncio.sleep(1)


async def timeout_that_never_expires_bug():
    while True:
        async with asyncio.timeout(5):
            await asyncio.sleep(1)


async def _poll_until_done(job):
    job = asyncio.ensure_future(job)
    while not job.done():
        await asyncio.sleep(0)


async def _pages(left=200):
    while left:
        left -= 1
        await asyncio.sleep(0)
    yield


async def progress_in_an_async_generator_ok():
    async def consume():
        async for _ in _pages():
            pass

    await _poll_until_done(consume())


async def progress_in_a_context_manager_ok():
    async def use():
        async with contextlib.asynccontextmanager(_pages)():
            pass

    await _poll_until_done(use())


async def progress_in_the_arguments_of_callbacks_ok():
    loop = asyncio.get_running_loop()
    done = loop.create_future()

    def count_down(left):
        loop.call_soon(count_down, left - 1) if left else done.set_result(None)

    count_down(200)
    await _poll_until_done(done)
