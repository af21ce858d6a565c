"""Scripted scenarios for an async application, whose requests are tasks held at each `await`."""

from asyncio import CancelledError
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from latchwork import Script, ScriptError, async_latch, run_script
from latchwork.evidence import Case
from latchwork.evidence.cases import failure_record

from .events import EventLog
from .steps import SNAPSHOT, Step
from .subject import Role, Unusable

_HELD = "held"


class Backend:
    """All that one request can wait for: a set-up, an answer, a tool's result."""

    def __init__(self) -> None:
        self.sent: dict[str, str] = {}

    async def receive(self, what: str) -> str:
        """The text that the script sends next, which is empty once the script is over."""
        await async_latch(_HELD)
        return self.sent.pop(what, "")


class App(Protocol):
    """A step with no request names one more method: something that the user does."""

    async def send(self, request: str, backend: Backend) -> None: ...

    def snapshot(self) -> object: ...


def stage(scenario: str, steps: Sequence[Step], factory: Callable[[], App], role: Role) -> Case:
    log = EventLog()

    def direct(script: Script) -> None:
        log.reset()
        playing = _Stage(script, factory(), log)
        for number, step in enumerate(steps, 1):
            playing.perform(number, step)
        playing.is_over = True

    try:
        failure = run_script(direct, check=False, restore=True).failure
    except ScriptError as error:
        raise Unusable(str(error)) from None
    trace = log.trace()
    return role.case(
        scenario,
        kind="scripted",
        verdict="fail" if failure or role.violations(trace) else "pass",
        events=trace,
        failure=failure_record(failure.explanation) if failure else None,
    )


class _Stage:
    """An event is all that one task does between two waits."""

    def __init__(self, script: Script, app: App, log: EventLog) -> None:
        self._script = script
        self._app = app
        self._log = log
        self._backends: dict[str, Backend] = {}
        self.is_over = False

    def perform(self, number: int, step: Step) -> None:
        task = f"task-{step.request}" if step.request else "user"
        event = self._log.calling(task, step)
        if step.request is None:
            self._script.start(f"{task}-{number}", self._act, step)
            self._script.run(f"{task}-{number}")
        else:
            if step.op == "send":
                self._backends[step.request] = Backend()
                self._script.start(task, self._request, step.request)
            self._backends[step.request].sent = {step.op: step.args.get("text", "")}
            self._script.run(task, until=_HELD)
        self._log.returned(event)
        snapshot = self._log.calling(task, SNAPSHOT)
        state = self._app.snapshot()
        self._log.attach(self._log.returned(snapshot), state, event)

    async def _act(self, step: Step) -> None:
        getattr(self._app, step.op)(**step.args)

    async def _request(self, request: str) -> None:
        with suppress(CancelledError):
            await self._app.send(request, self._backends[request])
        while not self.is_over:  # What arrives after the request has ended goes nowhere.
            await async_latch(_HELD)
