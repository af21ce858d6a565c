"""aiorwlock wakes a writer but counts it as the owner only when it resumes.

Source: https://github.com/aio-libs/aiorwlock/pull/236
Buggy: aiorwlock==1.1.0
Fixed: aiorwlock==1.2.0
Expected failure: AssertionError. A newcomer takes the lock in the gap, two writers
are inside together and a deposit is lost. No cancellation is involved. The sleeps
stand for I/O; at their nominal lengths the scenario passes.
"""

import asyncio

import aiorwlock


async def scenario():
    lock = aiorwlock.RWLock()
    balance = 0

    async def deposit():
        nonlocal balance
        async with lock.writer_lock:
            before = balance
            await asyncio.sleep(0.01)
            balance = before + 1

    async def deposit_after_lookup():
        await asyncio.sleep(0.04)
        await deposit()

    await asyncio.gather(deposit(), deposit(), deposit_after_lookup())
    assert balance == 3, balance
