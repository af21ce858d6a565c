"""A set. It starts empty."""

from collections.abc import Sequence
from math import inf
from typing import Any, ClassVar

from ..calls import ANY, Call, Raised, show
from ..model import DEAD_END, Model, Simplifier

_ABSENT = Raised("KeyError")


class Set(Model):
    """The state has a bit for each member, so that the states of a large set stay small."""

    operations: ClassVar = {
        **dict.fromkeys(["add", "remove", "discard", "contains"], (1,)),
        "read": (0,),
    }

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = {}
        self._last_read: tuple[Any, int] = ((), 0)

    def init(self) -> Any:
        return 0

    def step(self, state: Any, call: Call) -> tuple[Any, Any]:
        if call.op == "read":
            fits = type(call.result) is tuple and self._members(call.result) == state
            return state, call.result if fits else f"{state.bit_count()} member(s)"
        bit = self._bit(call.args[0])
        present = bool(state & bit)
        if call.op == "contains":
            return state, present
        after = state | bit if call.op == "add" else state & ~bit
        if call.op == "remove" and not present and _ABSENT == call.result:
            return after, _ABSENT
        return after, after != state if isinstance(call.result, bool) else ANY

    def read_only(self, call: Call) -> bool:
        return call.op in ("read", "contains") or call.result is False

    def describe(self, state: Any) -> Any:
        return [member for member, number in self._numbers.items() if state >> number & 1]

    def explain(self, state: Any, call: Call, previous: Call | None) -> tuple[str, Sequence[Call]]:
        if call.op != "read" or type(call.result) is not tuple:
            return "", ()
        read = self._members(call.result)
        if state & ~read:
            return f"the read lacks {show(self.describe(state & ~read))}", ()
        return f"the read should not have {show(self.describe(read & ~state))}", ()

    def foresee(self, states: Sequence[Any], calls: Sequence[Call]) -> Simplifier:
        """Drop lost adds that nobody sees. A member that is never removed may not go missing."""
        reads = [call for call in calls if call.op == "read" and type(call.result) is tuple]
        last = max(reads, key=lambda call: call.start, default=Call("read", (), (), -inf))
        seen = removed = added_before_last = 0
        for state in [*states, *(self._members(call.result) for call in reads)]:
            seen |= state
        for call in calls:
            bit = self._bit(call.args[0]) if call.args else 0
            if call.op in ("remove", "discard"):
                removed |= bit
            if call.end is not None:
                seen |= bit
                if call.op == "add" and call.end < last.start:
                    added_before_last |= bit
        missing = added_before_last & ~removed & ~self._members(last.result)
        return lambda state: DEAD_END if missing else state & seen

    def _bit(self, member: Any) -> int:
        return 1 << self._numbers.setdefault(member, len(self._numbers))

    def _members(self, result: tuple[Any, ...]) -> int:
        if self._last_read[0] is not result:
            self._last_read = result, sum(map(self._bit, set(result)))
        return self._last_read[1]
