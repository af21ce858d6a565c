"""What a chat scenario is written with: the main thread's calls, and a worker for each request."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from latchwork import Script, latch
from latchwork.scheduler.supervisor import PATIENCE

from . import steps
from .bridge import Perform
from .recorder import Recorder
from .steps import Step
from .stream import AnswerStream


class Chat:
    """A new session under a script. Each method makes one recorded call and then returns."""

    def __init__(self, script: Script, recorder: Recorder, perform: Perform) -> None:
        self.state: Any = None
        """The snapshot taken after the last call."""
        self._script = script
        self._recorder = recorder
        self._perform = perform
        self._labels: set[str] = set()

    def begin(self, label: str, *, id: str | None = None, question: str | None = None) -> Request:
        """Start a request. If the session refuses it, its callbacks are left out."""
        request = self._new_request(label)
        self._call("main", steps.begin(label, id, question))
        return request

    def cancel(self) -> None:
        self._call("main", steps.CANCEL)

    def clear(self) -> None:
        self._call("main", steps.CLEAR)

    def turns(self, count: int) -> None:
        """Begin and complete the requests R1, R2 and so on, one after another."""
        for number in range(1, count + 1):
            self.begin(f"R{number}").complete()

    def foreign(self, label: str, *, like: str) -> Request:
        """A request with the ticket that another session gave for `begin(like)`."""
        request = self._new_request(label)
        try:
            self._perform(self._recorder.borrow_ticket(label, like))
        except Exception as error:
            raise AssertionError(f"a second session could not begin: {error!r}") from error
        return request

    def _new_request(self, label: str) -> Request:
        if not label or label in self._labels:
            raise ValueError(
                f"each request needs a label of its own; to repeat an id, pass id={label!r}"
            )
        self._labels.add(label)
        return Request(label, self._script, self._call)

    def _call(self, thread: str, step: Step) -> None:
        _require_text(*step.args.values())
        started = time.monotonic()
        self.state = self._perform(self._recorder.call(thread, step)) or self.state
        # Time is virtual here, so a long sleep passes at once. It is a hang all the same.
        if (seconds := round(time.monotonic() - started, 3)) > PATIENCE:
            raise AssertionError(f"{step.op} hung: it slept or waited for {seconds:g} s")


class Request:
    """A worker thread that reads one answer's bytes, and is held at a latch between callbacks."""

    def __init__(self, label: str, script: Script, call: Callable[[str, Step], None]) -> None:
        self._label = label
        self._thread = f"worker-{label}"
        self._script = script
        self._call = call
        self._stream = AnswerStream(label)
        self._orders: list[tuple[Callable[[], Step], str]] = []

    def preview(self, text: str | None = None) -> None:
        """The answer so far arrives: `text`, or `answer-A` for the request A."""
        self._let("preview", partial(self._stream.read_to, self._or_default(text)))

    def complete(self, answer: str | None = None) -> None:
        """The stream ends properly."""
        self._let("complete", partial(self._stream.read_all, self._or_default(answer)))

    def fail(self) -> None:
        """The stream ends early."""
        self._let("fail", self._stream.end)

    def context(self) -> None:
        """The worker asks for the history to send."""
        self._let("context", partial(steps.context, self._label))

    def _or_default(self, text: str | None) -> str:
        text = steps.answer_of(self._label) if text is None else text
        _require_text(text)
        return text

    def _let(self, op: str, next_step: Callable[[], Step]) -> None:
        """Let the worker make one call, and hold it again."""
        done = f"after {op} {self._label} (its call {len(self._orders) + 1})"
        self._orders.append((next_step, done))
        if len(self._orders) == 1:
            self._script.start(self._thread, self._work)
        self._script.run(self._thread, until=done)

    def _work(self) -> None:
        for next_step, done in self._orders:  # The list grows while the worker is held.
            self._call(self._thread, next_step())
            latch(done)


def _require_text(*arguments: object) -> None:
    for argument in arguments:
        if not isinstance(argument, str):
            raise TypeError(f"ids, questions and answers are strings, not {argument!r}")
