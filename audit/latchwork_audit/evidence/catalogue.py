"""The auditor's own copy of the built-in scenarios, since a forger can edit the plan."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

from .client import REACTIONS
from .schema import Event

_SCRIPTED = {
    "nine": """
        normal: begin A, preview A, complete A
        cancel-then-late-complete: begin A, preview A, cancel, complete A
        clear-then-late-complete: begin A, preview A, clear, complete A
        supersede-old-first: begin A, preview A, begin B, preview B, complete A, complete B
        supersede-new-first: begin A, preview A, begin B, preview B, complete B, complete A
        late-preview: begin A, begin B, preview B, preview A, complete A, complete B
        double-complete: begin A, preview A, complete A, complete A
        truncation: begin A, preview A, fail A
        late-error: begin A, begin B, preview B, fail A, complete B
    """,
    "more": """
        cancel-begin-late-preview: begin A, cancel, begin B, preview B, preview A, complete B
        cancel-begin-late-complete: begin A, cancel, begin B, preview B, complete A, complete B
        cancel-begin-late-error: begin A, cancel, begin B, preview B, fail A, complete B
        preview-after-cancel: begin A, preview A, cancel, preview A text=late-A
        preview-after-clear: begin A, preview A, clear, preview A text=late-A
        preview-after-complete: begin A, preview A, complete A, preview A text=late-A
        preview-after-error: begin A, preview A, fail A, preview A text=late-A
        error-after-complete: begin A, complete A, fail A, begin B, preview B, fail A, complete B
        complete-after-error: begin A, preview A, fail A, complete A
        new-fails-old-succeeds: begin A, begin B, fail B, complete A
        three-overlapping: begin A, begin B, begin C, preview C, preview A, complete B, fail A,
            complete C
        clear-empties-history: begin A, complete A, begin B, preview B, clear, begin C, complete C
        retry-with-same-id: begin A, cancel, begin B id=A, preview B, preview A, complete A,
            complete B
        reused-id: begin A, cancel, turns 8, begin B id=A, preview B, preview A, complete A,
            fail A, complete B
    """,
    "contract": """
        contract-duplicate-id: begin A, begin B id=A question=question-A, begin C id=A,
            complete A, clear, begin D id=A, turns 7, begin E id=A
        contract-foreign-ticket: begin A, preview A, preview X, complete X, fail X, complete A
        contract-cancelled-ticket: begin A, cancel, preview A, complete A, fail A
        contract-ten-requests: turns 10
        contract-history-limit: turns 9, begin A, fail A, begin B, complete B
        contract-id-reuse: begin A, cancel, turns 8, begin B id=A question=question-A,
            preview A, complete A, fail A, complete B
        contract-empty-id: begin A, preview A, begin B id=, complete A
    """,
    "policies": """
        policy-context-after-commit: begin A, complete A, begin B, context B, complete B
        policy-context-overlapping: begin A, context A, begin B, complete A, context B, complete B
        policy-late-arrival: begin A, begin B, complete B, complete A, fail B, begin C,
            context C, complete C
        policy-new-fails: begin A, begin B, fail B, context A, complete A
    """,
}
_PATTERNS = {
    ("stop-send-late-finally", "abort-handle"): (
        "send A, stop, send B, answer A, stop, answer B, send C, answer C"
    ),
    ("clear-during-set-up", "set-up"): (
        "send A, clear, set-up A, answer A, send B, set-up B, answer B"
    ),
    ("switch-then-late-answer", "conversations"): (
        "send A, switch to=second, send B, answer A, answer B"
    ),
    ("stop-during-tool-call", "tool-pairs"): (
        "send A, tool-call A, stop, tool-result A, send B, tool-call B, tool-result B"
    ),
    ("interrupt-then-refill", "playback"): (
        "send A, piece A, interrupt, piece A text=late-A, send B, piece B, play"
    ),
}
_CLIENT = {
    "client-timeout-last-chunk": ["start A"],
    "client-cancel-retry": ["start A", "cancel A"],
    "client-cancel-completion": ["start A", "cancel A"],
    "client-two-calls": ["start A", "start B"],
    "client-two-failures": ["start A", "start B"],
}
_CLIENT_MODELS = {
    "async-client": {"name": "client", "attempts": 2, "after_cancel": 0},
    "client": {"name": "client", "attempts": 2, "after_cancel": 1},
}
_NAIVE_PASSES = ("normal", "truncation", "clear-empties-history")
_CALLBACKS = ("preview", "complete", "fail")
_RACERS = {
    **{word: f"{word} A" for word in _CALLBACKS},
    **{"cancel": "cancel", "clear": "clear", "begin": "begin B"},
}


class Step(NamedTuple):
    thread: str
    op: str
    request: str | None
    args: dict[str, str]

    def __str__(self) -> str:
        args = [f"{key}={value}" for key, value in self.args.items()]
        return " ".join([self.op, *filter(None, [self.request]), *args, "on", self.thread])


class Scenario(NamedTuple):
    group: str
    kind: str
    phases: list[list[Step]] | None
    """The steps of one phase may overlap. None if any calls will do."""
    control: str | None
    """The verdict that the control should get."""
    subjects: Mapping[str, Mapping[str, object]] | None = None
    """Its own subjects, each with its model. None if it is for any chat session."""


def _step(text: str, thread: str | None = None) -> Step:
    op, request, *changes = [*text.split(), ""]
    args = {
        "begin": {"id": request, "question": f"question-{request}"},
        "preview": {"text": f"answer-{request}"},
        "complete": {"answer": f"answer-{request}"},
    }.get(op, {})
    args.update(change.partition("=")[::2] for change in changes if change)
    own = "main" if op in ("begin", "cancel", "clear") else f"worker-{request}"
    return Step(thread or own, op, request or None, args)


def _phases(steps: str, thread: str | None = None) -> list[list[Step]]:
    def turns(match: re.Match[str]) -> str:
        return ", ".join(f"begin R{n}, complete R{n}" for n in range(1, int(match[1]) + 1))

    steps = re.sub(r"turns (\d+)", turns, steps)
    return [[_step(text, thread)] for text in steps.split(",") if text]


def _race(before: str, racers: Sequence[str], after: str) -> list[list[Step]]:
    race = [
        _step(f"{text} text=racer-{n}" if text.startswith("preview") else text, f"racer-{n}")
        for n, text in enumerate(racers, 1)
    ]
    return [*_phases(before, "main"), race, *_phases(after, "main")]


def _scenarios() -> Iterator[tuple[str, Scenario]]:
    for group, table in _SCRIPTED.items():
        for row in re.sub(r",\s+", ",", table.strip()).splitlines():
            name, steps = row.strip().split(": ")
            naive = "pass" if name in _NAIVE_PASSES else "fail"
            expect = naive if group in ("nine", "more") else None
            yield name, Scenario(group, "scripted", _phases(steps), expect)
    wait = _race("begin A, begin B", ["complete A", "context B"], "complete B")
    yield "policy-wait", Scenario("policies", "explored", wait, None)
    yield "generated", Scenario("generated", "generated", None, "fail")
    words = list(_RACERS)
    pairs = [(first, second) for n, first in enumerate(_CALLBACKS) for second in words[n:]]
    triples = [three for three in combinations(words, 3) if three[0] in _CALLBACKS]
    for race in [*pairs, *triples]:
        after = "complete B" if "begin" in race else ""
        phases = _race("begin A, preview A", [_RACERS[word] for word in race], after)
        harmless = {*race} == {"preview"} or {*race} <= {"fail", "cancel", "clear"}
        group = "pairs" if len(race) == 2 else "triples"
        naive = "pass" if harmless else "fail"
        yield "-".join(["race", *race]), Scenario(group, "explored", phases, naive)
    for old, new in product(_CALLBACKS, repeat=2):
        before = "begin A, preview A, begin B, preview B"
        phases = _race(before, [f"{old} A", f"{new} B"], "complete B")
        yield f"stale-{old}-{new}", Scenario("stale-pairs", "explored", phases, "fail")


def _pattern_step(text: str) -> Step:
    op, *words = text.split()
    args = dict(word.partition("=")[::2] for word in words if "=" in word)
    if len(args) == len(words):
        return Step("user", op, None, args)
    usual = {} if op == "send" else {"text": f"{op}-{words[0]}"}
    return Step(f"task-{words[0]}", op, words[0], usual | args)


def _client_step(text: str) -> Step:
    op, request = text.split()
    return Step("canceller" if op == "cancel" else f"caller-{request}", op, request, {})


def _scenarios_with_own_subjects() -> Iterator[tuple[str, Scenario]]:
    for (name, model), steps in _PATTERNS.items():
        phases = [[_pattern_step(text)] for text in steps.split(",")]
        subjects = {subject: {"name": model} for subject in ("unguarded", "guarded")}
        yield name, Scenario("patterns", "scripted", phases, "fail", subjects)
    for name, racers in _CLIENT.items():
        phases = [list(map(_client_step, racers)), [Step("main", "end", None, {})]]
        yield name, Scenario("client", "explored", phases, None, _CLIENT_MODELS)


SCENARIOS = dict([*_scenarios(), *_scenarios_with_own_subjects()])


def departure(scenario: Scenario, trace: Sequence[Event], may_end_early: bool) -> str:
    """Where a trace leaves its scenario, or the empty string."""
    unscripted = REACTIONS if scenario.group == "client" else ["snapshot"]
    events = [event for event in trace if event.op not in unscripted]
    refused = {e.request for e in events if e.op == "begin" and e.result != "STARTED"}
    free_at: float = 0
    for phase in scenario.phases or []:
        steps = [step for step in phase if step.op == "begin" or step.request not in refused]
        now, events = events[: len(steps)], events[len(steps) :]
        for event in now:
            step = Step(event.thread, event.op, event.request, event.args)
            if step not in steps:
                return f"event {event.n} is {step}, not {' or '.join(map(str, steps))}"
            if event.call < free_at:
                return f"event {event.n} overlaps the one before it"
            steps.remove(step)
        if steps:
            return "" if may_end_early else f"it lacks {steps[0]}"
        free_at = max([free_at, *(event.ended for event in now)])
    return f"event {events[0].n} is one too many" if events else ""
