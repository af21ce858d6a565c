"""Explored scenarios: a few calls race, with preemption inside the session's methods."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from latchwork.evidence import Case

from .bridge import perform_here
from .recorder import Recorder
from .searching import Search
from .steps import Step
from .subject import Subject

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
        size = {"threads": len(self.racing)}
        return program.search.run(self.name, function, self.schedules, self.seed, size)


class _Program:
    """What the explorer runs again and again."""

    def __init__(self, race: Race, subject: Subject) -> None:
        self.race = race
        self.recorder = Recorder(subject)
        self._racers = [(f"racer-{number}", step) for number, step in enumerate(race.racing, 1)]
        self.search = Search(subject.role, self.recorder.trace)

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
        self.search.judge()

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
