"""A loop that only looks like a spin must not hide the races that come after it."""

import functools
import threading
import time
from types import SimpleNamespace, coroutine
from unittest import mock

import pytest

import latchwork


@coroutine
def suspend():
    yield True


def passes_a_lock_along(box):
    locks = [threading.Lock() for _ in range(6)]
    locks[0].acquire()

    def move():
        at = [lock.locked() for lock in locks].index(True)
        locks[at + 1].acquire()
        locks[at].release()

    while not locks[-1].locked():
        move()


def is_resumed_by_hand(box):
    async def spin():
        while not box.stop:
            await suspend()

    spinning = spin()
    for _ in range(30):
        spinning.send(None)


def fills_a_cache(box):
    cached = functools.lru_cache(int)
    while cached.cache_info().hits < 5:
        cached()


@pytest.mark.parametrize("loop", [passes_a_lock_along, is_resumed_by_hand, fills_a_cache])
def test_the_race_after_the_loop_is_found(loop):
    def main():
        box = SimpleNamespace(value=0, stop=False)
        threading.Thread(target=setattr, args=(box, "value", 1)).start()
        for _ in range(3):
            time.sleep(0)  # the usual schedule lets the writer go first
        loop(box)
        assert box.value

    with mock.patch("latchwork.search.searcher.SAMPLE_EVERY", 10**9):
        result = latchwork.explore(main, None, check=False, schedules=100)
    assert result.failure.kind == "exception"
