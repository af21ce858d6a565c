"""asyncio's locks and queues run without hooks only while nothing depends on those."""

import asyncio
import collections

from .common import started


async def _keep_the_loop_awake():
    for _ in range(3):
        await asyncio.sleep(1)


async def queue_made_before_the_thread_that_feeds_it_bug():
    """The item can arrive between `get` finding none and joining the waiters."""
    jobs = asyncio.Queue()
    started(lambda: jobs.put_nowait(1))
    getter = asyncio.create_task(jobs.get())
    await _keep_the_loop_awake()
    assert getter.done()


async def queue_read_by_a_task_that_waited_since_before_the_thread_bug():
    jobs = asyncio.Queue()
    getter = asyncio.create_task(jobs.get())
    await asyncio.sleep(0)
    jobs.put_nowait(1)
    taken = []
    thief = started(lambda: jobs._queue and taken.append(jobs._queue.clear()))
    await asyncio.sleep(0)
    thief.join()
    assert not (getter.done() and taken)


async def draining_a_queue_is_progress_ok():
    jobs = asyncio.Queue()
    for _ in range(200):
        jobs.put_nowait(None)
    while not jobs.empty():
        await jobs.get()


async def using_up_permits_is_progress_ok():
    permits = asyncio.Semaphore(200)
    while not permits.locked():
        await permits.acquire()


async def taking_a_lock_for_ever_bug():
    lock = asyncio.Lock()
    while True:
        async with lock:
            await asyncio.sleep(0)


BACKLOG = collections.deque()
PUTS = []


async def _put_twice(jobs):
    async def put(delay):
        await asyncio.sleep(delay)
        await jobs.put(delay)

    await asyncio.gather(put(0.02), put(0.01))


async def queue_given_an_older_deque_ok():
    jobs = asyncio.Queue()
    jobs._queue = BACKLOG
    await _put_twice(jobs)
    assert len(BACKLOG) == 2


class CountingQueue(asyncio.Queue):
    def _put(self, item):
        PUTS.append(item)


async def subclass_of_queue_that_writes_older_state_ok():
    await _put_twice(CountingQueue())
    assert len(PUTS) == 2
