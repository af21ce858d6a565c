"""Random threaded programs. Each draws on a few features, so that its threads meet often."""

import random

from .templates import Writer, seen
from .thread_program import ThreadProgram


def _variable(name):
    return [f"{name} = N", f"see({name})", f"{name} += 1", f"if {name} > 0:BODY"]


def _lock(name):
    return [
        f"with {name}:BODY",
        f"with {name}:BODY",
        f"if {name}.acquire(False):BODY\n    {name}.release()\nelse:\n    see('busy')",
        f"if {name}.acquire(timeout=T):BODY\n    {name}.release()\nelse:\n    see('late')",
    ]


def _queue(name):
    calls = "put(N) put_nowait(N) put(N,timeout=T) get() get_nowait() get(timeout=T) qsize()"
    return [f"see({name}.{call})" for call in calls.split()] + [f"{name}.put_nowait(N)"]


# For each kind of state: how it looks in the end, and what threads do to it.
STATE = {
    "attributes": ("tuple(vars(box).items())", [
        *_variable("box.a"), "box.b = box.a", "box.K = N", "del box.c", "setattr(box, 'K', N)",
        "vars(box)['K'] = N", *seen("box.K; hasattr(box, 'c'); getattr(box, 'K', None)"),
        "see(tuple(box.__dict__))",
    ]),
    "slots": ("slot.a", [*_variable("slot.a"), *_variable("slot.b"), "slot.a = slot.b"]),
    "class attributes": ("box.shared", [
        *_variable("Box.shared"), *_variable("box.shared"), "del box.shared",
    ]),
    "globals": ("total", _variable("total")),
    "cells": ("cell", _variable("cell")),
    "list": ("tuple(items)", [
        "items.append(N)", "items.append(N)", "items.insert(0, N)", "items[0] = N", "items[-1] = N",
        "items[1] = N", "items[0] += 1", "del items[0]", "items.reverse()", "items.sort()",
        "items.clear()", "items.extend((N, N))", "items[:1] = (N, N)", "heapq.heappush(items, -N)",
        "if items:BODY", "for v in items:\n    see(v)",
        *seen("items.pop(); items[0]; items[1]; items[-1]; len(items); sum(items); 0 in items"),
        *seen("tuple(items[1:]); (*items,); f'{items}'; items == [0]"),
    ]),
    "dict": ("tuple(table.items())", [
        "table['K'] = N", "table['K'] = N", "table['K'] = N", "table['K'] += 1", "del table['K']",
        "table.update(K=N)", "table.clear()", "if 'K' not in table:BODY", "if table:BODY",
        "for v in table:\n    see(v)", "for v in table.values():\n    see(v)",
        *seen("table['K']; table.get('K'); table.setdefault('K', N); table.pop('K', None)"),
        *seen("table.popitem(); len(table); tuple(table); sum(table.values()); tuple({**table})"),
    ]),
    "set": ("tuple(sorted(bag))", [
        "bag.add(1)", "bag.add(2)", "bag.discard(1)", "bag.remove(0)", "bag.clear()",
        "bag.update((1, 3))", "if 1 in bag:BODY", "for v in bag:\n    see(v)",
        *seen("len(bag); 0 in bag; 2 in bag; max(bag); len(bag & {1, 2})"),
    ]),
    "deque": ("tuple(ring)", [
        "ring.append(N)", "ring.appendleft(N)", "ring.rotate()", "ring[0] = N", "if ring:BODY",
        "for v in ring:\n    see(v)",
        *seen("ring.pop(); ring.popleft(); ring[0]; ring[-1]; len(ring)"),
    ]),
    "between containers": ("f'{items}'", [
        "items.extend(ring)", "ring.extend(items)", "bag.update(items)", "items.append(N)",
        "items.extend(table.values())", "ring.append(N)", "table['K'] = N", "ring.clear()",
        *seen("bag.issuperset(items); tuple(zip(items, feed)); ring == items"),
        *seen("'%s' % table; ''.join(table); tuple(map(abs, items)); tuple(enumerate(items))"),
    ]),
    "other containers": ("repr((recent, counts, data))", [
        "recent.move_to_end('K')", "recent['K'] = N", "counts['K'] += 1", "data.append(N)",
        "data[0] = N", "for v in recent:\n    see(v)",
        *seen("recent.popitem(False); recent.get('K'); counts['K']; 'K' in counts; len(counts)"),
        "see(bytes(data))",
    ]),
    "views and iterators": ("tuple(live)", [
        "viewed['K'] = N", "viewed.pop('K', 0)", "feed.append(N)", "feed[0] = N", "feed.clear()",
        "for v in live:\n    see(v)",
        *seen("len(live); ('a', 0) in live; tuple(live); next(cursor, None); tuple(cursor)"),
    ]),
    "published objects": ("tuple(shelf.held)", [
        "shelf.held = [N]", "ref = [N]\nshelf.held = ref\nref.append(N)",
        "ref = shelf.held\nref.append(N)", "ref = shelf.held\nsee(tuple(ref))",
        "ref = shelf.held\nsee(ref.pop())",
    ]),
}  # fmt: skip
ORDER = "tuple(items)", ["items.append(N)"]
SYNCHRONISATION = {
    "lock": [*_lock("lock"), "see(lock.locked())"],
    "two locks": [*_lock("lock"), *_lock("other")],
    "lock as a signal": ["lock.release()", *seen("lock.acquire(False); lock.acquire(timeout=T)")],
    "rlock": _lock("rlock"),
    "condition": [
        "with cond:\n    see(cond.wait(T))", "with cond:\n    see(cond.wait(T))BODY",
        "with cond:\n    cond.notify()", "with cond:BODY\n    cond.notify_all()",
        "with cond:\n    if not total:\n        see(cond.wait())",
        "with cond:\n    total = 1\n    cond.notify_all()",
    ],
    "event": [
        "event.set()", "event.set()", "event.set()", "event.clear()", "if event.wait(T):BODY",
        *seen("event.wait(); event.wait(T); event.is_set()"),
    ],
    "semaphore": [*_lock("sem"), "sem.release()", "see(sem.acquire(timeout=T))"],
    "queue": _queue("jobs"),
    "simple queue": _queue("simple"),
    "threads": ["see(tPEER.is_alive())", "tPEER.join(T)", "tPEER.join(T)\nsee(tPEER.is_alive())"],
    "sleep": ["time.sleep(T)", "time.sleep(T)", "time.sleep(T)", "time.sleep(0)"],
    "clock": ["time.sleep(T)", "see(tenths())", "if tenths() > 2:BODY"],
}  # fmt: skip
BARRIER = [
    *seen("barrier.wait(T); barrier.wait(T); barrier.wait(T); barrier.wait(5)"),
    "barrier.abort()",
    "barrier.reset()",
]
JOBS = ["items.append(N)", "items.append(N)", "len(items)", "time.sleep(T)"]
ON_A_FUTURE = ["result()", "result(T)", "cancel()", "cancel()", "done()", "running()"]
SHUTDOWNS = ["", "wait=False", "cancel_futures=True", "wait=False, cancel_futures=True"]
LENGTHS = [[0.1], [0.1, 0.2], [0.2, 0.3, 0.4], [0.3], [0.1, 2], [2, 5], [0.4, 0.7, 1], [1, 1.4, 2]]


def with_memory(seed):
    """Nothing but races on one or two kinds of state."""
    draw = random.Random(seed)
    return _program(draw, draw.sample(list(STATE.values()), draw.choice([1, 1, 2])), [])


def with_primitives(seed):
    draw = random.Random(seed)
    features = draw.sample(list(SYNCHRONISATION.values()), draw.choice([1, 2, 2]))
    return _program(draw, [draw.choice([ORDER, draw.choice(list(STATE.values()))])], features)


def with_timers(seed):
    """Sleeps and timeouts, with the order of what follows them in the outcome."""
    draw = random.Random(seed)
    sleeps = ["time.sleep(T)", "time.sleep(T)\nitems.append(N)"]
    feature = draw.choice(list(SYNCHRONISATION.values()))
    return _program(draw, [ORDER], [sleeps, sleeps, feature, feature])


def with_barrier(seed):
    draw = random.Random(seed)
    writer = Writer(draw, [BARRIER, BARRIER, ORDER[1]], draw.choice(LENGTHS))
    count = draw.choice([2, 2, 3])
    bodies = [writer.block(draw.randint(1, 5 - count), []) for _ in range(count)]
    return ThreadProgram(tuple(bodies), f"see({ORDER[0]})")


def with_pool(seed):
    """One or two threads submit jobs, use their futures, and shut the pool down."""
    draw = random.Random(seed)
    pool = draw.choice(["pool", "pool", "pair"])
    submits = [f"v = {pool}.submit(lambda: {job})" for job in JOBS]
    uses = [f"see(v.{call})" for call in ON_A_FUTURE]
    shutdowns = [f"{pool}.shutdown({options})" for options in SHUTDOWNS]
    writer = Writer(draw, [submits], draw.choice(LENGTHS))
    bodies = [writer.block(draw.choice([1, 1, 2]), [])]
    writer.menus = [uses, uses, uses, shutdowns, ORDER[1]]
    bodies[0] += "\n" + writer.block(draw.randint(1, 3), [])
    if draw.random() < 0.3:
        writer.menus = [submits, shutdowns]
        bodies.append(writer.block(1, []))
    return ThreadProgram(tuple(bodies), f"see({ORDER[0]})")


def _program(draw, states, features):
    menus = [[statement for _, statements in states for statement in statements], *features]
    writer = Writer(draw, menus, draw.choice(LENGTHS))
    count = draw.choice([2, 3, 3, 3, 4])

    def block(me, least, most):
        return writer.block(draw.randint(least, most), [n for n in range(1, count) if n != me])

    bodies = [block(me, 2 if me or count == 2 else 0, 6 - count) for me in range(count)]
    if count > 2 and draw.random() < 0.25:
        parent = draw.randrange(count - 1)
        bodies[parent] += f"\nt{count - 1}.start()\n{block(parent, 0, 1)}"
    return ThreadProgram(
        tuple(bodies),
        "\n".join(f"see({final})" for final, _ in states if draw.random() < 0.85),
        daemons=(count - 1,) * (draw.random() < 0.15),
        # An iterator that has run out cannot be rewound for the next schedule.
        at_import=draw.random() < 0.4 and "cursor" not in str(bodies),
    )
