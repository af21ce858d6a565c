"""Writing down calls as the events of a trace, whatever they are made on."""

from functools import partial

from latchwork import boundary, unobserved
from latchwork.evidence import Event, Trace

from .steps import Step

_NOT_YET_KNOWN = dict.fromkeys(("result", "value", "error", "call", "return", "seen", "state"))


class EventLog:
    """The trace of the latest execution. It is unobserved, so only the subject is interleaved."""

    def __init__(self) -> None:
        self.reset()

    @unobserved
    def reset(self) -> None:
        self.events: Trace = []
        self._position = 0

    def calling(self, thread: str, step: Step) -> Event:
        """Just before a call. Its event is filled in when it takes its first step."""
        event: Event = {}
        boundary("call", partial(self.add, thread, step, event))
        return event

    def returned(self, event: Event) -> Event:
        """Just after the call returned or raised."""
        boundary("return")
        self._end(event)
        return event

    def note(self, thread: str, step: Step) -> None:
        """Record something that happens at one instant."""
        self.returned(self.calling(thread, step))

    @unobserved
    def add(self, thread: str, step: Step, event: Event) -> None:
        event.update(thread=thread, **step._asdict(), **_NOT_YET_KNOWN)
        event["call"] = self._next_position()
        self.events.append(event)

    @unobserved
    def attach(self, snapshot: Event, state: object, event: Event) -> None:
        """Fold a snapshot that went well into the event before it."""
        self.events.remove(snapshot)
        event["seen"] = [snapshot["call"], snapshot["return"]]
        event["state"] = state

    @unobserved
    def trace(self) -> Trace:
        """The events of an execution that is over. A call that did not return shows as hung."""
        return [{"n": n, **event} for n, event in enumerate(self.events, 1)]

    @unobserved
    def _end(self, event: Event) -> None:
        event["return"] = self._next_position()

    def _next_position(self) -> int:
        self._position += 1
        return self._position
