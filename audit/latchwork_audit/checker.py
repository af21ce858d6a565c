"""The verdict on a whole history: its parts are searched in turns, within limits."""

import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from math import inf
from typing import Any, Literal, NamedTuple

from .calls import ANY, Call, InputError, freeze, show
from .model import Model, Undecided, UserModel
from .models import load_model
from .search import Cut, Search
from .witness import Witness, build_witness

NOTHING_TAKEN: frozenset[Call] = frozenset()
_TURNS_ALONE = 20
_TURNS_AFTER_A_VIOLATION = 8


class Limits(NamedTuple):
    seconds: float = 60.0
    """Time for searching. Reading does not count."""
    megabytes: float = 1024.0
    """Memory for searching and for calls held back, as estimated from their number and size."""


DEFAULT_LIMITS = Limits()


class Outcome(NamedTuple):
    verdict: Literal["ok", "violation", "unknown"]
    witnesses: tuple[Witness, ...] = ()
    """One for each part of the history in which a violation was found."""
    reason: str = ""
    """Why the verdict is unknown."""

    @property
    def witness(self) -> Witness | None:
        return self.witnesses[0] if self.witnesses else None


class Part:
    """Calls that share one state, and where the calls before them have left it."""

    __slots__ = ("calls", "name", "recent", "starts", "witness")

    def __init__(self, name: Any, state: Any) -> None:
        self.name = name
        self.starts: list[Cut] = [(state, NOTHING_TAKEN)]
        self.calls: list[Call] = []
        self.recent: tuple[Call, ...] = ()
        """The last of the calls before them, for a witness to show."""
        self.witness: Witness | None = None


def check(calls: Iterable[Call], model: Any, limits: Limits = DEFAULT_LIMITS) -> Outcome:
    """Judge calls against a model: a built-in one's name, or any object with `init` and `step`."""
    frozen = []
    for call in calls:
        if call.end is not None and call.end < call.start:
            raise InputError(f"{call.place}: {call.op} returns before it is called")
        result = ANY if call.end is None else freeze(call.result)
        frozen.append(Call(call.op, freeze(call.args), result, call.start, call.end, call.where))
    return check_parts(((None, call) for call in frozen), as_model(model), limits)


def check_parts(calls: Iterable[tuple[Any, Call]], model: Model, limits: Limits) -> Outcome:
    """Judge calls on several objects. Each call comes with the name of its object."""
    parts: dict[Any, Part] = {}
    for name, call in calls:
        model.admit(call)
        name = part_name(name, model.partition(call))
        if name not in parts:
            parts[name] = Part(name, model.init())
        parts[name].calls.append(call)
    return decide(model, parts.values(), limits)


def part_name(name: Any, key: Any) -> Any:
    return name if key is None else key if name is None else (name, key)


def as_model(model: Any) -> Model:
    if isinstance(model, str):
        return load_model(model)
    if isinstance(model, type):
        model = model()
    return model if isinstance(model, Model) else UserModel(model)


def decide(
    model: Model,
    parts: Iterable[Part],
    limits: Limits,
    found: Sequence[Witness] = (),
    reason: str = "",
) -> Outcome:
    """Parts take turns, so that a hard one cannot hide a violation in an easy one."""
    deadline = time.monotonic() + limits.seconds
    parts = list(parts)
    running = {part: _search(model, part) for part in parts}
    memory: dict[Part, int] = {}
    spare_turns = _TURNS_AFTER_A_VIOLATION
    settled = bool(found)
    while running and spare_turns:
        for part, search in list(running.items()):
            try:
                memory[part] = next(search)
                continue
            except StopIteration:
                settled = settled or part.witness is not None
            except Undecided as why:
                reason = reason or str(why)
            del running[part]
            memory.pop(part, None)
        if sum(memory.values()) > limits.megabytes * 2**20:
            largest = max(memory, key=memory.__getitem__)
            del running[largest], memory[largest]
            reason = f"the search{_within(largest)} reached the limit of {limits.megabytes:g} MB"
        if running and time.monotonic() > deadline:
            reason = f"the search{_within(next(iter(running)))} reached the limit of "
            reason += f"{limits.seconds:g} s"
            break
        spare_turns -= settled
    witnesses = [*found, *(part.witness for part in parts if part.witness)]
    if witnesses:
        return Outcome("violation", tuple(sorted(witnesses, key=lambda w: w.call.start)))
    return Outcome("unknown", reason=reason) if reason else Outcome("ok")


def _within(part: Part) -> str:
    return "" if part.name is None else f" in {show(part.name)}"


def _search(model: Model, part: Part) -> Iterator[int]:
    """Leave a witness in the part if it has no linearization. Yields the memory in use."""
    failed = yield from _refute(model, part, inf, part.calls)
    if failed and failed.saw_dead_end:
        yield from _find_fault(model, part, failed)
    elif failed:
        part.witness = witness_of(failed, part)


def _refute(
    model: Model, part: Part, until: float, future: Sequence[Call]
) -> Generator[int, None, Search | None]:
    """The search that found no order, or None if there is one.

    Keeping count of lost calls is what makes a search hard. So a long one is joined by one that may
    use them any number of times: its success means nothing, but its failure settles the matter.
    """
    exact = Search(model, part.calls, part.starts, until, future)
    runs = {exact: exact.run()}
    turn = 0
    while True:
        turn += 1
        if turn == _TURNS_ALONE and any(call.end is None for call in part.calls):
            generous = Search(model, part.calls, part.starts, until, future, reuse_lost=True)
            runs[generous] = generous.run()
        for search, run in list(runs.items()):
            try:
                end = next(run)
            except StopIteration:
                return search
            if end and search is exact:
                return None
            if end or (search is not exact and search.memory > exact.memory):
                del runs[search]
        yield sum(search.memory for search in runs)


def _find_fault(model: Model, part: Part, failed: Search) -> Iterator[int]:
    """Foresight stopped short of the call at fault, which ends the shortest prefix that fails."""
    returns = failed.returns
    low, high = max(failed.furthest, 0), len(returns) - 1
    while True:
        note = "the calls up to this one cannot be ordered"
        part.witness = Witness(returns[high], (), (), 0, (), note, part.name)
        middle = (low + high) // 2
        until: Any = returns[middle].end
        if low == high:
            break
        if (yield from _refute(model, part, until, _known_by(part.calls, until))):
            high = middle
        else:
            low = middle + 1
    # Once more, without foreseeing that call, to learn which states it meets.
    future = _known_by(part.calls, until, unknown=returns[high])
    search = Search(model, part.calls, part.starts, until, future)
    for _ in search.run():
        if search.furthest >= high:
            break
        yield search.memory
    if high <= search.furthest < len(search.returns):
        part.witness = witness_of(search, part)


def _known_by(calls: Sequence[Call], until: float, unknown: Call | None = None) -> list[Call]:
    return [
        call.unreturned() if call is unknown or call.end is None or call.end > until else call
        for call in calls
        if call.start <= until
    ]


def witness_of(search: Search, part: Part) -> Witness:
    call = search.returns[search.furthest]
    witness = build_witness(search.model, call, search.stuck.values(), part.calls, part.recent)
    return witness._replace(part=part.name)
