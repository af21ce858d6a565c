"""Turns a failed execution into a failure that is small, explained and can be replayed."""

import dataclasses
import inspect
import os
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from latchwork.memory.sharing import SHARING
from latchwork.report.as_script import find_script
from latchwork.report.explain import explain
from latchwork.report.narrator import Narrator
from latchwork.result import Failure
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.real_time import real
from latchwork.search.session import Session
from latchwork.search.shrinker import shrink, signature
from latchwork.search.token import Token, fingerprint
from latchwork.strategies.replay import Departure


class Witness:
    """Describes a failure while its objects still hold the state that caused it."""

    def __init__(self, then: Callable[[Execution], None] | None = None) -> None:
        self.failure: Failure | None = None
        self._then = then

    def __call__(self, execution: Execution) -> None:
        fault, strategy = execution.fault, execution.strategy
        self.failure = None
        if fault is not None:
            narrator = strategy if isinstance(strategy, Narrator) else None
            self.failure = Failure(explain(execution, narrator), "", fault.exception)
            if self._then is not None:
                self._then(execution)


def narrate(
    session: Session, schedule: Sequence[Departure], witness: Witness
) -> tuple[Execution, Narrator]:
    SHARING.watch_all()
    while True:
        execution = session.run(narrator := Narrator(schedule), witness)
        if not execution.redo:
            return execution, narrator


def with_token(failure: Failure, function: Any, token: Token) -> Failure:
    return dataclasses.replace(failure, token=str(token), replay=_replay_hint(function, token))


def report(session: Session, failed: Execution, first: Failure, seconds: float) -> Failure:
    session.deadline = real.monotonic() + seconds
    schedule, repeats = shrink(session, failed, lambda: real.monotonic() > session.deadline)
    session.deadline = real.monotonic() + seconds
    failure, execution, witness = first, failed, Witness()
    if repeats:
        narrated, narrator = narrate(session, schedule, witness)
        if witness.failure is not None:
            is_async = inspect.iscoroutinefunction(session.function)
            name = getattr(session.function, "__name__", "")
            name = name if name.isidentifier() else "function"
            script = find_script(session, narrator.events, signature(narrated), is_async, name)
            failure, execution = dataclasses.replace(witness.failure, script=script), narrated
    if execution is failed:
        changed = f" (see {session.lasting_change})" if session.lasting_change else ""
        failure.explanation.remarks.append(
            f"This did not happen again in this process: some state cannot be reset{changed}."
        )
    return with_token(failure, session.function, token_for(session, schedule, execution))


def token_for(session: Session, schedule: Sequence[Departure], execution: Execution) -> Token:
    return Token(
        tuple(schedule),
        session.seed,
        session.stall,
        session.reorder,
        session.exact_waits,
        fingerprint(execution),
    )


def _replay_hint(function: Any, token: Token) -> str:
    name = getattr(function, "__qualname__", "")
    file = getattr(function, "__globals__", {}).get("__file__")
    if not (name.isidentifier() and file and function.__globals__.get(name) is function):
        return f'latchwork.replay({name if name.isidentifier() else "function"}, "{token}")'
    relative = (
        os.path.relpath(file) if os.path.abspath(file).startswith(os.getcwd() + os.sep) else file
    )
    target = f"{relative}:{name}"
    return f"latchwork replay {shlex.quote(target)} {token}"
