"""Scripted scenarios: one forced schedule each."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

from latchwork import Script, ScriptError, run_script, unobserved
from latchwork.evidence import Case, Trace
from latchwork.evidence.cases import failure_record
from latchwork.report.explanation import Explanation, Line

from .bridge import loop_in_a_thread, no_loop
from .chat import Chat
from .recorder import Recorder
from .subject import Subject, Unusable


class Played(NamedTuple):
    trace: Trace
    failure: dict[str, Any] | None


class RealHang(BaseException):
    """The subject blocked or looped where the scheduler cannot tell, until real time ran out.

    Not an Exception, which Hypothesis would shrink at the cost of one more hang for each try.
    """

    def __init__(self, played: Played) -> None:
        self.played = played


@dataclass(frozen=True)
class ChatScenario:
    """Calls on a session, which are recorded and judged for each subject."""

    name: str
    function: Callable[[Chat], object]
    kind = "scripted"

    def run(self, subject: Subject) -> Case:
        trace, failure = play(self.function, subject)
        if subject.control:
            failure = None  # A control is judged by its trace alone, not by a scenario's asserts.
        if not (trace or failure):
            raise Unusable("the scenario makes no call on the session")
        verdict = "fail" if failure or subject.role.violations(trace) else "pass"
        return subject.role.case(
            self.name, kind=self.kind, verdict=verdict, events=trace, failure=failure
        )


@dataclass(frozen=True)
class ScriptScenario:
    """A script for any object and any threads, judged by its own assertions."""

    name: str
    function: Callable[[Script], object]

    def run(self, subject: str) -> Case:
        try:
            failure = run_script(self.function, check=False, restore=True).failure
        except ScriptError as error:
            raise Unusable(str(error)) from None
        return Case(
            scenario=self.name,
            subject=subject,
            kind="scripted",
            verdict="fail" if failure else "pass",
            failure=failure_record(failure.explanation) if failure else None,
        )


def scenario(function: Callable[[Any], object]) -> ChatScenario | ScriptScenario:
    """Mark a function as a scenario. Its one parameter is named `chat` or `script`."""
    name = function.__name__.replace("_", "-")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"the scenario {function.__name__} must be a plain function")
    match list(inspect.signature(function).parameters):
        case ["chat"]:
            return ChatScenario(name, function)
        case ["script"]:
            return ScriptScenario(name, function)
    raise TypeError(f"the scenario {function.__name__} must take one parameter: chat or script")


def scenarios_in(module: ModuleType) -> list[ChatScenario | ScriptScenario]:
    """A module's scenarios, in the order in which they are written."""
    found = (
        item for item in vars(module).values() if isinstance(item, ChatScenario | ScriptScenario)
    )
    return list(dict.fromkeys(found))


def play(function: Callable[[Chat], object], subject: Subject) -> Played:
    """Run a chat scenario on a new session. A mistake in the scenario itself raises `Unusable`."""
    recorder = Recorder(subject)
    performing = loop_in_a_thread if subject.is_async else no_loop
    mistakes: list[Exception] = []

    def direct(script: Script) -> None:
        with performing() as perform:
            perform(recorder.start())
            try:
                function(Chat(script, recorder, perform))
            except (AssertionError, ScriptError):
                raise
            except Exception as mistake:
                unobserved(mistakes.append)(mistake)

    try:
        failure = run_script(direct, check=False, restore=True).failure
    except ScriptError as error:
        if not (error.stuck and recorder.is_inside_session()):
            raise Unusable(str(error)) from None
        played = Played(recorder.trace(), _hang(error))
        if error.timed_out:
            raise RealHang(played) from None
        return played
    if mistakes:
        raise Unusable("the scenario raised an exception") from mistakes[0]
    return Played(recorder.trace(), failure_record(failure.explanation) if failure else None)


def _hang(error: ScriptError) -> dict[str, Any]:
    frames = [
        Line(error.thread, frame.filename, frame.lineno or 0, frame.line or "", f"in {frame.name}")
        for frame in error.stack
    ]
    return failure_record(Explanation("deadlock", str(error), where=frames))
