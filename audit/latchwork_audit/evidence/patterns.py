"""The models of the five async patterns. With `faulty`, each is its control's exact table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from ..calls import Call, FrozenDict, Raised, show
from .case_model import Breach, CaseModel, check_shape, finding_for
from .findings import Finding
from .schema import ClosedShape, Event, Inconsistent, parse

Changes = dict[str, Any]


class _Settings(ClosedShape):
    name: str


class Pattern(CaseModel):
    """The state is a dict, of which a snapshot shows the fields of `Shown`."""

    Shown: ClassVar[type[ClosedShape]]
    start: ClassVar[Changes]
    arrivals: ClassVar[tuple[str, ...]]
    """What a request waits for, in order."""
    actions: ClassVar[Mapping[str, tuple[str, ...]]]
    """What the user can do, with its arguments."""
    rule: ClassVar[str]

    def __init__(self, settings: dict[str, Any], faulty: bool = False) -> None:
        parse(_Settings, settings, "model")
        self.faulty = faulty

    def changes(self, now: FrozenDict, op: str, request: str, text: str) -> Changes:
        raise NotImplementedError

    def validate(self, trace: Sequence[Event]) -> None:
        shapes = {"send": (), **dict.fromkeys(self.arrivals, ("text",)), **self.actions}
        sent = set()
        for event in trace:
            check_shape(event, shapes, self.actions)
            if event.state is not None:
                parse(self.Shown, event.state, f"event {event.n}, state")
            elif event.returned is not None:
                raise Inconsistent(f"event {event.n} has no state")
            if event.request is not None and (event.op == "send") == (event.request in sent):
                raise Inconsistent(f"event {event.n}: a request has one send, which comes first")
            sent.add(event.request)

    def arguments(self, event: Event) -> tuple[Any, ...]:
        return event.request, "".join(event.args.values())

    def init(self) -> Any:
        return FrozenDict(self.start, latest=None, stopped=frozenset())

    def step(self, state: FrozenDict, call: Call) -> tuple[Any, Any]:
        if call.op == "snapshot":
            return state, self.describe(state)
        changes = self.changes(state, call.op, *call.args)
        if call.op == "send":
            changes["latest"] = call.args[0]
        return FrozenDict(state, **changes), None

    def describe(self, state: FrozenDict) -> FrozenDict:
        return FrozenDict({field: state[field] for field in self.Shown.model_fields})

    def explain(self, state: Any, call: Call, previous: Call | None) -> tuple[str, Sequence[Call]]:
        if call.op != "snapshot" or isinstance(call.result, Raised):
            return "", ()
        wrong = [
            f"{field} is {show(call.result[field])} and should be {show(value)}"
            for field, value in self.describe(state).items()
            if call.result[field] != value
        ]
        return "; ".join(wrong) + ("" if self.faulty else f" ({self.rule})"), ()

    def diagnose(self, breaches: Sequence[Breach], trace: Sequence[Event]) -> Iterator[Finding]:
        """A wrong value stays on show, so later breaches only repeat the first."""
        yield finding_for(breaches[0])


def _stopping(now: FrozenDict, request: str | None) -> Changes:
    return {"stopped": now["stopped"] | {request}}


class AbortHandle(Pattern):
    class Shown(ClosedShape):
        loading: bool
        abort: str | None
        answers: list[str]

    start: ClassVar = {"loading": False, "abort": None, "answers": (), "owner": None}
    arrivals = ("answer",)
    actions: ClassVar = {"stop": ()}
    rule = "a request may clear only its own flag and handle"

    def changes(self, now: FrozenDict, op: str, request: str, text: str) -> Changes:
        if op == "send":
            return {"loading": True, "abort": f"task-{request}", "owner": request}
        idle = {"loading": False, "abort": None, "owner": None}
        if op == "stop":
            return idle | _stopping(now, now["owner"])
        answered = {} if request in now["stopped"] else {"answers": (*now["answers"], text)}
        return answered | (idle if self.faulty or now["owner"] == request else {})


class SetUp(Pattern):
    class Shown(ClosedShape):
        answers: list[str]

    start: ClassVar = {"answers": (), "live": None}
    arrivals = ("set-up", "answer")
    actions: ClassVar = {"clear": ()}
    rule = "clear revokes every request that was sent before it"

    def changes(self, now: FrozenDict, op: str, request: str, text: str) -> Changes:
        if op == ("set-up" if self.faulty else "send"):
            return {"live": request}
        if op == "clear":
            return {"live": None, "answers": ()}
        if op == "answer" and request == now["live"]:
            return {"live": None, "answers": (*now["answers"], text)}
        return {}


class Conversations(Pattern):
    class Shown(ClosedShape):
        shown: str
        conversations: dict[str, list[str]]

    start: ClassVar = {"shown": "first", "conversations": FrozenDict(first=()), "asked": ()}
    arrivals = ("answer",)
    actions: ClassVar = {"switch": ("to",)}
    rule = "an answer belongs to the conversation in which it was asked for"

    def changes(self, now: FrozenDict, op: str, request: str, text: str) -> Changes:
        conversations = now["conversations"]
        if op == "send":
            return {"asked": (*now["asked"], (request, now["shown"]))}
        if op == "switch":
            return {"shown": text, "conversations": FrozenDict({text: ()} | conversations)}
        home = now["shown"] if self.faulty else dict(now["asked"]).get(request, now["shown"])
        return {"conversations": FrozenDict(conversations | {home: (*conversations[home], text)})}


class ToolPairs(Pattern):
    class Shown(ClosedShape):
        history: list[str]

    start: ClassVar = {"history": (), "open": frozenset()}
    arrivals = ("tool-call", "tool-result")
    actions: ClassVar = {"stop": ()}
    rule = "every tool call in the history gets a result"

    def changes(self, now: FrozenDict, op: str, request: str, text: str) -> Changes:
        if op == "stop":
            return _stopping(now, now["latest"])
        stopped = request in now["stopped"]
        if op == "tool-call" and not stopped:
            return {"history": (*now["history"], text), "open": now["open"] | {request}}
        if op == "tool-result" and request in now["open"] and not (stopped and self.faulty):
            history = (*now["history"], "cancelled" if stopped else text)
            return {"history": history, "open": now["open"] - {request}}
        return {}


class Playback(Pattern):
    class Shown(ClosedShape):
        queue: list[str]
        played: list[str]

    start: ClassVar = {"queue": (), "played": ()}
    arrivals = ("piece",)
    actions: ClassVar = {"interrupt": (), "play": ()}
    rule = "an interrupted request queues nothing more"

    def changes(self, now: FrozenDict, op: str, request: str, text: str) -> Changes:
        if op == "interrupt":
            return {"queue": ()} | ({} if self.faulty else _stopping(now, now["latest"]))
        if op == "play":
            return {"queue": now["queue"][1:], "played": now["played"] + now["queue"][:1]}
        if op == "piece" and request not in now["stopped"]:
            return {"queue": (*now["queue"], text)}
        return {}
