"""Boils a narrated execution down to the steps that a reader needs."""

import linecache
import os
import traceback
from collections.abc import Hashable, Iterator, Sequence
from traceback import FrameSummary

from latchwork.report.explanation import Explanation, Line
from latchwork.report.narrator import Event, Narrator, Place, lane_of
from latchwork.scheduler import frames
from latchwork.scheduler.clock import SECOND, TOLERANCE
from latchwork.scheduler.execution import Execution, Fault
from latchwork.scheduler.step import CALLS, DEATHS, IDLE, PICK, RETURNS, SELECT, WHOLE, WORLD
from latchwork.scheduler.strand import Strand

MAX_STEPS = 24
MAX_FRAMES = 6
_SHOWN = {
    "acquire": "acquires",
    "try to acquire": "tries to acquire",
    "release": "releases",
    "set an event": "sets the event",
    "clear an event": "clears the event",
    "wait for an event": "stops waiting",
    "look at an event": "reads the event",
    "sleep": "wakes",
    "put": "puts",
    "get": "gets",
    "try to get": "tries to get",
    "resume": "resumes",
    "wait": "waits",
    "notify": "notifies",
    "look at a thread": "asks if it is alive",
    "take a permit": "acquires",
}
_WAITS = {
    "acquire": "waits for a lock",
    "wait for an event": "waits for an event that nobody will set",
    "get": "waits for an item",
    "put": "waits for room in a queue",
    "join a queue": "waits for a queue's items to be done",
    "take a permit": "waits for a semaphore",
    "get a result": "waits for a future",
    SELECT: "has nothing left to run",
}


def explain(execution: Execution, narrator: Narrator | None) -> Explanation:
    fault = execution.fault
    assert fault is not None
    if fault.exception is not None:
        message, where = _raised(fault, fault.exception)
    else:
        where = list(_waiting(execution, fault, narrator))
        message = "no thread or task can go on"
        if fault.kind == "livelock":
            message = "a loop waits for a change that nothing can make"
    remarks = []
    if execution.heap.unstable_set:
        remarks.append(
            f"The code uses the order of a set of strings or functions at "
            f"{execution.heap.unstable_set}, which can differ in another process. For strings, "
            "search and replay with the same PYTHONHASHSEED."
        )
    steps = [] if narrator is None else _abridged(list(_lines(narrator.events)))
    return Explanation(fault.kind, message, steps, where, remarks)


def _line(thread: str, place: Place | None, action: str, note: str = "") -> Line:
    file, number = place or ("", 0)
    return Line(thread, file, number, linecache.getline(file, number).strip(), action, note)


def _innermost(stack: Sequence[FrameSummary]) -> Place | None:
    return (stack[-1].filename, stack[-1].lineno or 0) if stack else None


def _raised(fault: Fault, error: BaseException) -> tuple[str, list[Line]]:
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    message = "".join(traceback.format_exception_only(error)).strip()
    lane = lane_of(fault.strand)
    stack = frames.of_exception(error)[-MAX_FRAMES:]
    where = [_line(lane, _innermost([frame]), f"in {frame.name}") for frame in stack]
    return message.removeprefix("latchwork.errors."), where


def _waiting(execution: Execution, fault: Fault, narrator: Narrator | None) -> Iterator[Line]:
    for strand, stack in fault.stuck:
        step, note = strand.pending, ""
        if step.action == IDLE or (step.action == SELECT and fault.tasks):
            continue
        action = _WAITS.get(step.action, "is blocked")
        if strand.streak:
            action = "spins"
        elif step.action == "join":
            action = f"waits for {execution.by_key[step.gate.name].name} to end"
        elif step.action == "acquire":
            action, note = _lock_wait(strand, narrator)
        yield _line(lane_of(strand), _innermost(stack), action, note)
    for name, awaited, stack in fault.tasks:
        yield _line(name, _innermost(stack), f"awaits {awaited}")


def _lock_wait(strand: Strand, narrator: Narrator | None) -> tuple[str, str]:
    gate = strand.pending.gate
    if gate.owner is None:
        return "waits for a lock", "held since before the run"
    frame = frames.outside_engine(strand.execution.frame_of(strand))
    if frame is not None and frame.f_code.co_qualname == "Condition.wait" and gate.owner is strand:
        return "waits for a notification that nobody will send", ""
    place = narrator and narrator.acquired_at.get(gate)
    since = f" since {os.path.basename(place[0])}:{place[1]}" if place else ""
    return "waits for a lock", f"held by {gate.owner.name}{since}"


def _contested(events: Sequence[Event]) -> set[tuple[int, Hashable]]:
    """The locations that one lane wrote after another had used them, or that were raced for."""
    lanes: dict[int, dict[Hashable, set[str]]] = {}
    writers: dict[tuple[int, Hashable], set[str]] = {}
    racy: set[tuple[int, Hashable]] = set()
    found: set[tuple[int, Hashable]] = set()
    for event in events:
        if event.action != "access":
            continue
        for name, field, write in event.accesses:
            if name in (CALLS, RETURNS, DEATHS):
                continue
            by_field = lanes.setdefault(name, {})
            by_field.setdefault(field, set()).add(event.lane)
            if event.step is not None:
                racy.add((name, field))
            if write:
                writers.setdefault((name, field), set()).add(event.lane)
                fields = list(by_field) if field is WHOLE else [field, WHOLE]
                rivals = [f for f in fields if by_field.get(f, set()) - {event.lane}]
                found.update((name, f) for f in (*rivals, field) if rivals)
    for name, field in racy:
        written = writers.get((name, field), set()) | writers.get((name, WHOLE), set())
        if written and len(written | lanes[name][field]) > 1:
            found.add((name, field))
    return found


def _describe_access(name: int, field: Hashable, write: bool) -> str:
    if field is WHOLE:
        return ("changes " if write else "reads ") + (
            "a file or extension" if name == WORLD else "the contents"
        )
    shown = field if isinstance(field, str) and field.isidentifier() else f"[{field!r:.30}]"
    return f"{'writes' if write else 'reads'} {shown}"


def _stall(event: Event) -> str:
    step = event.step
    assert step is not None
    if step.action == PICK:
        return step.meaning if step.choice else ""
    target = max(step.choice, step.deadline if step.before in step.closed else 0)
    if target - step.now > TOLERANCE:
        return f"a stall of {(target - step.now) / SECOND:.3g} s"
    return ""


def _lines(events: Sequence[Event]) -> Iterator[Line]:
    contested = _contested(events)
    current: tuple[str, Place | None] | None = None
    actions: dict[str, None] = {}
    first_lane = next((event.lane for event in events if event.action == "access"), "")
    alone = True  # what the first thread sets up before anyone else runs is no part of a race
    for event in [*events, Event("", None, "preempted")]:
        note, done = "", []
        if event.action == "preempted":
            note = f"delayed while {event.successor} runs"
        elif event.step is not None:
            note = _stall(event)
        alone = alone and (event.lane == first_lane or event.action != "access") and not note
        if event.action == "access":
            shown = [a for a in event.accesses if not alone or event.step is not None or not a[2]]
            done = [_describe_access(*access) for access in shown if access[:2] in contested]
        elif event.action in _SHOWN and event.place is not None:
            timed_out = event.step is not None and event.step.before in event.step.closed
            done = ["times out" if timed_out and event.action != "sleep" else _SHOWN[event.action]]
        if not note and not done:
            continue
        if current is not None and (note or current != (event.lane, event.place)):
            yield _line(*current, ", ".join(actions))
            current, actions = None, {}
        if note and event.lane:
            yield _line(event.lane, event.place, ", ".join(done), note)
        elif done:
            current = event.lane, event.place
            actions.update(dict.fromkeys(done))


def _abridged(lines: list[Line]) -> list[Line]:
    """A screenful: the steps nearest to a departure from the usual schedule, and the last."""
    if len(lines) <= MAX_STEPS:
        return lines
    departures = [index for index, line in enumerate(lines) if line.note]
    marks = [*departures[:MAX_STEPS], len(lines) - 1]

    def rank(index: int) -> int:
        touches_data = any(word in lines[index].action for word in ("reads", "writes", "changes"))
        distance = min(abs(index - mark) for mark in marks) * (1 if touches_data else 4)
        file = lines[index].file
        return distance * (100 if frames.is_tooling(file) else 10 if "-packages" in file else 1)

    kept = sorted(sorted(range(len(lines)), key=rank)[:MAX_STEPS])
    return [lines[index] for index in kept]
