"""Making calls on a session, and recording each one with the snapshot after it."""

from asyncio import CancelledError
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from typing import Any

from latchwork import boundary, unobserved
from latchwork.evidence import Event, Trace
from latchwork.evidence.cases import without_addresses
from latchwork_chat import Result

from .steps import SNAPSHOT, Step

# Not BaseException: that is how the scheduler ends a thread.
_SUBJECT_ERRORS = (Exception, SystemExit, CancelledError)


class Recorder:
    """The trace of the latest execution.

    Its bookkeeping is unobserved, so that only the session's code is interleaved.
    """

    def __init__(self) -> None:
        self._reset()

    def start(self, new_session: Callable[[], object]) -> None:
        """Begin a new trace on a new session. The scheduler may run even a script twice."""
        self._reset()
        self._adopt(new_session())

    @unobserved
    def _reset(self) -> None:
        self.session: Any = None
        self.tickets: dict[str, object] = {}
        self._events: Trace = []
        self._position = 0

    @unobserved
    def _adopt(self, session: object) -> None:
        self.session = session

    def call(self, thread: str, step: Step) -> Any:
        """Make a call and take a snapshot, unless the call needs a ticket that was refused."""
        arguments = self._arguments(step)
        if arguments is None:
            return None
        event = _new_event(thread, step)
        convert = _context if step.op == "context" else None
        self._attempt(event, step.op, arguments, convert)
        snapshot = _new_event(thread, SNAPSHOT)
        self._attempt(snapshot, "snapshot", (), _state)
        return self._attach(snapshot, event)

    @unobserved
    def trace(self) -> Trace:
        """The events so far. A call that has not returned shows as hung."""
        return [{"n": n, **event} for n, event in enumerate(self._events, 1)]

    def is_inside_session(self) -> bool:
        """Whether its constructor or one of its methods has not returned."""
        return self.session is None or any(not event["return"] for event in self._events)

    def _attempt(
        self,
        event: Event,
        op: str,
        arguments: tuple[object, ...],
        convert: Callable[[Any], object] | None,
    ) -> None:
        boundary("call")
        self._called(event)
        try:
            returned = getattr(self.session, op)(*arguments)
            # Copied before the call counts as over, in case it shares the session's own lists.
            value = convert(returned) if convert else None
        except _SUBJECT_ERRORS as error:
            described = _describe(error)
            boundary("return")
            self._raised(event, described)
        else:
            boundary("return")
            self._returned(event, returned, value)

    @unobserved
    def _arguments(self, step: Step) -> tuple[object, ...] | None:
        if step.op == "begin" or step.request is None:
            return tuple(step.args.values())
        if step.request not in self.tickets:
            return None
        return (self.tickets[step.request], *step.args.values())

    @unobserved
    def _called(self, event: Event) -> None:
        event["call"] = self._next_position()
        self._events.append(event)

    @unobserved
    def _raised(self, event: Event, error: dict[str, str]) -> None:
        event["return"] = self._next_position()
        event["error"] = error

    @unobserved
    def _returned(self, event: Event, returned: object, value: object) -> None:
        event["return"] = self._next_position()
        event["value"] = value
        if event["op"] == "begin":
            event["result"] = str(Result.of_begin(returned))
            if returned is not None:
                self.tickets[event["request"]] = returned
        elif event["op"] != "context":
            event["result"] = _word(returned)

    @unobserved
    def _attach(self, snapshot: Event, event: Event) -> Any:
        """Fold a snapshot that went well into the event before it."""
        if snapshot["error"] is None:
            self._events.remove(snapshot)
            event["seen"] = [snapshot["call"], snapshot["return"]]
            event["state"] = snapshot["value"]
        return event["state"]

    def _next_position(self) -> int:
        self._position += 1
        return self._position


@unobserved
def _new_event(thread: str, step: Step) -> Event:
    unknown = dict.fromkeys(("result", "value", "error", "call", "return", "seen", "state"))
    return {"thread": thread, **step._asdict(), **unknown}


def _word(returned: object) -> str | None:
    """A user's session may return anything, so only the protocol's own words are kept."""
    word = returned.name if isinstance(returned, Enum) else returned
    return word if type(word) is str and word in Result.__members__ else None


def _describe(error: BaseException) -> dict[str, str]:
    own = type(error)
    built_in = next(base for base in own.__mro__ if base.__module__ == "builtins")
    message = str(error) if own is built_in else f"{own.__name__}: {error}"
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


def _context(history: Any) -> list[list[str]] | None:
    return None if history is None else _pairs(history)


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
