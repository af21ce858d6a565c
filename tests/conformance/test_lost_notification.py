"""A known bug in asyncio itself: https://github.com/python/cpython/issues/112202.

Before Python 3.13, a task that is cancelled just after `Condition.notify()` chose it takes the
notification with it, and the other waiters sleep on.
"""

import asyncio
import sys

import latchwork


class Shop:
    def __init__(self):
        self.stock = 0
        self.restocked = asyncio.Condition()
        self.sold = asyncio.Event()

    async def buy(self):
        async with self.restocked:
            await self.restocked.wait_for(lambda: self.stock)
            self.stock -= 1
            self.sold.set()

    async def deliver(self):
        async with self.restocked:
            self.stock += 1
            self.restocked.notify()


async def one_buyer_gives_up():
    shop = Shop()
    impatient, patient = asyncio.create_task(shop.buy()), asyncio.create_task(shop.buy())

    async def deliver():
        await asyncio.sleep(0.01)
        await shop.deliver()

    async def give_up():
        await asyncio.sleep(0.2)
        impatient.cancel()

    await asyncio.gather(deliver(), give_up())
    await shop.sold.wait()
    patient.cancel()


async def loses_the_notification():
    """Forces the bad order by hand, to ask the interpreter itself."""
    shop = Shop()
    impatient, patient = asyncio.create_task(shop.buy()), asyncio.create_task(shop.buy())
    await asyncio.sleep(0)
    await shop.deliver()
    impatient.cancel()
    for _ in range(10):
        await asyncio.sleep(0)
    return not patient.done()


def test_found_exactly_where_the_interpreter_has_the_bug():
    has_the_bug = asyncio.run(loses_the_notification())
    assert not (has_the_bug and sys.version_info >= (3, 13))

    result = latchwork.explore(one_buyer_gives_up, None, check=False, schedules=500)

    assert result.verdict == ("failed" if has_the_bug else "proved"), str(result)
    if has_the_bug:
        assert result.failure.kind == "deadlock"
        assert "await shop.sold.wait()" in str(result.failure)
        replayed = latchwork.replay(one_buyer_gives_up, result.failure.token, check=False)
        assert replayed.failure.kind == "deadlock"


def test_it_takes_a_stall_to_show():
    assert latchwork.explore(one_buyer_gives_up, None, schedules=500, stall=0).verdict == "proved"
