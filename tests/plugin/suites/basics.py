import asyncio

import pytest
from counting import Counter, twice

pytestmark = pytest.mark.latchwork


def test_racy():
    counter = Counter()
    twice(counter.add)
    print("counted", counter.count)
    assert counter.count == 2


def test_sound():
    counter = Counter()
    twice(counter.add_safely)
    assert counter.count == 2


async def test_async_racy():
    counter = Counter()
    await asyncio.gather(counter.add_after(0.01), counter.add_after(0.02))
    assert counter.count == 2


async def test_async_sound():
    counter = Counter()
    await asyncio.gather(counter.add_after(0.01), counter.add_after(20))
    assert counter.count == 2
