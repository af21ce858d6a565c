"""What a script is written with, and how one is run."""

import inspect
import threading
from collections.abc import Callable
from typing import Any

from latchwork.errors import ScriptError
from latchwork.instrumentation.calls import invoke
from latchwork.instrumentation.hooks.edges import EDGES_MATTER
from latchwork.memory.sharing import SHARING
from latchwork.primitives.interpreter import asyncio_part
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.real_time import real
from latchwork.scheduler.step import ZERO, Step
from latchwork.scheduler.strand import call_unobserved, current
from latchwork.scheduler.supervisor import PATIENCE
from latchwork.scripts.diagnosis import diagnose, unknown
from latchwork.scripts.latches import NAMED, Latch
from latchwork.search.session import Session
from latchwork.strategies.scripted import Party, Scripted

_SITE = SHARING.named_site("script")


class Script:
    """Passed to the function that directs a scenario. Only one thread runs at any time."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._strategy = Scripted()
        self._host: Any = None
        self._error: ScriptError | None = None
        self._until: Latch | None = None

    def start(self, name: str, function: Callable[..., object], *args: Any) -> None:
        """Make a thread, or for an `async def` a task, held before its first line."""
        party = self._party(name)
        if party.strand is not None or party.task is not None:
            self._fail(ScriptError(f"there is already a thread or task named {name!r}", name))
        party.held = party.is_started_by_script = True
        if call_unobserved(inspect.iscoroutinefunction, function):
            self._host = self._host or asyncio_part("runner").TaskHost()
            party.task = self._host.start(name, invoke(_SITE, function, *args))
        else:
            thread = invoke(_SITE, threading.Thread, name=name, target=function, args=args)
            invoke(_SITE, thread.start)

    def run(self, name: str, until: Latch | str | None = None) -> None:
        """Let a thread or task run to a latch, where it is then held, or else to its end."""
        party, strategy, me = self._party(name), self._strategy, current()
        self._until = latch = self._arm(party, until)
        strategy.awaited, strategy.turn.value = party, party.ended
        strategy.release(party)
        me.execution.step(me, Step("wait for the script", (), strategy.turn, ZERO))
        strategy.awaited = None
        if latch is not None and party.latch is not None:
            message = f"{name!r} ended without reaching the latch {str(latch)!r}"
            self._fail(ScriptError(message, name, str(latch)))
        self._allow_time()

    def hold(self, name: str, at: Latch | str | None = None) -> None:
        """Hold a thread or task when it comes to a latch, or else where it is. Does not wait."""
        party = self._party(name)
        if self._arm(party, at) is None:
            party.held = True
            if party.strand is not None and party.task is None:
                party.strand.held = True

    def release(self, name: str) -> None:
        """Let a thread or task run whenever the one that the script waits for cannot."""
        self._strategy.release(self._party(name))

    def _party(self, name: str) -> Party:
        me = current()
        if me is None or me.execution.strategy is not self._strategy or me.number:
            raise RuntimeError("a script's methods are for the function that directs it")
        self._allow_time()
        return self._strategy.party(me.execution, name)

    def _arm(self, party: Party, latch: Latch | str | None) -> Latch | None:
        if not isinstance(latch, Latch | str | None):
            raise TypeError(f"a latch is a string, before(...) or after(...), not {latch!r}")
        party.latch, party.passes = Latch(NAMED, latch) if isinstance(latch, str) else latch, 0
        if isinstance(latch, Latch):
            EDGES_MATTER.set()
        return party.latch

    def _allow_time(self) -> None:
        self._session.deadline = real.monotonic() + PATIENCE

    def _fail(self, error: ScriptError) -> None:
        """End the execution at once, so that no `except` in the script can make it a pass."""
        self._error = error
        current().execution.end(current())

    def _direct(self, director: Callable[["Script"], object]) -> None:
        self._allow_time()
        invoke(_SITE, director, self)
        for party in list(self._strategy.parties.values()):
            if party.strand is None and party.task is None:
                self._fail(
                    ScriptError(unknown(party, self._strategy, current().execution), party.name)
                )
            party.latch = None
            self._strategy.release(party)
        if self._host is not None:
            self._host.finish()
        self._allow_time()


def follow(
    session: Session,
    director: Callable[[Script], object],
    inspect: Callable[[Execution], None] | None = None,
) -> tuple[Execution, ScriptError | None]:
    function, deadline = session.function, session.deadline
    try:
        while True:
            script = Script(session)
            session.function = lambda: script._direct(director)  # noqa: B023
            session.blocked = None
            execution = session.run(script._strategy, inspect)
            if not execution.redo:
                return execution, script._error or diagnose(
                    session, execution, script._strategy, script._until
                )
    finally:
        session.function, session.deadline = function, deadline
