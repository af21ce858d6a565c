"""Random threaded programs that wait in `while` loops. Each wait is given a signal."""

import random
import re
from textwrap import indent

from .templates import Writer
from .thread_program import ThreadProgram

# X and Y stand for shared variables, and PAUSE for what a loop does between two looks.
ON_VARIABLES = [
    "while not X:PAUSE",
    "while not X:PAUSE",
    "while not (X or Y):PAUSE",
    "while not (X and Y):PAUSE",
    "v = X\nwhile not v:PAUSE\n    v = X\nsee(v)",
    "while True:\n    v = Y\n    if X: breakPAUSE\nsee(v)",
    "v = 0\nwhile not X:\n    v = YPAUSE\nsee(v)",
    "while True:\n    if not X:\n        continue\n    if Y: breakPAUSE",
    "while not X:\n    if Y:\n        see('early')\n        breakPAUSE",
    "v = 0\nwhile not X:\n    if Y: v = 1PAUSE\nsee(v)",
    "while not X:\n    while Y == 1 and not X: passPAUSE",
    "while not X:\n    if Y == 1: Y = 2PAUSE",
    "while not X:\n    total = 1\n    total = 0PAUSE",
    "while not X:\n    total = 0PAUSE",
    "while not X:\n    total = YPAUSE",
    "while True:\n    with lock:\n        if X: breakPAUSE",
    "while not X:\n    with lock: v = YPAUSE",
    "while not X:\n    if lock.acquire(False): lock.release()PAUSE",
    "lock.acquire()\nwhile not X:\n    lock.release()PAUSE\n    lock.acquire()\nlock.release()",
]
WRITES = ["X = 1", "X = 1", "X = 2", "X = 1\nX = 0\nX = 2", "with lock: X = 1", "X = 1\nX = 2"]
NOTIFY = "with cond: cond.notify_all()"
NOTIFIED_WRITES = [
    "with cond:\n    X = 1\n    cond.notify_all()",
    f"X = 1\n{NOTIFY}",
    f"{NOTIFY}\n{NOTIFY}\nX = 1\n{NOTIFY}",
]
# Each kind of wait, and the signals that end it.
UNTIMED = [
    *[(ON_VARIABLES, WRITES)] * 5,
    (["with cond:\n    while not X: cond.wait()"], NOTIFIED_WRITES),
    (
        ["while not event.is_set():PAUSE"],
        ["event.set()", "event.set()\nevent.clear()\nevent.set()"],
    ),
    (
        [
            "while not X:\n    if other.locked(): other.release()PAUSE",
            "while not X:\n    event.set()PAUSE",
            "while not X:\n    event.set()\n    event.clear()PAUSE",
        ],
        [
            "other.acquire()\nX = 1\nsee(other.locked())",
            "other.acquire()\nsee(other.acquire(False))\nX = 1",
            "see(event.wait(0.1))\nX = 1",
            "event.clear()\nsee(event.is_set())\nsee(event.is_set())\nX = 1",
        ],
    ),
    (
        [
            "while not X:\n    total = 1\n    total = 0PAUSE",
            "while not X:\n    with lock: passPAUSE",
        ],
        ["see(total)\n" * 3 + "X = 1", "see(lock.locked())\n" * 3 + "X = 1"],
    ),
    (["while len(items) < 2:PAUSE\nsee(items.pop())"], ["items.append(N)"]),
    (
        [
            "while not lock.acquire(False):PAUSE\ntotal += 1\nlock.release()",
            "while not sem.acquire(False):PAUSE\ntotal += 1\nsem.release()",
            "while True:\n    with lock:\n        if other.acquire(False): breakPAUSE\n"
            "other.release()",
            "while True:\n    v = total\n    with lock:\n        if total == v:\n"
            "            total = v + 1\n            breakPAUSE\nsee(v)",
            "while True:\n    v = X\n    if X == v: breakPAUSE\nsee(v)",
        ],
        [
            "with lock: total += 1",
            "with sem: total += 1",
            "with other: see(lock.locked())",
            "X = 1\nX = 2\nX = 1",
        ],
    ),
]
TIMED = [
    *[(ON_VARIABLES, WRITES)] * 3,
    (["with cond:\n    while not X: cond.wait(T)"], [*NOTIFIED_WRITES, "X = 1"]),
    (["while not event.wait(T): pass", "while not event.wait(T): v = X\nsee(v)"], ["event.set()"]),
    (["while not X: event.wait(T)"], ["X = 1", "event.set()\nX = 1"]),
    (["while not lock.acquire(timeout=T): pass\nlock.release()"], ["with lock: time.sleep(T)"]),
    *[
        (
            [
                f"while {test}:\n    try:\n        see({name}.get(timeout=T))\n        break\n"
                "    except queue.Empty: pass"
                for test in ("True", "not X")
            ],
            [f"{name}.put_nowait(N)", f"{name}.put_nowait(N)\nX = 1"],
        )
        for name in ("jobs", "simple")
    ],
]
WORK = ["total += 1", "total = N", "see(total)", "see(total)", "see(X)", "see(lock.locked())"]
SHAPES = [
    *["{wait}"] * 6,
    "def wait(v=None):{inner}\nwait()",
    "def wait(v=None):{inner}\nwait()\nsee(total)\nwait()",
    "for _ in range(2):{inner}\n    see(total)",
]
LENGTHS = [[0.1], [0.1, 0.2], [0.1, 0.3], [0.2, 0.3, 0.4], [0.3], [0.2, 0.7], [0.4, 1], [1, 2]]


def spinning(seed):
    """Loops that never sleep. The threads that they wait for sometimes do."""
    return _program(random.Random(seed), UNTIMED, ["pass", "pass", "time.sleep(0)"], 0.3)


def polling(seed):
    return _program(random.Random(seed), TIMED, ["time.sleep(T)"] * 4 + ["pass"], 0.5)


def _program(draw, kinds, pauses, sleepiness):
    writer = Writer(draw, [], draw.choice(LENGTHS))
    bodies = [[] for _ in range(draw.choice([2, 2, 2, 2, 3]))]

    def write(template, names):
        template = template.replace("PAUSE", f"\n    {draw.choice(pauses)}")
        writer.menus = [[re.sub(r"\b[XY]\b", lambda found: names[found[0] == "Y"], template)]]
        return writer.block(1, [])

    for _ in range(draw.choice([1, 1, 1, 2])):
        names = draw.sample(["box.a", "box.b", "slot.a"], 2)
        waiter, *others = draw.sample(bodies, len(bodies))
        waits, signals = draw.choice(kinds)
        wait = write(template := draw.choice(waits), names)
        for order in [names, names[::-1]][: 1 + ("Y" in template)]:
            sleep = "time.sleep(T)\n" * (draw.random() < sleepiness)
            signal = write(sleep + draw.choice(signals), order)
            signaller = draw.choice(others)
            signaller.insert(draw.randint(0, len(signaller)), signal)
        shape = "{wait}" if re.search("total|pop|get", wait) else draw.choice(SHAPES)
        waiter.append(shape.format(wait=wait, inner=indent(f"\n{wait}", "    ")))
    # What follows a loop races with what follows its signal.
    waiter.append(write(draw.choice(["see(total)", *WORK]), names))
    signaller.append(write(draw.choice(["total = N", "total += 1"]), names))
    for body in draw.choices(bodies, k=draw.randint(0, 1)):
        body.insert(draw.randint(0, len(body)), write(draw.choice(WORK), names))
    return ThreadProgram(
        tuple(map("\n".join, bodies)),
        "see(total)",
        daemons=(len(bodies) - 1,) * (draw.random() < 0.15),
        at_import=draw.random() < 0.3,
    )
