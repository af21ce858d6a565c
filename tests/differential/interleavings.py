"""Every interleaving of some threads and every stall between their steps, with no reduction.

A thread is a generator that yields steps and is sent their results. All that threads share is one
dictionary, the world. Time is a whole number of units.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from .graph import Graph

UNIT = 0.1
ALLOWANCE = 5
HANG = "hang"  # a deadlock or a livelock


class TooLarge(Exception):
    """The brute force would take too long."""


class Step(NamedTuple):
    take: Callable
    ready: Callable = lambda world: True
    timed: bool = False  # it may also be taken once the thread's timer is due
    sets_timer: int = 0  # the length of the timer that it starts
    place: object = None  # at the top of a loop: all that decides what the thread goes on to do


class Position:
    """Where a thread stands after its steps gave `results`."""

    def __init__(self, thread, places, results=()):
        self.thread, self.places, self.results, self.onward = thread, places, results, {}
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
            reached = Position(self.thread, self.places, (*self.results, result))
            if reached.step and reached.step.place:
                reached = self.places.setdefault(reached.step.place, reached)
            self.onward[result] = reached
        return self.onward[result]


def _raised(result):
    return isinstance(result, tuple) and result[:1] == (Exception,)


def outcomes(threads, daemons, any_stall, max_states, reads_clock):
    """What the threads other than `daemons` can return, and HANG if they can get stuck.

    Stalls have the lengths that a proof covers or, with `any_stall`, every length. Whole units are
    enough for that, because no comparison of times is strict.
    """
    start = tuple(Position(thread, {}) for thread in threads), frozenset()
    graph, returned, pending = Graph(start), {}, [start]

    def add(state, moved, world, is_step):
        if not reads_clock:
            world = _timed_from_now(world)
        target = moved, frozenset(fact for fact in world.items() if fact[1])
        if target not in graph.steps:
            pending.append(target)
        graph.add(state, target, is_step)

    while pending:
        state = positions, facts = pending.pop()
        awaited = [position for at, position in enumerate(positions) if at not in daemons]
        if all(position.step is None for position in awaited):
            returned[state] = tuple(position.returned for position in awaited)
        else:
            for move in _moves(positions, defaultdict(int, facts), any_stall):
                add(state, *move)
        if len(graph.steps) > max_states:
            raise TooLarge
        if not pending:
            # Threads that can only go round and round let time pass, as if they were blocked.
            for trap in graph.new_traps():
                for state in trap - returned.keys():
                    positions, world = state[0], defaultdict(int, state[1])
                    if deadlines := _deadlines_of_the_still(trap, positions, world):
                        add(state, positions, world | {"now": min(deadlines)}, is_step=False)
    stuck = graph.steps.keys() - graph.leading_to(returned)
    return {*returned.values(), *([HANG] if stuck else [])}


def _timed_from_now(world):
    """The same world with its clock set back to zero, so that a poll comes back to where it was."""
    now = world["now"]
    timers = [key for key in world if type(key) is tuple and key[0] == "timer"] if now else []
    return world | {"now": 0} | {key: max(world[key] - now, 0) for key in timers}


def _deadlines_of_the_still(trap, positions, world):
    return [
        world["timer", at]
        for at, position in enumerate(positions)
        if position.step
        and position.step.timed
        and all(others[at] is position for others, _ in trap)
    ]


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
        yield (*positions[:at], position.take(changed), *positions[at + 1 :]), changed, True

    if not runnable:
        if deadlines:
            yield positions, world | {"now": min(deadlines)}, False
        return
    gaps = {deadline - step.sets_timer for deadline in deadlines for step in runnable}
    for time in [now + 1] if any_stall else deadlines | gaps:
        stalled = world["stalled"] + time - now
        if time > now and stalled <= ALLOWANCE:
            yield positions, world | {"now": time, "stalled": stalled}, False
