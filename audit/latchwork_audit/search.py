"""The search for a linearization: an order of the calls that respects real time and the model.

It walks through the returns in time order. When the returning call has not taken effect yet, it
tries each call that is open at that moment, depth first, and remembers where it has been.
"""

import sys
from collections.abc import Iterator, Sequence
from math import inf
from operator import attrgetter
from typing import Any

from .calls import Call
from .model import DEAD_END, Model

Cut = tuple[Any, frozenset[Call]]
"""A state, and those of the calls still open that have already taken effect in it."""
Trail = tuple[Any, Any]
"""The calls taken so far, newest first: (call, the trail before it), down to (None, state)."""

_Node = tuple[int, int, Any, int, Trail]  # returns passed, open calls taken, state, lost ones spent
_PAUSE_EVERY = 256
_BYTES_PER_NODE = 330


class Search:
    """Orders the calls that returned by `until`, starting from any of `starts`."""

    def __init__(
        self,
        model: Model,
        calls: Sequence[Call],
        starts: Sequence[Cut],
        until: float = inf,
        future: Sequence[Call] | None = None,
        reuse_lost: bool = False,
    ) -> None:
        """`future` allows the model's `foresee`: it must hold every call that is yet to count."""
        self.model = model
        self.returns = sorted(
            (call for call in calls if call.end is not None and call.end <= until),
            key=attrgetter("end"),
        )
        self.furthest = -1
        """The index of the last return at which the search was stuck."""
        self.stuck: dict[Any, Trail] = {}
        """Some of the states in which it was stuck there, each with how it got there."""
        self.saw_dead_end = False
        """If so, it may have given up before it came to the call that is at fault."""
        self.memory = 0
        self._starts = starts
        self._simplify = None
        # A model must not be told to expect a call that has taken effect already.
        if future and all(call.end is None for _, taken in starts for call in taken):
            self._simplify = model.foresee([state for state, _ in starts], future)
        self._seen: dict[tuple[int, int, Any], tuple[int, ...]] = {}
        self._bits: dict[Call, int] = {}
        self._lost_bits: dict[Call, int] = {}
        self._reads: list[tuple[tuple[int, Call], ...]] = []
        self._writes: list[tuple[tuple[int, Call], ...]] = []
        by_start = sorted(calls, key=attrgetter("start"))
        self._lay_out([call for call in by_start if call.end is not None])
        self._lost = self._group([call for call in by_start if call.end is None], reuse_lost)

    def _lay_out(self, calls: list[Call]) -> None:
        """List the calls open at each return, last to return first, each with a reusable bit."""
        reads: tuple[tuple[int, Call], ...] = ()
        writes: tuple[tuple[int, Call], ...] = ()
        used = started = 0
        for returning in self.returns:
            now: Any = returning.end
            while started < len(calls) and calls[started].start <= now:
                call = calls[started]
                started += 1
                bit = self._bits[call] = ~used & (used + 1)
                used |= bit
                if self.model.read_only(call):
                    reads += ((bit, call),)
                else:
                    writes = tuple(sorted((*writes, (bit, call)), key=_end, reverse=True))
            self._reads.append(reads)
            self._writes.append(writes)
            used ^= self._bits[returning]
            reads = tuple([entry for entry in reads if entry[1] is not returning])
            writes = tuple([entry for entry in writes if entry[1] is not returning])

    def _group(self, calls: list[Call], reuse: bool) -> list[list[tuple[int, Call]]]:
        """Identical lost calls are interchangeable, so only the oldest unspent one is tried."""
        groups: dict[Any, list[tuple[int, Call]]] = {}
        for call in calls:
            if not self.model.read_only(call):
                bit = self._lost_bits[call] = 0 if reuse else 1 << len(self._lost_bits)
                groups.setdefault((call.op, call.args), []).append((bit, call))
        return list(groups.values())

    def run(self) -> Iterator[Cut | None]:
        """Yield each way to finish, and None now and then so that the caller can keep to limits."""
        step, goal = self.model.step, len(self.returns)
        stack: list[tuple[bool, _Node]] = []
        for state, taken in self._starts:
            mask = sum(self._bits.get(call, 0) for call in taken)
            spent = sum(self._lost_bits.get(call, 0) for call in taken)
            self._push(stack, 0, mask, state, spent, (None, state))
        steps = 0
        while stack:
            steps += 1
            if steps % _PAUSE_EVERY == 0:
                yield None
            try_lost, node = stack.pop()
            index, mask, state, spent, trail = node
            if index == goal:
                yield state, self._taken(mask, spent)
            elif try_lost:
                now: Any = self.returns[index].end
                for group in self._lost:
                    for bit, call in group:
                        if not spent & bit:
                            if call.start <= now and (after := step(state, call)[0]) != state:
                                self._push(stack, index, mask, after, spent | bit, (call, trail))
                            break
            else:
                if self._lost:
                    stack.append((True, node))
                for bit, call in self._writes[index]:
                    if not mask & bit:
                        after, expected = step(state, call)
                        if expected == call.result:
                            self._push(stack, index, mask | bit, after, spent, (call, trail))

    def _push(
        self,
        stack: list[tuple[bool, _Node]],
        index: int,
        mask: int,
        state: Any,
        spent: int,
        trail: Trail,
    ) -> None:
        """Go as far as needs no choice, then queue that point unless it was reached before."""
        if self._simplify and (state := self._simplify(state)) is DEAD_END:
            self.saw_dead_end = True
            return
        step, returns, bits = self.model.step, self.returns, self._bits
        goal = len(returns)
        while index < goal:
            due = bits[returns[index]]
            if not mask & due:
                # A read that fits now changes nothing, so nothing is gained by putting it off.
                for bit, call in self._reads[index]:
                    if not mask & bit and step(state, call)[1] == call.result:
                        mask |= bit
                if not mask & due:
                    break
            mask ^= due
            index += 1
        point = index, mask, state
        earlier = self._seen.get(point, ())
        for spent_then in earlier:
            # Lost calls are optional, so having spent only some of these was at least as good.
            if not spent_then & ~spent:
                return
        self._seen[point] = (*earlier, spent)
        self.memory += _BYTES_PER_NODE + sys.getsizeof(state)
        stack.append((False, (index, mask, state, spent, trail)))
        if index > self.furthest:
            self.furthest, self.stuck = index, {state: trail}
        elif index == self.furthest and len(self.stuck) < 32:
            self.stuck.setdefault(state, trail)

    def _taken(self, mask: int, spent: int) -> frozenset[Call]:
        still_open = self._reads[-1] + self._writes[-1] if mask else ()
        return frozenset(
            [call for bit, call in still_open if mask & bit]
            + [call for call, bit in self._lost_bits.items() if spent & bit]
        )


def _end(entry: tuple[int, Call]) -> Any:
    return entry[1].end
