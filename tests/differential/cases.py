"""Small programs on which the search and the brute force have disagreed."""

from .task_program import TaskProgram
from .thread_program import ThreadProgram


def threads(*bodies, **options):
    return ThreadProgram(bodies, **options)


def tasks(*bodies):
    return TaskProgram(bodies)


CASES = {
    "a timed get ends despite rounding": threads("time.sleep(0.3)", "see(jobs.get(timeout=0.3))"),
    "timed acquires end despite rounding": threads("", "see(sem.acquire(timeout=0.3))\n" * 3),
    "a thread that has run can be joined": threads(
        "", "items.append(1)\nt2.join(0.3)", "see(len(items))"
    ),
    "a running thread is alive": threads("", "t2.start()\ntime.sleep(0.7)", "see(t1.is_alive())"),
    "equal sleeps need not begin together": threads(
        "", "time.sleep(0.3)\nsee(tenths())", "time.sleep(0.3)"
    ),
    "a daemon is stalled while it holds a lock": threads(
        """
        if rlock.acquire(False):
            time.sleep(0.2)
            time.sleep(0.2)
        else:
            see('busy')
        time.sleep(0.1)
        """,
        """
        with rlock:
            items.append(5)
            time.sleep(0.1)
        """,
        finally_sees="see(tuple(items))",
        daemons=(1,),
    ),
    "a stall puts one sleep behind another": threads(
        "time.sleep(0.4)", "time.sleep(0.3)", "see(tenths())"
    ),
    "one stall shifts two timers": threads(
        "time.sleep(1.4)\nitems.append(1)\ntime.sleep(1)\nitems.append(2)",
        "time.sleep(1)\nitems.append(3)",
        "time.sleep(2)\nitems.append(4)",
        finally_sees="see(tuple(items))",
    ),
    "a wait succeeds at its deadline": threads("if event.wait(0.1): see(tenths())", "event.set()"),
    "a get succeeds at its deadline": threads(
        "simple.put(1)",
        "if tenths() > 2: items.append(2)",
        "items.append(3)\nsee(simple.get(timeout=0.4))",
        finally_sees="see(tuple(items))",
    ),
    "attributes are added in either order": threads(
        "box.c = 1", "box.d = 2", finally_sees="see(tuple(vars(box)))"
    ),
    "the first to wait is served first": threads(
        "time.sleep(2)\njobs.put(1)\ntime.sleep(2)\njobs.put(2)",
        "see(jobs.get())",
        "time.sleep(1)\nsee(jobs.get())",
    ),
    "a timeout runs from the call": threads(
        "see(sem.acquire(timeout=0.3))", "time.sleep(0.3)\nif sem.acquire(False): sem.release()"
    ),
    "a pass releases the lock of another thread": threads(
        "lock.acquire()\nt1.start()\nlock.acquire()\ntotal = 1",
        """
        while True:
            if not lock.locked(): break
            lock.release()
        see(total)
        """,
    ),
    "a long sleep ends half way through a pass": tasks(
        """
        while not event.is_set():
            await asyncio.sleep(0)
            await asyncio.sleep(0)
        see(1)
        """,
        "await asyncio.sleep(2)\nevent.set()\nawait asyncio.sleep(0)\nsee(2)",
    ),
    "a stall puts a timeout behind a sleep": tasks(
        "await asyncio.sleep(0.7)",
        "async with asyncio.timeout(0.4): await event.wait()\nsee(tasks[0].cancel())",
    ),
    "a timeout fires in the iteration after a sleep": tasks(
        "await asyncio.sleep(0.4)\nsee(1)\nawait asyncio.sleep(0)\nsee(2)",
        "async with asyncio.timeout(0.2): await event.wait()",
    ),
    "a timeout is overdue when it is entered": tasks(
        "await asyncio.sleep(0.1)\nsee(1)", "async with asyncio.timeout(0.1): await event.wait()"
    ),
    "a timer is due while a task spins": tasks(
        "while not event.is_set():\n    await asyncio.sleep(0)\nawait asyncio.sleep(0.1)\nsee(1)",
        "loop.call_later(0.1, event.set)\nawait asyncio.sleep(2.0)\nsee(2)",
    ),
    "a sleeper has been woken while a task spins": tasks(
        "while not event.is_set(): await asyncio.sleep(0.7)\nsee(1)",
        "while not event.is_set():\n    await asyncio.sleep(0)\n    await asyncio.sleep(0)\n"
        "await asyncio.sleep(0)\nsee(2)",
        "await asyncio.sleep(0.7)\nevent.set()",
    ),
    "a stall puts a loop's timer behind a thread's sleep": tasks(
        "await in_thread(lambda: see(1), 0.7)\nloop.call_soon(see, 2)",
        "timers.append(loop.call_at(after(0.4), see, 3))",
    ),
}
