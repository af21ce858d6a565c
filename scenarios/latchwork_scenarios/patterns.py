"""The group `patterns`: the order that brings out each fault of apps.py."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from latchwork.evidence import Case
from latchwork.kit.plan import Planned
from latchwork.kit.stage import App, stage
from latchwork.kit.steps import Step
from latchwork.kit.subject import Role

from . import apps

CONTROL, SOUND = "unguarded", "guarded"


class Pattern(NamedTuple):
    name: str
    model: str
    faulty: Callable[[], App]
    sound: Callable[[], App]
    steps: Sequence[Step]

    def run(self, subject: str) -> Case:
        control = subject == CONTROL
        role = Role(subject, {"name": self.model}, control)
        return stage(self.name, self.steps, self.faulty if control else self.sound, role)


def send(request: str) -> Step:
    return Step("send", request, {})


def arrives(what: str, request: str, text: str | None = None) -> Step:
    return Step(what, request, {"text": text or f"{what}-{request}"})


def user(action: str, **args: str) -> Step:
    return Step(action, None, args)


PATTERNS = [
    Pattern(
        "stop-send-late-finally",
        "abort-handle",
        apps.AlwaysTidies,
        apps.TidiesItsOwn,
        [
            send("A"),
            user("stop"),
            send("B"),
            arrives("answer", "A"),
            user("stop"),
            arrives("answer", "B"),
            send("C"),
            arrives("answer", "C"),
        ],
    ),
    Pattern(
        "clear-during-set-up",
        "set-up",
        apps.TicketAfterSetUp,
        apps.TicketBeforeSetUp,
        [
            send("A"),
            user("clear"),
            arrives("set-up", "A"),
            arrives("answer", "A"),
            send("B"),
            arrives("set-up", "B"),
            arrives("answer", "B"),
        ],
    ),
    Pattern(
        "switch-then-late-answer",
        "conversations",
        apps.AnswersWhereShown,
        apps.AnswersWhereAsked,
        [
            send("A"),
            user("switch", to="second"),
            send("B"),
            arrives("answer", "A"),
            arrives("answer", "B"),
        ],
    ),
    Pattern(
        "stop-during-tool-call",
        "tool-pairs",
        apps.LeavesToolCallOpen,
        apps.ClosesToolCall,
        [
            send("A"),
            arrives("tool-call", "A"),
            user("stop"),
            arrives("tool-result", "A"),
            send("B"),
            arrives("tool-call", "B"),
            arrives("tool-result", "B"),
        ],
    ),
    Pattern(
        "interrupt-then-refill",
        "playback",
        apps.EmptiesQueue,
        apps.StopsProducer,
        [
            send("A"),
            arrives("piece", "A"),
            user("interrupt"),
            arrives("piece", "A", "late-A"),
            send("B"),
            arrives("piece", "B"),
            user("play"),
        ],
    ),
]


def plan_patterns() -> Iterator[Planned]:
    for subject in (CONTROL, SOUND):
        for pattern in PATTERNS:
            run = partial(pattern.run, subject)
            yield Planned(
                pattern.name, subject, run, "fail" if subject == CONTROL else "pass", "patterns"
            )
