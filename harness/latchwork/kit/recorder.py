"""Making calls on a session, and recording each one with the snapshot after it."""

from asyncio import CancelledError
from collections.abc import Iterable, Mapping
from enum import Enum
from types import CoroutineType
from typing import Any

from latchwork import unobserved
from latchwork.evidence import Event, Trace
from latchwork.evidence.cases import without_addresses
from latchwork_chat import Result

from .events import EventLog
from .steps import SNAPSHOT, Step, begin
from .subject import METHODS, Subject, Unusable

# Not BaseException: that is how the scheduler ends a thread.
_SUBJECT_ERRORS = (Exception, SystemExit, CancelledError)


class Recorder:
    """The trace of the latest execution on a subject.

    Its bookkeeping is unobserved, so that only the session's code is interleaved. Its calls are
    coroutines so as to serve async sessions too; they suspend only where the session does.
    """

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._awaits = subject.is_async
        self._not_on_class = [name for name in METHODS if not hasattr(subject.factory, name)]
        self._misfit: str | None = None
        self._log = EventLog()
        self._reset()

    async def start(self) -> None:
        """Begin a new trace on a new session. The scheduler may run even a script twice."""
        self._reset()
        session = self._subject.factory()
        self._adopt(session, [name for name in self._not_on_class if not hasattr(session, name)])

    async def call(self, thread: str, step: Step) -> Any:
        """Make a call and return the snapshot after it, unless its request was given no ticket."""
        arguments = self._arguments(step)
        if arguments is None:
            return None
        event = await self._attempt(thread, step, arguments)
        return self._attach(await self._attempt(thread, SNAPSHOT, ()), event)

    async def borrow_ticket(self, label: str, like: str) -> None:
        """Give the request `label` the ticket that another session makes for `begin(like)`."""
        ticket = self._subject.factory().begin(*begin(like).args.values())
        self._keep_ticket(label, await ticket if self._is_awaited("begin", ticket) else ticket)

    @unobserved
    def trace(self) -> Trace:
        """The events of an execution that is over. A call that did not return shows as hung."""
        if self._misfit:
            raise Unusable(self._misfit)
        for event in {event["thread"]: event for event in self._log.events}.values():
            if event["return"] and not event["seen"] and event["op"] != "snapshot":
                self._log.add(event["thread"], SNAPSHOT, {})  # A failure stopped it just before.
        return self._log.trace()

    def is_inside_session(self) -> bool:
        """Whether its constructor or one of its methods has not returned."""
        return self._session is None or any(not event["return"] for event in self._log.events)

    async def _attempt(self, thread: str, step: Step, arguments: tuple[object, ...]) -> Event:
        op = step.op
        event = self._log.calling(thread, step)
        try:
            returned = getattr(self._session, op)(*arguments)
            if self._is_awaited(op, returned):
                returned = await returned
            # Copied before the call counts as over, in case it shares the session's own lists.
            if op == "snapshot":
                returned = _state(returned)
            elif op == "context" and returned is not None:
                returned = _pairs(returned)
        except _SUBJECT_ERRORS as error:
            described = _describe(error)
            self._raised(self._log.returned(event), described)
        else:
            self._returned(self._log.returned(event), returned)
        return event

    @unobserved
    def _reset(self) -> None:
        self._session: Any = None
        self._tickets: dict[str, object] = {}
        self._log.reset()

    @unobserved
    def _adopt(self, session: object, missing: list[str]) -> None:
        self._session = session
        if missing:
            self._misfit = f"it lacks {', '.join(missing)}; other names need a short adapter"

    @unobserved
    def _keep_ticket(self, label: str, ticket: object) -> None:
        self._tickets[label] = ticket

    @unobserved
    def _is_awaited(self, method: str, returned: object) -> bool:
        if not isinstance(returned, CoroutineType):
            return False
        if not self._awaits:
            self._misfit = f"{method}() returns a coroutine: name a class that has it as async def"
            returned.close()
        return self._awaits

    @unobserved
    def _arguments(self, step: Step) -> tuple[object, ...] | None:
        if step.op == "begin" or step.request is None:
            return tuple(step.args.values())
        if step.request not in self._tickets:
            return None
        return (self._tickets[step.request], *step.args.values())

    @unobserved
    def _raised(self, event: Event, error: dict[str, str]) -> None:
        event["error"] = error

    @unobserved
    def _returned(self, event: Event, returned: object) -> None:
        if event["op"] in ("snapshot", "context"):
            event["value"] = returned
        elif event["op"] != "begin":
            event["result"] = _word(returned)
        else:
            event["result"] = str(Result.of_begin(returned))
            if returned is not None:
                self._keep_ticket(event["request"], returned)

    @unobserved
    def _attach(self, snapshot: Event, event: Event) -> Any:
        if snapshot["error"] is None:
            self._log.attach(snapshot, snapshot["value"], event)
        return event["state"]


def _word(returned: object) -> str | None:
    """A user's session may return anything, so only the protocol's own words are kept."""
    word = returned.name if isinstance(returned, Enum) else returned
    return word if type(word) is str and word in Result.__members__ else None


def _describe(error: BaseException) -> dict[str, str]:
    own = type(error)
    built_in = next(base for base in own.__mro__ if base.__module__ == "builtins")
    message = str(error) if own is built_in else f"{own.__name__}: {error}".removesuffix(": ")
    return {"type": built_in.__name__, "message": without_addresses(message)}


def _state(snapshot: Any) -> dict[str, object]:
    if not isinstance(snapshot, Mapping):
        raise TypeError(f"snapshot() must return a dict, not {type(snapshot).__name__}")
    preview, loading = snapshot.get("preview"), snapshot.get("loading")
    if not isinstance(preview, str):
        raise TypeError(f"a snapshot's 'preview' must be a str, not {type(preview).__name__}")
    if not isinstance(loading, bool):
        raise TypeError(f"a snapshot's 'loading' must be a bool, not {type(loading).__name__}")
    return {"preview": preview, "loading": loading, "history": _pairs(snapshot.get("history"))}


def _pairs(history: Any) -> list[list[str]]:
    if isinstance(history, str | Mapping) or not isinstance(history, Iterable):
        raise TypeError(f"a history must be a list, not {type(history).__name__}")
    return [_pair(entry) for entry in history]


def _pair(entry: Any) -> list[str]:
    if isinstance(entry, list | tuple) and len(entry) == 2:
        question, answer = entry
        if isinstance(question, str) and isinstance(answer, str):
            return [question, answer]
    raise TypeError(f"a history must hold [question, answer] pairs of str, not {entry!r}")
