"""Random asyncio programs, alone and with a thread beside the loop."""

import random

from .task_program import TaskProgram
from .templates import Writer

BASIC = ["await asyncio.sleep(T)\nsee(N)", "await asyncio.sleep(0)\nsee(N)", "see(N)"]
FEATURES = {
    "sleeps": ["await asyncio.sleep(T)", "await asyncio.sleep(T)\nsee(N)", "if len(log) % 2:BODY"],
    "callbacks": [
        "loop.call_soon(see, N)", "timers.append(loop.call_later(T, see, N))",
        "timers.append(loop.call_at(after(T), see, N))", "if timers: timers.pop().cancel()",
    ],
    "timeouts": [
        "async with asyncio.timeout(T):BODY", "await asyncio.wait_for(asyncio.sleep(T), T)\nsee(N)",
        "await asyncio.wait([tasks[PEER]], timeout=T)\nsee(tasks[PEER].done())",
    ],
    "cancellation": [
        "see(tasks[PEER].cancel())", "loop.call_later(T, tasks[PEER].cancel)",
        "try:BODY\nexcept asyncio.CancelledError:\n    see(N)", "try:BODY\nfinally:\n    see(N)",
        "await asyncio.shield(asyncio.sleep(T))\nsee(N)",
    ],
    "locks": ["async with lock:BODY", "async with sem:BODY", "see(lock.locked())"],
    "events": [
        "event.set()", "event.clear()", "loop.call_later(T, event.set)", "see(event.is_set())",
        "await event.wait()\nsee(N)", "await asyncio.wait_for(event.wait(), T)\nsee(N)",
    ],
    "conditions": [
        "async with cond:\n    cond.notify()",
        "async with cond, asyncio.timeout(T):\n    await cond.wait()\n    see(N)",
    ],
    "queues": [
        "await jobs.put(N)", "jobs.put_nowait(N)", "see(await jobs.get())",
        "see(jobs.get_nowait())", "see(await asyncio.wait_for(jobs.get(), T))",
    ],
}  # fmt: skip
THREAD_STEPS = [
    "lambda: see(N),",
    "lambda: loop.call_soon_threadsafe(see, N),",
    "lambda: loop.call_soon_threadsafe(event.set),",
    "lambda: loop.call_soon_threadsafe(tasks[PEER].cancel),",
    "T,",
]
SIGNALS = [("event.is_set()", "event.set"), ("jobs.full()", "(lambda: jobs.put_nowait(0))")]
WAITS = [
    "while not READY: await asyncio.sleep(0)",
    "while not READY: await asyncio.sleep(0)",
    "while not READY: await asyncio.sleep(T)",
    "while not READY:\n    await asyncio.sleep(0)\n    await asyncio.sleep(0)",
    "while True:\n    await asyncio.sleep(0)\n    if READY: break",
    "while not READY:\n    async with lock: await asyncio.sleep(0)\n    await asyncio.sleep(0)",
]
WAYS_TO_SIGNAL = [
    "await asyncio.sleep(T)\nSIGNAL()",
    "await asyncio.sleep(T)\nSIGNAL()",
    "await asyncio.sleep(T)\nsee(lock.locked())\nSIGNAL()",
    "await asyncio.sleep(0)\n" * 5 + "SIGNAL()",
    "loop.call_later(T, SIGNAL)",
    "await in_thread(T)\nSIGNAL()",
]
AFTER_A_SIGNAL = [*BASIC, "await asyncio.sleep(0)\nsee(N)\nawait asyncio.sleep(0)\nsee(N)"]
LENGTHS = [[0.1], [0.1, 0.2], [0.1, 0.2, 0.3], [0.2, 0.3, 0.4], [0.1, 2.0], [0.4, 0.7, 1.0]]


def generate(seed):
    draw = random.Random(seed)
    features, lengths = draw.sample(list(FEATURES.values()), 2), draw.choice(LENGTHS)
    writer = Writer(draw, [BASIC, *features], lengths)
    tasks = range(draw.choice([2, 2, 3]))

    def body(me):
        # Tasks can race only by way of timers, so most of them get one.
        parts = [writer.block(1, [n for n in tasks if n != me]) for _ in range(draw.randint(1, 2))]
        timer = f"await asyncio.sleep({draw.choice(lengths)})\nsee({-me})"
        parts.insert(draw.randint(0, len(parts)), timer * (draw.random() < 0.8))
        return "\n".join(parts)

    return TaskProgram(tuple(map(body, tasks)))


def generate_with_thread(seed):
    """The first task starts the thread. Only the second is ever cancelled or waited for."""
    draw = random.Random(seed)
    writer = Writer(draw, [THREAD_STEPS], draw.choice(LENGTHS))
    call = f"in_thread({writer.block(draw.randint(1, 2), [1])})"
    writer.menus = [BASIC, draw.choice(list(FEATURES.values()))]
    start = draw.choice([f"threads.append({call})", f"await {call}\nsee(0)"])
    first = f"{start}\n{writer.block(draw.randint(0, 1), [1])}"
    return TaskProgram((first, writer.block(draw.randint(1, 2), [])))


def generate_with_loops(seed):
    """The last task gives the signal that the others spin or poll for."""
    draw = random.Random(seed)
    writer = Writer(draw, [BASIC], draw.choice(LENGTHS))
    test, signal = draw.choice(SIGNALS)

    def body(*menus):
        writer.menus = menus[:1]
        before = writer.block(1, [])
        writer.menus = menus[1:]
        return f"{before}\n{writer.block(1, [])}"

    waits = draw.sample(WAITS, draw.choice([1, 1, 1, 2]))
    waiters = [body([wait.replace("READY", test)], BASIC) for wait in waits]
    signaller = body([way.replace("SIGNAL", signal) for way in WAYS_TO_SIGNAL], AFTER_A_SIGNAL)
    return TaskProgram((*waiters, signaller))
