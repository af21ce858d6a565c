"""Explored scenarios: a few calls race, with preemption inside the session's methods."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from latchwork import Violation, explore, replay, unobserved
from latchwork.evidence import Case, Trace
from latchwork.evidence.cases import failure_record, search_record
from latchwork_audit import Finding

from .recorder import Recorder
from .steps import Step
from .subject import Subject

_STALL = 0.5


@dataclass(frozen=True)
class Race:
    name: str
    before: Sequence[Step]
    racing: Sequence[Step]
    """One call for each of the threads racer-1, racer-2 and so on."""
    after: Sequence[Step]
    schedules: int
    seed: int

    def run(self, subject: Subject) -> Case:
        program = _Program(self, subject)
        result = explore(
            program.run,
            budget=None,
            schedules=self.schedules,
            seed=self.seed,
            stall=_STALL,
            check=False,
        )
        trace, failure = program.first_passed, None
        if result.failure:
            replay(program.run, result.failure.token, check=False)
            trace = program.recorder.trace()
            # A control's trace says it all, and the default run holds no line numbers.
            if not (subject.control and result.failure.kind == "violation"):
                failure = failure_record(result.failure.explanation)
        bounds = {
            "threads": len(self.racing),
            "schedules": self.schedules,
            "stall": _STALL,
            "seed": self.seed,
        }
        return subject.case(
            self.name,
            kind="explored",
            verdict="fail" if result.failure else "pass",
            search=search_record(result.verdict, result.schedules, bounds, result.reason),
            events=trace or program.recorder.trace(),
            failure=failure,
        )


class _Program:
    """What the explorer runs again and again."""

    def __init__(self, race: Race, subject: Subject) -> None:
        self.race = race
        self.subject = subject
        self.recorder = Recorder()
        self.first_passed: Trace = []
        self._judged: dict[str, list[Finding]] = {}

    def run(self) -> None:
        recorder = self.recorder
        with self.subject.sessions() as new_session:
            recorder.start(new_session)
            for step in self.race.before:
                recorder.call("main", step)
            racers = [
                threading.Thread(target=recorder.call, args=(name, step), name=name)
                for number, step in enumerate(self.race.racing, 1)
                for name in [f"racer-{number}"]
            ]
            for racer in racers:
                racer.start()
            for racer in racers:
                racer.join()
            for step in self.race.after:
                recorder.call("main", step)
        if violations := self._judge():
            raise Violation(violations[0].message)

    @unobserved
    def _judge(self) -> list[Finding]:
        """Many schedules leave the same trace, which is judged once."""
        trace = self.recorder.trace()
        key = repr(trace)
        if key not in self._judged:
            self._judged[key] = self.subject.violations(trace)
        if not (self._judged[key] or self.first_passed):
            self.first_passed = trace
        return self._judged[key]
