"""Why a history is not linearizable, as data."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from .calls import Call, plain, printable, show
from .model import Model
from .search import Trail

_SHOWN = 5


class Possibility(NamedTuple):
    state: Any
    expected: Any
    """The result that the call would have had in that state."""


class Witness(NamedTuple):
    call: Call
    """The first call to return with a result that no order of the calls explains."""
    before: tuple[Call, ...]
    """The last calls before it, or those that the model gives as the cause."""
    overlapping: tuple[Call, ...]
    """The newest of the calls that could have changed the state while `call` ran."""
    omitted: int
    """How many older overlapping calls there are."""
    states: tuple[Possibility, ...]
    """Some of the states that `call` could have met."""
    note: str = ""
    part: Any = None
    """The conversation, key or other part of the history that it belongs to."""

    @property
    def calls(self) -> list[Call]:
        return sorted({*self.before, *self.overlapping, self.call}, key=attrgetter("start"))

    @property
    def is_race(self) -> bool:
        """Whether any of its calls overlap."""
        return any(a.end is None or a.end >= b.start for a, b in pairwise(self.calls))

    def __str__(self) -> str:
        part = "" if self.part is None else f" in {show(self.part)}"
        note = printable(self.note) or "no order of the calls gives this result"
        lines = [f"{self.call.place}{part}: {note}"]
        for call in self.calls:
            mark = ">" if call is self.call else " "
            overlaps = "  (overlaps)" if call in self.overlapping else ""
            timed = self.is_race and isinstance(call.where, str)
            span = f" [{call.start}..{'' if call.end is None else call.end}]" if timed else ""
            lines.append(f"  {mark} {call.place}{span}: {call}{overlaps}")
        if self.omitted:
            lines.append(f"    and {self.omitted} older overlapping call(s)")
        for state, expected in self.states:
            gives = "" if expected is state else f", which gives {show(expected)}"
            lines.append(f"    possible state: {show(state)}{gives}")
        return "\n".join(map(printable, lines))

    def to_json(self) -> dict[str, Any]:
        return {
            "part": plain(self.part),
            "note": self.note,
            "call": self.call.to_json(),
            "before": [call.to_json() for call in self.before],
            "overlapping": [call.to_json() for call in self.overlapping],
            "omitted": self.omitted,
            "states": [plain(possibility._asdict()) for possibility in self.states],
        }


def build_witness(
    model: Model,
    call: Call,
    trails: Iterable[Trail],
    calls: Sequence[Call] = (),
    recent: Sequence[Call] = (),
) -> Witness:
    """Explain `call` from the trails on which the search reached its return."""
    end: Any = call.end
    overlapping = [
        other
        for other in calls
        if other is not call
        and other.start <= end
        and (other.end is None or other.end >= call.start)
        and not model.read_only(other)
    ]
    states: dict[Any, list[Call]] = {}
    for trail in trails:
        state, taken = replay_trail(model, trail)
        if model.step(state, call)[1] != call.result:
            states.setdefault(state, taken)
        if len(states) == _SHOWN:
            break
    note, before = "", []
    for state, taken in list(states.items())[:1]:
        earlier = [other for other in (*recent, *taken) if other not in overlapping]
        note, causes = model.explain(state, call, earlier[-1] if earlier else None)
        before = list(causes or _last_of(earlier))
    shown = [Possibility(model.describe(state), model.step(state, call)[1]) for state in states]
    return Witness(
        call,
        tuple(before),
        tuple(overlapping[-_SHOWN:]),
        max(0, len(overlapping) - _SHOWN),
        tuple({repr(possibility): possibility for possibility in shown}.values()),
        note,
    )


def _last_of(earlier: Sequence[Call]) -> list[Call]:
    """The last two calls, and those just before that raced with them."""
    last = list(earlier[-2:])
    for call in reversed(earlier[-_SHOWN:-2]):
        if call.end is not None and call.end >= min(other.start for other in last):
            last.insert(0, call)
    return last


def replay_trail(model: Model, trail: Trail) -> tuple[Any, list[Call]]:
    """The real state at a trail's end, where the search may have held a stand-in, and its calls."""
    taken = []
    while trail[0] is not None:
        taken.append(trail[0])
        trail = trail[1]
    taken.reverse()
    state = trail[1]
    for call in taken:
        state = model.step(state, call)[0]
    return state, taken
