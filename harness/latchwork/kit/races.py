"""Explored scenarios: a few calls race, with preemption inside the session's methods."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from latchwork import ReplayError, Violation, explore, replay, unobserved
from latchwork.evidence import Case, Trace
from latchwork.evidence.cases import failure_record, search_record
from latchwork.report.explanation import Explanation
from latchwork_audit import Finding

from .bridge import perform_here
from .recorder import Recorder
from .scripted import Played, RealHang
from .steps import Step
from .subject import Subject

_STALL = 0.5
_ARRIVAL = 0.006


@dataclass(frozen=True)
class Race:
    name: str
    before: Sequence[Step]
    racing: Sequence[Step]
    """One call for each of the threads or tasks racer-1, racer-2 and so on."""
    after: Sequence[Step]
    schedules: int
    seed: int
    kind = "explored"

    def run(self, subject: Subject) -> Case:
        program = _Program(self, subject)
        function = program.with_tasks if subject.is_async else program.with_threads
        result = explore(
            function,
            budget=None,
            schedules=self.schedules,
            seed=self.seed,
            stall=_STALL,
            check=False,
        )
        trace, failure = program.first_passed, None
        if result.failure:
            # A session with state that cannot be reset may not repeat itself; what it did stands.
            with suppress(ReplayError):
                replay(function, result.failure.token, check=False)
            violated = result.failure.kind == "violation"
            trace = program.last_violating if violated else program.recorder.trace()
            # A control's trace says it all, and the default run must not depend on the interpreter.
            if not (subject.control and violated):
                failure = failure_record(result.failure.explanation)
        elif not trace:
            why = f"no schedule ran to its end: {result.reason}"
            failure = failure_record(Explanation("deadlock", why))
            raise RealHang(Played(program.recorder.trace(), failure))
        bounds = {
            "threads": len(self.racing),
            "schedules": self.schedules,
            "stall": _STALL,
            "seed": self.seed,
        }
        return subject.case(
            self.name,
            kind=self.kind,
            verdict="fail" if result.failure else "pass",
            search=search_record(result.verdict, result.schedules, bounds, result.reason),
            events=trace,
            failure=failure,
        )


class _Program:
    """What the explorer runs again and again."""

    def __init__(self, race: Race, subject: Subject) -> None:
        self.race = race
        self.subject = subject
        self.recorder = Recorder(subject)
        self._racers = [(f"racer-{number}", step) for number, step in enumerate(race.racing, 1)]
        self.first_passed: Trace = []
        self.last_violating: Trace = []
        self._judged: dict[str, list[Finding]] = {}

    def with_threads(self) -> None:
        perform_here(self._run(self._race_threads))

    async def with_tasks(self) -> None:
        await self._run(self._race_tasks)

    async def _run(self, race: Callable[[], Awaitable[None]]) -> None:
        await self.recorder.start()
        for step in self.race.before:
            await self.recorder.call("main", step)
        await race()
        for step in self.race.after:
            await self.recorder.call("main", step)
        if violations := self._judge():
            raise Violation(violations[0].message)

    async def _race_threads(self) -> None:
        threads = [
            threading.Thread(target=self._racing_thread, args=racer, name=racer[0])
            for racer in self._racers
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def _racing_thread(self, name: str, step: Step) -> None:
        perform_here(self.recorder.call(name, step))

    async def _race_tasks(self) -> None:
        """Ready tasks keep their order, so each call arrives on a timer, as I/O would.

        A stall can only delay a timer. The later one is set, the sooner it is due, so that
        stalls reach every order of arrival.
        """
        tasks = [
            asyncio.create_task(self._racing_task(name, step, _ARRIVAL / number), name=name)
            for number, (name, step) in enumerate(self._racers, 1)
        ]
        await asyncio.gather(*tasks)

    async def _racing_task(self, name: str, step: Step, delay: float) -> None:
        await asyncio.sleep(delay)
        await self.recorder.call(name, step)

    @unobserved
    def _judge(self) -> list[Finding]:
        """Many schedules leave the same trace, which is judged once."""
        trace = self.recorder.trace()
        key = repr(trace)
        if key not in self._judged:
            self._judged[key] = self.subject.violations(trace)
        if self._judged[key]:
            self.last_violating = trace
        elif not self.first_passed:
            self.first_passed = trace
        return self._judged[key]
