"""A thread's delayed "all done" signal lands after the loop has queued more work.

Source: https://github.com/aio-libs/janus/issues/715
Buggy: janus==1.1.0
Fixed: janus==1.2.0
Expected failure: livelock. async_q.join() spins without yielding, so the task that
would finish the last job never runs. This hang burns CPU; nothing is blocked.
"""

import asyncio
import threading

import janus


async def scenario():
    jobs = janus.Queue()
    done = []

    def thread_worker():
        done.append(jobs.sync_q.get())
        jobs.sync_q.task_done()

    async def task_worker():
        job = await jobs.async_q.get()
        await asyncio.sleep(0.01)  # the job's I/O
        done.append(job)
        jobs.async_q.task_done()

    thread = threading.Thread(target=thread_worker)
    thread.start()
    task = asyncio.create_task(task_worker())

    await jobs.async_q.put("a")
    await jobs.async_q.put("b")
    await jobs.async_q.join()

    await task
    thread.join()
    assert sorted(done) == ["a", "b"]
