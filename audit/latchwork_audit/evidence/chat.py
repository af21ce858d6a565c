"""The chat policies as evidence records them: on ownership, on the exact table, and `naive`."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ..calls import ANY, Call, FrozenDict, InputError, Raised, show
from ..models.chat import WORDS, Chat, State
from ..models.chat_history import History
from .case_model import Breach, CaseModel, check_shape, finding_for
from .findings import Finding
from .ledger import EMPTY, Ledger
from .schema import ClosedShape, Event, Inconsistent, parse

_ARGUMENTS = {
    "begin": ("id", "question"),
    "preview": ("text",),
    "complete": ("answer",),
    **dict.fromkeys(["fail", "context", "cancel", "clear", "snapshot"], ()),
}
_WITHOUT_REQUEST = ("cancel", "clear", "snapshot")


class Settings(ClosedShape):
    name: str
    strict: bool
    results: bool
    history_limit: Annotated[int, Field(ge=0)] | None
    id_window: Annotated[int, Field(ge=0)] | None


class Snapshot(ClosedShape):
    preview: str
    loading: bool
    history: list[Annotated[list[str], Field(min_length=2, max_length=2)]]


class Session(NamedTuple):
    chat: State
    ids: Ledger = EMPTY
    """Every id so far, when the window is the subject's own business."""
    window: tuple[str, ...] = ()
    author: str | None = None


def build(model: dict[str, Any]) -> "Ownership":
    settings = parse(Settings, model, "model")
    if {settings.history_limit is None, settings.id_window is None} != {not settings.strict}:
        raise InputError("model: history_limit and id_window are set exactly when it is strict")
    return Strict(settings) if settings.strict else Ownership(settings)


class _Policy(Chat):
    """Remembers every request that ended, so that any stale write can name its revoker."""

    def __init__(self, settings: Settings) -> None:
        self.begin_revokes = settings.name == "latest-wins"
        self.commit_revokes = settings.name == "first-commit-wins"
        self.queues = settings.name == "serial"
        self.results = settings.results

    def ticket_of(self, begin: Call) -> Any:
        return _label(begin) if begin.result == "STARTED" else None

    def expect(self, word: str, call: Call) -> Any:
        return word if self.results else ANY

    def ended_by(self, state: State, ticket: Any) -> Call | None:
        cause: Call | None = state.ended.get(ticket)
        return cause

    def _end(self, state: State, requests: Any, call: Call) -> Any:
        ended = state.ended
        for ticket, _ in requests:
            ended = ended.plus(ticket, call)
        return ended


class ChatEvents(CaseModel):
    """The shapes that all chat cases share."""

    def validate(self, trace: Sequence[Event]) -> None:
        labels = set()
        next_ops = _next_ops(trace)
        for event in trace:
            place = f"event {event.n}"
            check_shape(event, _ARGUMENTS, _WITHOUT_REQUEST)
            if event.state is not None:
                parse(Snapshot, event.state, f"{place}, state")
            if problem := _inconsistency(event, next_ops.get(event.n)) or (
                event.op == "begin" and event.request in labels and "repeats a label"
            ):
                raise Inconsistent(f"{place} {problem}")
            if event.op == "begin":
                labels.add(event.request)

    def arguments(self, event: Event) -> tuple[Any, ...]:
        values = tuple(event.args[name] for name in _ARGUMENTS[event.op])
        if event.op == "begin":
            return values if values[0] == event.request else (*values, event.request)
        return values if event.request is None else (event.request, *values)


def _label(begin: Call) -> Any:
    return begin.args[2 if len(begin.args) == 3 else 0]


def _next_ops(trace: Sequence[Event]) -> dict[int, str]:
    """By event number, what the same thread did next."""
    latest: dict[str, int] = {}
    next_ops = {}
    for event in trace:
        if event.thread in latest:
            next_ops[latest[event.thread]] = event.op
        latest[event.thread] = event.n
    return next_ops


def _inconsistency(event: Event, next_op: str | None) -> str:
    if event.returned is None:
        return ""
    if event.op == "snapshot":
        return "" if event.error and not event.seen else "is a snapshot, but not a faulty one"
    if (event.result if event.op == "context" else event.value) is not None:
        return f"has an outcome that {event.op} cannot have"
    if event.op == "begin" and not event.error and event.result not in ("STARTED", "DUPLICATE"):
        return f"is a begin with the result {show(event.result)}"
    if event.state is None:
        return "" if next_op == "snapshot" else "has no state"
    return ""


class Ownership(ChatEvents):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.policy = _Policy(settings)

    def init(self) -> Any:
        return Session(State(ended=EMPTY))

    def step(self, state: Session, call: Call) -> tuple[Any, Any]:
        chat, expected = self.policy.step(state.chat, call)
        ids = state.ids
        if call.op == "begin":
            if call.args[0] and not ids.get(call.args[0]):
                expected, ids = "STARTED", ids.plus(call.args[0], True)
        elif call.op in ("cancel", "clear"):
            expected = self.policy.expect("INVALIDATED", call)
        return Session(chat, ids), expected

    def read_only(self, call: Call) -> bool:
        return call.op == "context"

    def describe(self, state: Session) -> Any:
        return self.policy.describe(state.chat)

    def explain(
        self, state: Session, call: Call, previous: Call | None
    ) -> tuple[str, Sequence[Call]]:
        return self.policy.explain(state.chat, call, None) if call.op == "snapshot" else ("", ())

    def diagnose(self, breaches: Sequence[Breach], trace: Sequence[Event]) -> Iterator[Finding]:
        """One finding an event: a wrong word and the wrong state after it are one stale write."""
        findings: dict[int | None, Finding] = {}
        races = _races(trace, {breach.event.n for breach in breaches})
        by_call = {event.call: event for event in trace}
        for breach in breaches:
            finding = self._stale_write(breach, races[breach.event.n], by_call) or finding_for(
                breach
            )
            if finding.event not in findings or finding.overwritten or finding.kind == "error":
                findings[finding.event] = finding
        return iter(findings.values())

    def _stale_write(
        self, breach: Breach, race: Sequence[Event], by_call: Mapping[Any, Event]
    ) -> Finding | None:
        call = breach.call
        if isinstance(call.result, Raised):
            return None
        for state in breach.states:
            wrong = self.policy.differences(state.chat, call) if call.op == "snapshot" else {}
            changes = {key: {"before": wrong[key], "after": call.result[key]} for key in wrong}
            for event in _suspects(breach.event, race, changes):
                if self.policy.place_of(state.chat, event.request) is not None:
                    continue
                cause = self.policy.ended_by(state.chat, event.request)
                revoker = by_call.get(cause.start) if cause else None
                if revoker is not event and (changes or event.result in WORDS.values()):
                    return _stale_finding(event, revoker, changes)._replace(witness=breach.witness)
        return None


def _races(trace: Sequence[Event], wanted: Container[int]) -> dict[int, list[Event]]:
    """For each wanted event number, the events that overlap it, and itself."""
    races: dict[int, list[Event]] = {}
    open_now: list[Event] = []
    for event in trace:
        open_now = [other for other in open_now if event.call < other.ended]
        for other in open_now:
            if other.n in wanted:
                races[other.n].append(event)
        open_now.append(event)
        if event.n in wanted:
            races[event.n] = list(open_now)
    return races


def _suspects(event: Event, race: Sequence[Event], changes: dict[str, Any]) -> list[Event]:
    """The callbacks to blame: the event itself, or in a race those whose marks are showing."""
    if len(race) > 1 and changes:
        texts = {changes["preview"]["after"]} if "preview" in changes else set()
        if history := changes.get("history"):
            texts |= {answer for _, answer in history["after"][len(history["before"]) :]}
        race = [e for e in race if e.op in WORDS and not e.error]
        by_text = [e for e in race if texts & {*e.args.values()}]
        return by_text or [e for e in race if e.op == "fail" and "history" not in changes]
    return [event] if event.op in WORDS and not event.error else []


def _stale_finding(event: Event, revoker: Event | None, changes: dict[str, Any]) -> Finding:
    why = "whose ticket is not this session's"
    if revoker:
        verb = "spent" if revoker.request == event.request else "revoked"
        call = f"{revoker.op} {revoker.request}" if revoker.request else revoker.op
        why = f"{verb} by event {revoker.n} ({call})"
    what = [f"{key} {show(c['before'])} became {show(c['after'])}" for key, c in changes.items()]
    effect = "; ".join(what) or f"it was answered {event.result}"
    return Finding(
        "stale-write",
        f"stale {event.op} of request {event.request}, {why}: {effect}",
        event=event.n,
        request=event.request,
        revoked_by=revoker.n if revoker else None,
        overwritten=changes,
    )


class Strict(Ownership):
    """The exact table: nothing that ownership leaves free is free here."""

    def init(self) -> Any:
        return Session(State(preview="", loading=False, ended=EMPTY))

    def step(self, state: Session, call: Call) -> tuple[Any, Any]:
        before, _, window, author = state
        policy, op = self.policy, call.op
        if op == "begin":
            if not call.args[0]:
                return state, Raised("ValueError")
            if call.args[0] in window:
                return state, "DUPLICATE"
            window = _last((*window, call.args[0]), self.settings.id_window)
        chat, expected = policy.step(before, call)
        if op == "context" and type(expected) is tuple:
            return state, before.history.pairs
        if op == "snapshot" or (chat is before and op != "begin"):
            return Session(chat, EMPTY, window, author), expected
        if op not in WORDS:
            expected = "STARTED" if op == "begin" else policy.expect("INVALIDATED", call)
        if op == "preview":
            preview, author = chat.preview, call.args[0]
        elif self._keeps_preview(state, call):
            preview = before.preview
        else:
            preview, author = "", None
        history = History.seen(_last(chat.history.pairs, self.settings.history_limit))
        chat = State(chat.live, preview, bool(chat.live), history, chat.ended)
        return Session(chat, EMPTY, window, author), expected

    def _keeps_preview(self, state: Session, call: Call) -> bool:
        if call.op == "fail" and self.policy.commit_revokes:
            return bool(state.author != call.args[0])
        if call.op == "fail":
            return bool(self.policy.place_of(state.chat, call.args[0]))
        return call.op == "begin" and self.policy.queues

    def read_only(self, call: Call) -> bool:
        return call.op in ("context", "snapshot")


def _last(items: tuple[Any, ...], count: int | None) -> tuple[Any, ...]:
    return items[-count:] if count else ()


class Naive(ChatEvents):
    """What the control really does. Its traces break ownership, but they must keep this."""

    def describe(self, state: Any) -> Any:
        return state[:3]

    def init(self) -> Any:
        return "", False, (), EMPTY

    def step(self, state: Any, call: Call) -> tuple[Any, Any]:
        preview, loading, history, questions = state
        if call.op == "snapshot":
            return state, FrozenDict(preview=preview, loading=loading, history=history)
        if call.op == "begin":
            return ("", True, history, questions.plus(_label(call), call.args[1])), "STARTED"
        if call.op == "preview":
            return (call.args[1], loading, history, questions), "ACCEPTED"
        if call.op == "complete":
            # Another session's ticket carries a question that the trace does not show.
            question = questions.get(call.args[0])
            history += (("question-A" if question is None else question, call.args[1]),)
        if call.op == "context":
            return state, ANY
        history = () if call.op == "clear" else history
        return ("", False, history, questions), WORDS.get(call.op, "INVALIDATED")
