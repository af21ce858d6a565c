"""A first-in, first-out queue. It starts empty."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from math import inf
from typing import Any, ClassVar

from ..calls import ANY, Call, Raised
from ..model import DEAD_END, Model, Simplifier

_PUTS = {"enqueue", "put", "put_nowait"}
_EMPTY = (Raised("Empty"), Raised("QueueEmpty"))
_FULL = (Raised("Full"), Raised("QueueFull"))
_NEVER_TAKEN = object()


class Queue(Model):
    # The further arguments are `block` and `timeout` of Python's queues.
    operations: ClassVar = {
        **{"enqueue": [1], "put": [1, 2, 3], "put_nowait": [1]},
        **{"dequeue": [0], "get": [0, 1, 2], "get_nowait": [0]},
    }

    def init(self) -> Any:
        return ()

    def step(self, state: Any, call: Call) -> tuple[Any, Any]:
        if call.op in _PUTS:
            return (state, call.result) if call.result in _FULL else ((*state, call.args[0]), ANY)
        if state:
            return state[1:], state[0]
        return state, call.result if call.result in _EMPTY else None

    def read_only(self, call: Call) -> bool:
        return isinstance(call.result, Raised)

    def foresee(self, states: Sequence[Any], calls: Sequence[Call]) -> Simplifier:
        """An item is in the wrong place if it has to leave before one ahead of it can."""
        departures = _Departures(states, calls)
        if departures.impossible():
            return lambda state: DEAD_END

        def simplify(state: Any) -> Any:
            if not state:
                return state
            if state[-1] not in departures.takes:
                return (*state[:-1], _NEVER_TAKEN)
            due = departures.latest.get(state[-1], inf)
            return DEAD_END if max(map(departures.earliest, state)) > due else state

        return simplify


class _Departures:
    """Bounds on when each item leaves the queue, whatever the order of the calls."""

    def __init__(self, states: Sequence[Any], calls: Sequence[Call]) -> None:
        self.puts: list[Any] = [c for c in calls if c.op in _PUTS and c.result not in _FULL]
        self.copies = Counter(put.args[0] for put in self.puts)
        for state in states:
            self.copies.update(state)
        self.takes: dict[Any, list[Any]] = {}
        self.first_lost = inf
        for call in calls:
            if call.op not in _PUTS and call.end is None:
                self.first_lost = min(self.first_lost, call.start)
            elif call.op not in _PUTS:
                self.takes.setdefault(call.result, []).append(call)
        self.first = {item: min(c.start for c in takes) for item, takes in self.takes.items()}
        # Known where every copy is seen to leave. A null result may also mean an empty queue.
        self.latest = {
            item: max(call.end for call in takes)
            for item, takes in self.takes.items()
            if item is not None and len(takes) >= self.copies[item]
        }

    def earliest(self, item: Any) -> float:
        first: float = self.first.get(item, inf)
        return first if item in self.latest else min(first, self.first_lost)

    def impossible(self) -> bool:
        """Whether an item is made up, repeated, overtaken or overlooked."""
        done = sorted((put for put in self.puts if put.end is not None), key=lambda put: put.end)
        # All that was put before the first of these times has to have left by the second.
        deadlines = [(put.start, self.latest.get(put.args[0], inf)) for put in done]
        for item, takes in self.takes.items():
            if item in _EMPTY or (item is None and not self.copies[None]):
                deadlines += [(take.start, take.end) for take in takes]
            elif item is not None and len(takes) > self.copies[item]:
                return True
        ends = [put.end for put in done]
        stays = [-inf, *accumulate((self.earliest(put.args[0]) for put in done), max)]
        return any(stays[bisect_left(ends, start)] > due for start, due in deadlines)
