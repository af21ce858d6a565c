"""Replays a schedule while noting the source line behind everything that happens."""

import sys
from collections.abc import Iterable, Sequence
from types import CodeType, FrameType
from typing import Any

from latchwork.scheduler import frames
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.step import Access, Gate, Step
from latchwork.scheduler.strand import Strand, here
from latchwork.strategies.replay import Departure, Replay

MAX_EVENTS = 200_000
Place = tuple[str, int]


class Event:
    def __init__(
        self,
        lane: str,
        place: Place | None,
        action: str,
        accesses: Sequence[Access] = (),
        step: Step | None = None,
    ) -> None:
        self.lane = lane  # the thread, or the task if there is one
        self.place = place
        self.action = action
        self.accesses = accesses
        self.step = step
        self.code: CodeType | None = None  # for the edge of a function
        self.successor = ""  # for a preemption


def lane_of(strand: Strand) -> str:
    return strand.name if strand.task is None else _task_lane(strand.task)


def _task_lane(task: Any) -> str:
    """Named as threads are: "Task-2 (stream)"."""
    name, code = str(task.get_name()), getattr(task.get_coro(), "cr_code", None)
    return f"{name} ({code.co_name})" if code and name.startswith("Task-") else name


def _place(frame: FrameType | None) -> Place | None:
    frame = frames.user_frame(frame)
    return None if frame is None else (frame.f_code.co_filename, frame.f_lineno)


def _accessed_by_user() -> bool:
    frame = frames.outside_engine(sys._getframe())
    return frame is not None and not frames.is_machinery(frame.f_code.co_filename)


def _as_the_user_sees_it(action: str) -> str:
    """The locks inside a queue, a pool or a condition's `wait` are not the user's."""
    frame, called = sys._getframe(), ""
    while frame.f_back is not None and frames.is_machinery(frame.f_code.co_filename):
        if not frames.is_engine(frame.f_code.co_filename):
            called = frame.f_code.co_qualname
        frame = frame.f_back
    if action not in ("acquire", "release", "try to acquire") or not called:
        return action
    method = called.rpartition(".")[2]
    if action == "release" and called.startswith("Condition.") and method != "__exit__":
        return "notify" if "notify" in method else "wait"
    is_own_use = action == ("acquire" if method in ("__enter__", "acquire") else "release")
    return (
        action if is_own_use and method in ("__enter__", "__exit__", "acquire", "release") else ""
    )


class Narrator(Replay):
    records_everything = True
    follows_functions = True

    def __init__(self, departures: Iterable[Departure]) -> None:
        super().__init__(departures)
        self.events: list[Event] = []
        self.acquired_at: dict[Gate, Place | None] = {}
        self._arrivals: dict[Strand, Event] = {}
        note = self._note_access

        class Segment(set[Any]):
            def add(self, access: Any) -> None:
                super().add(access)
                note(access)

        self.segment = Segment

    def _add(self, event: Event) -> None:
        if len(self.events) < MAX_EVENTS:
            self.events.append(event)

    def _note_access(self, access: Any) -> None:
        me = here.strand
        if me is not None and not me.execution.over and _accessed_by_user():
            self._add(Event(lane_of(me), _place(sys._getframe()), "access", (access[:3],)))

    def choose(self, execution: Execution, me: Strand, usual: Strand) -> Strand:
        step = me.pending
        if not me.finished and me.begun:
            shown = step.site is None or _accessed_by_user()
            self._arrivals[me] = Event(
                lane_of(me),
                _place(sys._getframe()),
                _as_the_user_sees_it(step.action),
                step.accesses if shown else (),
                step,
            )
        if step.site is not None and not execution.threaded:
            chosen = me  # no step at all when the schedule was recorded
        else:
            chosen = super().choose(execution, me, usual)
        if chosen is not usual:
            passed_over = self._arrivals.get(usual)
            event = Event(lane_of(usual), passed_over.place if passed_over else None, "preempted")
            event.successor = lane_of(chosen)
            self._add(event)
        arrival = self._arrivals.pop(chosen, None)
        if arrival is not None:
            self._add(arrival)
            gate = chosen.pending.gate
            if "acquire" in chosen.pending.action and not gate.value:
                self.acquired_at[gate] = arrival.place
        return chosen

    def withholds(self, me: Strand, task: Any, handle: object) -> bool:
        self._add(Event(_task_lane(task), _suspended_at(task), "resume"))
        return False

    def passes(self, me: Strand, edge: str, place: CodeType | str, can_suspend: bool) -> bool:
        if not isinstance(place, str) and "<" not in place.co_name:
            if not frames.is_machinery(place.co_filename) or place.co_name == "sleep":
                event = Event(lane_of(me), None, edge)
                event.code = place
                self._add(event)
        return False


def _suspended_at(task: Any) -> Place | None:
    if not getattr(task.get_coro(), "cr_suspended", False):
        return None
    users = [f for f in frames.of_task(task) if not frames.is_machinery(f.f_code.co_filename)]
    return (users[-1].f_code.co_filename, users[-1].f_lineno) if users else None
