"""The model of the streaming client: what its callers and its server may see of each call."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ..calls import BLOCKED, Call, FrozenDict, show
from .case_model import CaseModel, check_shape
from .schema import ClosedShape, Event, Inconsistent, parse

REACTIONS = {"attempt": (), "chunk": ("text",), "answer": ("text",), "error": ("kind", "text")}
"""What the client does. The other operations are its callers'."""
_SHAPES = {**REACTIONS, "start": (), "cancel": (), "end": ()}


class Settings(ClosedShape):
    name: str
    attempts: Annotated[int, Field(ge=1)]
    after_cancel: Annotated[int, Field(ge=0)]


class Progress(NamedTuple):
    started: bool = False
    attempts: int = 0
    chunks: int = 0
    text: str = ""
    ended: bool = False
    cancelled: bool = False
    since_cancel: int = 0
    """How many attempts and chunks have come since."""


_NEW = Progress()


class Client(CaseModel):
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = parse(Settings, settings, "model")

    def validate(self, trace: Sequence[Event]) -> None:
        for event in trace:
            check_shape(event, _SHAPES, ["end"])
            if event.state is not None:
                raise Inconsistent(f"event {event.n} has a state, and a client has none")

    def arguments(self, event: Event) -> tuple[Any, ...]:
        return event.request, *(event.args[name] for name in _SHAPES[event.op])

    def init(self) -> Any:
        return FrozenDict()

    def step(self, state: FrozenDict, call: Call) -> tuple[Any, Any]:
        expected = BLOCKED if self._objection(state, call) else None
        if call.op == "end":
            return state, expected
        request = call.args[0]
        return FrozenDict(state | {request: _advance(state.get(request, _NEW), call)}), expected

    def describe(self, state: FrozenDict) -> Any:
        return {request: progress._asdict() for request, progress in state.items()}

    def explain(self, state: Any, call: Call, previous: Call | None) -> tuple[str, Sequence[Call]]:
        return self._objection(state, call), ()

    def _objection(self, state: FrozenDict, call: Call) -> str:
        op, request = call.op, call.args[0]
        if op == "end":
            unended = [name for name, own in state.items() if own.started and not own.ended]
            return f"call {unended[0]} has no outcome" if unended else ""
        now = state.get(request, _NEW)
        if op in ("start", "cancel"):
            return f"call {request} starts twice" if op == "start" and now.started else ""
        if not now.started or now.ended:
            when = "after its outcome" if now.ended else "before its start"
            return f"{op} of call {request} {when}"
        problem = self._progress(now, op) if op in ("attempt", "chunk") else _outcome(now, call)
        return problem and f"call {request} {problem}"

    def _progress(self, now: Progress, op: str) -> str:
        if op == "attempt" and now.chunks:
            return "is retried after a chunk"
        if op == "attempt" and now.attempts >= self.settings.attempts:
            return f"makes more than {self.settings.attempts} attempts"
        if op == "chunk" and not now.attempts:
            return "has a chunk before any attempt"
        if now.cancelled and now.since_cancel >= self.settings.after_cancel:
            return f"goes on to one more {op} after its cancel"
        return ""


def _outcome(now: Progress, call: Call) -> str:
    request, text = call.args[0], call.args[-1]
    if text != now.text:
        return f"ends with the text {show(text)}, but its chunks were {show(now.text)}"
    if call.op == "answer" and text != f"answer-{request}":
        return f"succeeds with {show(text)}, which is not its whole answer"
    if call.op == "error" and call.args[1] == "CANCELLED" and not now.cancelled:
        return "ends as CANCELLED with no cancel"
    return ""


def _advance(now: Progress, call: Call) -> Progress:
    if call.op == "start":
        return now._replace(started=True)
    if call.op == "cancel":
        return now._replace(cancelled=True)
    if call.op in ("answer", "error"):
        return now._replace(ended=True)
    now = now._replace(since_cancel=now.since_cancel + now.cancelled)
    if call.op == "attempt":
        return now._replace(attempts=now.attempts + 1)
    return now._replace(chunks=now.chunks + 1, text=now.text + call.args[1])
