"""Keeps loops fair, and tells a loop that waits from one that works.

A probe watches one pass through a `while` loop. If the pass leaves the frame and the heap as it
found them, the next will too, until another thread acts or time passes.
"""

import inspect
import itertools
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

from latchwork.memory import memos
from latchwork.memory.flags import Flag
from latchwork.memory.journal import Journal, same
from latchwork.scheduler import frames
from latchwork.scheduler.clock import SECOND, TICK
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.step import CLOCK, FOREVER, NEVER, SELECT, WHOLE, YIELD, Step
from latchwork.scheduler.strand import FIRST_PROBE, SLICE, Abort, Strand, here
from latchwork.scheduler.turns import spins_in_vain

PASSES_TO_LIVELOCK = 20
SPINS = "a thread spins until the clock reaches some time, which can take any number of passes"
SEEN_SPINNING = "threads spin in step with each other, and other turns could let one of them go on"
_CHANGES_A_GATE = ("release", "set an event", "clear an event", "put")


class Probe:
    def __init__(self, me: Strand, frame: FrameType, depth: int) -> None:
        self.frame = frame
        self.offset = frame.f_lasti
        self.depth = depth  # `for` loops at this stack depth or less enclose the watched loop
        self.locals = frames.variables(frame)
        self.journal = Journal()
        self.first_name = me.last_name  # what is born during the pass is not state
        self.first_step = len(me.execution.steps)
        self.looks = me.execution.clock.looks
        self.time = me.execution.clock.peek()
        self.horizon = me.execution.clock.horizon
        self.locks = _locks_held(me)
        self.children = me.children
        self.changed = False
        self.patience = 200  # passes of other loops before the watched one counts as left
        self.tasks_changed = False
        self.callbacks = me.loop and me.loop.callbacks_run
        self.tasks = me.loop and me.loop.task_states()


def _locks_held(me: Strand) -> dict[int, int]:
    return {name: gate.depth for name, gate in me.heap.gates.items() if gate.owner is me}


def for_loop_advanced(probe: Probe, frame: FrameType, depth: int, can_suspend: bool) -> None:
    if frame is probe.frame:
        probe.changed |= depth <= probe.depth
    else:
        probe.tasks_changed |= can_suspend


class LongCount(itertools.chain[int]):
    """A long range, handed out a slice at a time."""


# Loops over these were charged for when they began, so their passes need no hook unless probed.
COUNTED = frozenset({type(iter(range(0))), LongCount})
PROBING = Flag()


def counted(me: Strand, numbers: range) -> Iterable[int]:
    if numbers[SLICE:]:
        return LongCount.from_iterable(_slices(numbers))
    me.slice_left -= len(numbers)
    if me.slice_left <= 0:
        end_slice(me)
    return numbers


def _slices(numbers: range) -> Iterator[range]:
    while numbers:
        yield numbers[:SLICE]
        numbers = numbers[SLICE:]
        if here.strand is not None:
            end_slice(here.strand)


def end_slice(me: Strand) -> None:
    me.slice_left = SLICE
    if me.execution.over:
        me.slice_left = 1  # clean-up gets one slice; then no loop survives, whatever it catches
        raise Abort
    execution = me.execution
    execution.slices_left -= 1
    if execution.slices_left < 0 and execution.threaded:
        execution.slices_left += execution.strategy.more_slices(execution)
        if execution.slices_left < 0:
            execution.limit_steps(0)  # its races so far are worth having, even if it has no end
    last_aged = me.last_aged
    execution.step(me, Step(YIELD))
    me.last_aged = last_aged  # no order rests on a yield: see search/races.py


def check_loop(me: Strand, frame: FrameType, depth: int) -> None:
    """Called at the start of a pass, when a probe is due or open."""
    probe = me.probe
    if me.execution.over:
        return
    if probe is not None:
        if frame is not probe.frame or frame.f_lasti != probe.offset:
            probe.patience -= 1
            if not probe.patience or probe.changed:
                _give_up(me)
            return
        if _made_progress(me, probe):
            _give_up(me)
            return
        me.probe = None
        _wait(me, probe)
    PROBING.set()
    memos.forget()
    me.probe = Probe(me, frame, depth)


def release_probe(me: Strand, frame: FrameType | None = None, in_loop: bool = False) -> None:
    """A probe keeps its loop's variables alive, so it must go once `frame` is past that loop."""
    if me.probe is not None:
        watched, caller = me.probe.frame, frame
        while caller is not None and caller is not watched:
            caller = caller.f_back
        if caller is None or (frame is watched and not in_loop):
            _give_up(me)


def loops_left(me: Strand, frame: FrameType) -> None:
    """`frame` will come to no `while` loop again, so a probe on one would only slow it down."""
    if me.probe is not None and me.probe.frame is frame and not me.streak:
        _give_up(me)


def _give_up(me: Strand) -> None:
    # Uneven intervals keep an inner loop from always being the one that is probed.
    me.probe_interval = FIRST_PROBE if me.streak else min(me.probe_interval * 5 // 4 + 1, 997)
    me.until_probe = me.probe_interval
    me.probe = None
    me.streak, me.futile_until = 0, -1
    if not any(strand.probe for strand in me.execution.live):
        PROBING.clear()


def _made_progress(me: Strand, probe: Probe) -> bool:
    if probe.changed or me.children != probe.children or probe.journal.anything_changed():
        return True
    if me.loop is None and probe.frame.f_code.co_flags & inspect.CO_COROUTINE:
        return True  # whatever drives it may be getting somewhere between the passes
    before: dict[str, Any] = probe.locals
    after = frames.variables(probe.frame)
    clock = me.execution.clock
    if clock.looks != probe.looks:
        # A variable that only follows the clock is no progress.
        passed = (clock.peek() - probe.time) / SECOND * 1.01 + 1e-6
        for name, value in before.items():
            if type(value) is type(after.get(name)) is float and abs(after[name] - value) <= passed:
                after[name] = value
    if _locks_held(me) != probe.locks:
        return True
    if not same(tuple(before.items()), tuple(after.items())):
        return True
    if me.loop and me.loop.callbacks_run != probe.callbacks:
        return probe.tasks_changed or not same(probe.tasks, me.loop.task_states())
    return False


def _wait(me: Strand, probe: Probe) -> None:
    execution = me.execution
    clock = execution.clock
    if not me.streak:
        me.streak_start = probe.first_step
    me.streak += 1
    me.pass_start = probe.first_step
    slept = any(
        step.thread == me.key and step.before in step.closed
        for step in execution.steps[probe.first_step :]
    )
    alarm = FOREVER
    if me.loop and me.loop.callbacks_run != probe.callbacks:
        alarm = _next_timer(me, probe)
    if clock.looks != probe.looks:
        alarm = min(alarm, clock.peek() + min(me.streak, 50) * SECOND // 1000)
    me.waits_for_time = alarm != FOREVER

    if not all(_is_stuck(strand) for strand in execution.live):
        execution.stuck_passes = 0
    elif (passes := execution.stuck_passes + 1) < PASSES_TO_LIVELOCK:
        execution.stuck_passes = passes
    else:
        if any(not strand.daemon for strand in execution.live):
            if _see_each_other(execution):
                execution.stop(SEEN_SPINNING)
            else:
                execution.hang("livelock", me)
        execution.end(me, hand_back=True)
    me.futile_until = clock.horizon if _could_be_left_out(me, probe) else -1
    if not slept:
        if clock.looks != probe.looks:
            execution.gap = SPINS
        me.parked = True
        execution.step(me, Step("spin", deadline=alarm))


def _next_timer(me: Strand, probe: Probe) -> int:
    """How far time may pass while the tasks only spin."""
    execution = me.execution
    alarm: int = min([FOREVER, *me.loop.timers.deadlines(), *me.loop.timers.recurring()])
    steps = execution.steps[probe.first_step :]
    iterations = sum(step.thread == me.key and step.action == SELECT for step in steps)
    if iterations > 1 and execution.clock.peek() + TICK < alarm < FOREVER:
        return alarm - TICK  # from there, a stall can fire the timer in any of those iterations
    return alarm


def _could_be_left_out(me: Strand, probe: Probe) -> bool:
    """Whether the execution would be the same without the pass that has just changed nothing."""
    clock = me.execution.clock
    if me.loop is not None or clock.looks != probe.looks or clock.horizon != probe.horizon:
        return False  # it let time pass that no stall could have
    steps = me.execution.steps[probe.first_step :]
    own = [step for step in steps if step.thread == me.key]
    if not any(step.accesses or step.closed for step in own):
        return False  # it waits for nobody, so if it ends, it made progress that no probe sees
    written = {name for step in own for name, _, write in step.accesses if write and name != CLOCK}
    found = {step.gate: step.before for step in reversed(own) if step.gate.name in written}
    if any(gate.value != before for gate, before in found.items()):
        return False  # it released another's lock, or woke the waiters of an event
    # Another thread may have seen a change that the pass made and took back.
    return not any(
        name in written for step in steps if step.thread != me.key for name, _, _ in step.accesses
    )


def _see_each_other(execution: Execution) -> bool:
    """Whether a spinner looks at something that another changes and puts back in its passes."""
    spinners = filter(spins_in_vain, execution.live)
    steps = [
        step for s in spinners for step in execution.steps[s.pass_start :] if step.thread == s.key
    ]
    reads: set[tuple[int, object, object]] = set()
    writes: set[tuple[int, object, object]] = set()
    for step in steps:
        if step.gate is NEVER:
            for name, field, write, *_ in (*step.accesses, *step.segment):
                if name != CLOCK:
                    (writes if write else reads).add((step.thread, name, field))
        elif step.action in _CHANGES_A_GATE:
            writes.add((step.thread, step.gate.name, WHOLE))
        elif not step.closed:
            reads.add((step.thread, step.gate.name, WHOLE))
    return any(
        reader != writer and name == other and (field == changed or WHOLE in (field, changed))
        for reader, name, field in reads
        for writer, other, changed in writes
    )


def _is_stuck(strand: Strand) -> bool:
    step = strand.pending
    if strand.held or (step.gate.value in step.closed and step.deadline == FOREVER):
        return True
    return not strand.waits_for_time and spins_in_vain(strand)
