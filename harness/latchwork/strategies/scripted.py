"""The strategy behind a script: it holds named threads and tasks at latches."""

from __future__ import annotations

from types import CodeType
from typing import TYPE_CHECKING, Any

from latchwork.scheduler.step import YIELD, Gate, Step
from latchwork.strategies.base import Strategy

if TYPE_CHECKING:
    from latchwork.scheduler.execution import Execution
    from latchwork.scheduler.strand import Strand
    from latchwork.scripts.latches import Latch


class Party:
    """A thread or task that the script has named. It need not exist yet."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.held = False
        self.ended = False
        self.is_started_by_script = False  # then nobody else can see its exception
        self.strand: Strand | None = None  # its own, or that of its loop
        self.task: Any = None
        self.withheld: object = None
        self.latch: Latch | None = None
        self.passes = 0


class Scripted(Strategy):
    follows_functions = True
    needs_accesses = False

    def __init__(self) -> None:
        self.parties: dict[str, Party] = {}
        self.awaited: Party | None = None
        self.turn = Gate(0)  # non-zero when the script may go on
        self._tasks: dict[str, tuple[Strand, Any]] = {}

    def party(self, execution: Execution, name: str) -> Party:
        party = self.parties.get(name) or self.parties.setdefault(name, Party(name))
        if party.strand is None and name in self._tasks:
            party.strand, party.task = self._tasks[name]
            party.ended = party.task.done()
        self.bind_threads(execution)
        return party

    def bind_threads(self, execution: Execution) -> None:
        for party in self.parties.values():
            if party.strand is None:
                for strand in execution.strands[1:]:
                    # "Thread-1" also names "Thread-1 (work)".
                    if party.name in (strand.name, strand.name.partition(" (")[0]):
                        party.strand, party.ended = strand, strand.finished
                        strand.held = party.held
                        break

    def names(self, execution: Execution) -> list[str]:
        return [*(strand.name for strand in execution.strands[1:]), *self._tasks]

    def release(self, party: Party) -> None:
        party.held = False
        if party.strand is not None and party.withheld is None:
            party.strand.held = False
        elif party.withheld is not None:
            handle, party.withheld = party.withheld, None
            party.task.get_loop().resume(handle)

    def choose(self, execution: Execution, me: Strand, usual: Strand) -> Strand:
        director = execution.strands[0]
        if self.turn.value and director.pending.gate is self.turn:
            return director
        wanted = self.awaited.strand if self.awaited else None
        if wanted is None or wanted.held or wanted.parked or wanted.finished:
            return usual
        step = wanted.pending
        is_ready = step.gate.value not in step.closed or step.deadline <= execution.clock.now
        lets_others_run = wanted is me and (me.streak or step.action == YIELD)
        return wanted if is_ready and not lets_others_run else usual

    def thread_started(self, execution: Execution) -> None:
        self.bind_threads(execution)

    def thread_ended(self, me: Strand) -> None:
        for party in self.parties.values():
            if party.strand is me and not me.execution.over:
                party.ended = True
                self._report(party)

    def withholds(self, me: Strand, task: Any, handle: object) -> bool:
        name = task.get_name()
        is_new = self._tasks.get(name, (None, None))[1] is not task
        self._tasks[name] = me, task
        party = self.parties.get(name)
        if party is None:
            return False
        party.strand, party.task = me, task
        code = getattr(task.get_coro(), "cr_code", None)
        if is_new and code is not None and self._reaches(party, "before", code):
            party.held = True
        if party.held:
            party.withheld = handle
            self._give_way(me, party)
            return True
        return False

    def task_paused(self, me: Strand, task: Any) -> None:
        party = self.parties.get(task.get_name())
        if party is not None and party.task is task and task.done():
            if task._log_traceback and party.is_started_by_script:
                me.task = task
                me.execution.fail(me, task.exception())
            code = getattr(task.get_coro(), "cr_code", None)
            party.held = code is not None and self._reaches(party, "after", code)
            party.ended = True
            self._give_way(me, party)

    def passes(self, me: Strand, edge: str, place: CodeType | str, can_suspend: bool) -> bool:
        for party in list(self.parties.values()):
            is_here = party.strand is me and party.task in (None, me.task)
            if is_here and self._reaches(party, edge, place):
                party.held = True
                if can_suspend and party.task is not None:
                    return True
                me.held = True
                self._report(party)
                me.execution.step(me, Step("wait at a latch"))
        return False

    def _reaches(self, party: Party, edge: str, place: CodeType | str) -> bool:
        if party.latch is None or not party.latch.is_at(edge, place):
            return False
        party.passes += 1
        if party.passes < party.latch.nth:
            return False
        party.latch = None
        return True

    def _report(self, party: Party) -> None:
        if party is self.awaited:
            self.turn.value = 1

    def _give_way(self, me: Strand, party: Party) -> None:
        """Let the script act now, between two of the loop's callbacks."""
        if party is self.awaited:
            self._report(party)
            me.execution.step(me, Step("wait at a latch"))
