"""A first-in, first-out queue. It starts empty."""

from collections import Counter
from collections.abc import Sequence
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
        copies = Counter(call.args[0] for call in calls if call.op in _PUTS)
        for state in states:
            copies.update(state)
        takes: dict[Any, list[Any]] = {}
        first_lost = inf
        for call in calls:
            if call.op not in _PUTS and call.result is ANY:
                first_lost = min(first_lost, call.start)
            elif call.op not in _PUTS:
                takes.setdefault(call.result, []).append(call)
        earliest, latest = {_NEVER_TAKEN: first_lost}, {}
        for item, taking in takes.items():
            earliest[item] = min(call.start for call in taking)
            # A null result may also mean that the queue was empty.
            if item is not None and len(taking) >= copies[item]:
                latest[item] = max(call.end for call in taking)
            else:
                earliest[item] = min(earliest[item], first_lost)

        def simplify(state: Any) -> Any:
            if not state:
                return state
            if state[-1] not in earliest:
                return (*state[:-1], _NEVER_TAKEN)
            due = latest.get(state[-1], inf)
            late = any(earliest.get(item, first_lost) > due for item in state)
            return DEAD_END if late else state

        return simplify
