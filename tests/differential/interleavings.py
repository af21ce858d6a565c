"""Every interleaving of some threads and every stall between their steps, with no reduction.

A thread is a generator that yields steps and is sent their results. All that threads share is one
dictionary, the world. Time is a whole number of units.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

UNIT = 0.1
ALLOWANCE = 5
DEADLOCK = "deadlock"


class TooLarge(Exception):
    """The brute force would take too long."""


class Step(NamedTuple):
    take: Callable
    ready: Callable = lambda world: True
    timed: bool = False  # it may also be taken once the thread's timer is due
    sets_timer: int = 0  # the length of the timer that it starts


class Position:
    """Where a thread stands after its steps gave `results`."""

    def __init__(self, thread, results=()):
        self.thread, self.results, self.onward = thread, results, {}
        self.step = self.returned = None
        running = thread()
        try:
            for result in (None, *results):
                self.step = running.throw(result[1]()) if _raised(result) else running.send(result)
        except StopIteration as end:
            self.step, self.returned = None, end.value

    def take(self, world):
        try:
            result = self.step.take(world)
        except Exception as error:
            result = Exception, type(error)
        if result not in self.onward:
            self.onward[result] = Position(self.thread, (*self.results, result))
        return self.onward[result]


def _raised(result):
    return isinstance(result, tuple) and result[:1] == (Exception,)


def outcomes(threads, daemons, any_stall, max_states):
    """What the threads other than `daemons` can return, and DEADLOCK if they can get stuck.

    Stalls have the lengths that a proof covers or, with `any_stall`, every length. Whole units are
    enough for that, because no comparison of times is strict.
    """
    start = tuple(Position(thread) for thread in threads), frozenset()
    found, seen, pending = set(), {start}, [start]
    while pending:
        positions, facts = pending.pop()
        awaited = [position for at, position in enumerate(positions) if at not in daemons]
        if all(position.step is None for position in awaited):
            found.add(tuple(position.returned for position in awaited))
            continue
        moves = list(_moves(positions, defaultdict(int, facts), any_stall))
        if not moves:
            found.add(DEADLOCK)
        for moved, world in moves:
            state = moved, frozenset(fact for fact in world.items() if fact[1])
            if state not in seen:
                seen.add(state)
                pending.append(state)
        if len(seen) > max_states:
            raise TooLarge
    return found


def _moves(positions, world, any_stall):
    now, runnable, deadlines = world["now"], [], set()
    for at, position in enumerate(positions):
        if (step := position.step) is None:
            continue
        if step.timed and world["timer", at] > now:
            if not step.ready(world):
                deadlines.add(world["timer", at])
                continue
        elif not (step.timed or step.ready(world)):
            continue
        runnable.append(step)
        changed = world.copy()
        yield (*positions[:at], position.take(changed), *positions[at + 1 :]), changed

    if not runnable:
        if deadlines:
            yield positions, world | {"now": min(deadlines)}
        return
    gaps = {deadline - step.sets_timer for deadline in deadlines for step in runnable}
    for time in [now + 1] if any_stall else deadlines | gaps:
        stalled = world["stalled"] + time - now
        if time > now and stalled <= ALLOWANCE:
            yield positions, world | {"now": time, "stalled": stalled}
