"""CapacityLimiter hands a token to a waiter that is cancelled before it resumes.

Source: https://github.com/agronholm/anyio/issues/947
Buggy: anyio==4.9.0
Fixed: anyio==4.10.0
Expected failure: lost wake-up. The token is free but the next waiter is never told,
so the scenario hangs. The sleep stands for I/O; at its nominal length it passes.
"""

import asyncio

import anyio


async def scenario():
    limiter = anyio.CapacityLimiter(1)

    async def query():
        async with limiter:
            await asyncio.sleep(0.01)

    async def query_with_deadline():
        try:
            async with asyncio.timeout(0.05):
                await query()
        except TimeoutError:
            pass

    await asyncio.gather(query(), query_with_deadline(), query())
    assert limiter.borrowed_tokens == 0
