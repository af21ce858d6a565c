"""Who runs when the current thread cannot, and what happens when nobody can."""

from __future__ import annotations

from typing import TYPE_CHECKING

from latchwork.scheduler.clock import SECOND, Timing
from latchwork.scheduler.real_time import real
from latchwork.scheduler.step import FOREVER, IDLE, SELECT
from latchwork.scheduler.strand import Strand

if TYPE_CHECKING:
    from latchwork.scheduler.execution import Execution

MAX_STEPS_AFTER_EXIT = 2_000  # for daemon threads that never come to rest
MAX_TIME = 100 * 365 * 86_400 * SECOND
DAEMON_JUMPS = 100  # a cycle of locks is a deadlock if daemons have had this many turns to end it


def next_to_run(execution: Execution, me: Strand) -> Strand | None:
    """Round robin; when nothing can run, time passes or the execution ends."""
    while True:
        now, first, spinner = execution.clock.now, None, None
        for strand in execution.live:
            step = strand.pending
            if (step.gate.value not in step.closed or step.deadline <= now) and not strand.held:
                if strand.parked and step.deadline > now:
                    if spinner is None or strand.last_step < spinner.last_step:
                        spinner = strand
                elif strand.number > me.number:
                    return strand
                elif first is None:
                    first = strand
        if first is not None:
            return first
        if spinner is not None and not spins_in_vain(spinner):
            return spinner
        sleeper, deadline, may_exit, only_daemons_sleep = None, FOREVER + 1, True, True
        for strand in execution.live:
            step = strand.pending
            if step.deadline < deadline and not strand.held:
                sleeper, deadline = strand, step.deadline
            if not strand.daemon:
                may_exit = may_exit and step.action == IDLE
                only_daemons_sleep = only_daemons_sleep and step.deadline == FOREVER
        if may_exit:
            # The interpreter could exit now, unless a stall lets a daemon's timer fire first.
            execution.limit_steps(len(execution.steps) + MAX_STEPS_AFTER_EXIT)
            return sleeper if deadline <= execution.clock.horizon else None
        if deadline >= FOREVER:
            if spinner is not None:
                return spinner
            execution.hang("deadlock", me)
            return None
        if only_daemons_sleep:
            execution.daemon_jumps += 1
            if execution.daemon_jumps > DAEMON_JUMPS and any(
                map(_is_in_lock_cycle, execution.live)
            ):
                execution.hang("deadlock", me)
                return None
        if deadline > MAX_TIME:
            execution.stop("an execution reached the limit of virtual time")
            return None
        _jump(execution, deadline)


def _jump(execution: Execution, deadline: int) -> None:
    clock = execution.clock
    if execution.outside:
        real.sleep(min((deadline - clock.now) / SECOND, 0.01))
    is_long = deadline > clock.horizon
    execution.after_jump = is_long or execution.timing is Timing.TIGHT
    clock.jump(deadline)
    if is_long:
        deadlines = [s.pending.deadline for s in execution.live if s.pending.action != SELECT]
        deadlines += [time for loop in execution.loops for time in loop.timers.deadlines()]
        if deadline in deadlines:
            deadlines.remove(deadline)
        clock.note_long_wait(min(deadlines, default=FOREVER))


def spins_in_vain(strand: Strand) -> bool:
    """Whether its last pass through its loop began after the last change by anyone."""
    changed = max(s.streak_start if s.streak else s.last_step for s in strand.execution.strands)
    return strand.streak >= 2 and strand.pass_start > changed


def _is_in_lock_cycle(start: Strand) -> bool:
    strand = start
    for length in range(len(start.execution.live)):
        step = strand.pending
        if step.action != "acquire" or step.deadline != FOREVER or step.gate.owner is None:
            break
        strand = step.gate.owner
        if strand is start:
            return length > 0 and not start.daemon  # a condition's waiter waits for its own lock
    return False
