"""The verdict on one case, from its traces alone."""

import time
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from ..calls import ANY, Call, Raised, freeze
from ..checker import DEFAULT_LIMITS, NOTHING_TAKEN, Limits
from ..model import Undecided
from ..search import Cut, Search
from ..witness import build_witness, replay_trail
from .case_model import Breach, CaseModel, load_case_model
from .findings import Finding
from .schema import Event, Inconsistent, Recording, parse


class Judgement(NamedTuple):
    verdict: Literal["pass", "fail", "unknown"]
    findings: tuple[Finding, ...] = ()
    reason: str = ""
    """Why the verdict is unknown."""
    replayed: bool = True
    """False if there was no model to replay the case on."""


def judge_case(case: Mapping[str, Any], limits: Limits = DEFAULT_LIMITS) -> Judgement:
    """Judge a case as `results.json` holds it. Raises InputError if it is malformed."""
    return judge(parse(Recording, case, "the case"), limits)


def judge(case: Recording, limits: Limits, model: CaseModel | None = None) -> Judgement:
    if model is None and case.model is not None:
        model = load_case_model(case.model)
    findings: list[Finding] = []
    reason = ""
    for number, trace in enumerate(case.traces):
        _check_positions(trace)
        if model:
            try:
                findings += [found._replace(trace=number) for found in _judge(model, trace, limits)]
            except Undecided as why:
                reason = str(why)
    # A violation has to show in the traces. Other failures may lie outside the recorded calls.
    if case.failure and (case.failure.kind != "violation" or not model):
        message = f"{case.failure.kind}, on the harness's word: {case.failure.message}"
        findings.append(Finding("failure", message))
    if findings:
        named = [found._replace(scenario=case.scenario, subject=case.subject) for found in findings]
        return Judgement("fail", tuple(named), replayed=bool(model))
    if not model:
        reason = f"the model {case.model['name']} is unknown" if case.model else "it has no model"
    return Judgement("unknown" if reason else "pass", (), reason, replayed=bool(model))


def _check_positions(trace: Sequence[Event]) -> None:
    positions: list[int] = []
    free_at: dict[str, float] = {}
    last_call = 0
    for n, event in enumerate(trace, 1):
        own = event.positions
        said = event.result is not None or event.value is not None
        if event.n != n:
            raise Inconsistent(f"event {n} is numbered {event.n}")
        if own != sorted(own) or event.call < max(last_call, free_at.get(event.thread, 0)):
            raise Inconsistent(f"event {n} is out of order")
        if (event.seen is None) != (event.state is None):
            raise Inconsistent(f"event {n} has only one of state and seen")
        if event.returned is None and (said or event.error or event.seen):
            raise Inconsistent(f"event {n} has an outcome, though it never returned")
        if event.error and said:
            raise Inconsistent(f"event {n} both raised and returned")
        positions += own
        last_call, free_at[event.thread] = event.call, event.ended
    if sorted(positions) != list(range(1, len(positions) + 1)):
        raise Inconsistent("the positions of the events have a gap or a repeat")


def _judge(model: CaseModel, trace: Sequence[Event], limits: Limits) -> list[Finding]:
    model.validate(trace)
    events: dict[Call, Event] = {}
    hangs = []
    for event in trace:
        where = f"event {event.n}"
        if event.returned is None:
            result = ANY
            hangs.append(Finding("hang", f"{event.op} never returned", event=event.n))
        else:
            result = Raised(event.error.type) if event.error else model.outcome(event)
        arguments = () if event.op == "snapshot" else model.arguments(event)
        events[Call(event.op, arguments, result, event.call, event.returned, where)] = event
        if event.seen:
            start, end = event.seen
            events[Call("snapshot", (), freeze(event.state), start, end, where)] = event
    breaches: list[Breach] = []
    try:
        for breach in _breaches(model, events, limits):
            breaches.append(breach)
    except Undecided:
        if not breaches and not hangs:
            raise
    return [*model.diagnose(breaches, trace), *hangs] if breaches else hangs


def _breaches(model: CaseModel, events: Mapping[Call, Event], limits: Limits) -> Iterator[Breach]:
    """Go on after a breach, from where the model says that it leads, so that each one is named."""
    deadline = time.monotonic() + limits.seconds
    starts: list[Cut] = [(model.init(), NOTHING_TAKEN)]
    calls = sorted(events, key=attrgetter("start"))
    done = 0
    for burst in _bursts(calls):
        done += len(burst)
        if len(burst) == len(starts) == 1 and burst[0].end is not None:
            after, expected = model.step(starts[0][0], burst[0])
            if expected == burst[0].result:
                starts = [(after, NOTHING_TAKEN)]
                continue
        search = Search(model, burst, starts)
        starts = []
        for end in search.run():
            if end:
                starts.append(end)
            elif time.monotonic() > deadline or search.memory > limits.megabytes * 2**20:
                raise Undecided("the checker reached its limit of time or memory")
        if not starts:
            call = search.returns[search.furthest]
            recent = calls[max(0, done - len(burst) - 5) : done - len(burst)]
            witness = build_witness(model, call, search.stuck.values(), burst, recent)
            yield Breach(events[call], call, list(search.stuck), witness)
            starts = [(_force(model, search), NOTHING_TAKEN)]


def _bursts(calls: Sequence[Call]) -> Iterator[list[Call]]:
    """Split the calls at each moment at which none is open."""
    burst: list[Call] = []
    busy_until = -inf
    for call in calls:
        if burst and call.start > busy_until:
            yield burst
            burst = []
        burst.append(call)
        busy_until = max(busy_until, inf if call.end is None else call.end)
    if burst:
        yield burst


def _force(model: CaseModel, search: Search) -> Any:
    """The state after the calls that the search could not place, taken as they returned."""
    state, taken = replay_trail(model, next(iter(search.stuck.values())))
    for call in search.returns[search.furthest :]:
        if call not in taken:
            state = model.step(state, call)[0]
    return state
