"""Looks for a simpler schedule that fails in the same way."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from latchwork.scheduler import frames
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.step import YIELD
from latchwork.search.session import Session
from latchwork.strategies.replay import Departure, Replay, Transcription

MAX_ATTEMPTS = 400
# In all attempts together, with a slice of a long loop as 100. Unlike seconds, counts are stable.
MAX_STEPS = 300_000

Schedule = Sequence[Departure]


def signature(execution: Execution) -> object:
    """Two failures are the same when these are equal."""
    fault = execution.fault
    if fault is None or fault.exception is None:
        return fault and fault.kind
    raised_at = frames.of_exception(fault.exception)[-1:]
    return type(fault.exception).__qualname__, [(f.filename, f.lineno) for f in raised_at]


def _complexity(schedule: Schedule, execution: Execution) -> tuple[int, int]:
    switches = sum(a.thread != b.thread for a, b in itertools.pairwise(execution.steps))
    return len(schedule), switches


def _simpler(schedule: Schedule, threads: int) -> Iterator[Schedule]:
    yield from (schedule[: 1 << n] for n in range(len(schedule).bit_length() - 1))
    size = len(schedule)
    while size:
        for start in reversed(range(0, len(schedule), size)):
            yield [*schedule[:start], *schedule[start + size :]]
        size //= 2
    for index, (first, second) in enumerate(itertools.pairwise(schedule)):
        if first.is_switch and second.is_switch:  # go straight to the thread that comes next
            yield [*schedule[:index], first._replace(value=second.value), *schedule[index + 2 :]]
    for index, departure in enumerate(schedule):
        if departure.is_switch and threads <= 8:
            for other in set(range(threads)) - {departure.value, departure.thread}:
                yield [*schedule[:index], departure._replace(value=other), *schedule[index + 1 :]]


def shrink(
    session: Session, failed: Execution, out_of_time: Callable[[], bool]
) -> tuple[Schedule, bool]:
    """The simplest schedule found, and whether the failure happens again under it at all."""
    wanted = signature(failed)
    replay: Replay = Transcription(failed.steps)
    execution = session.run(replay)
    if signature(execution) != wanted:
        return replay.made, False
    best, least = replay.made, _complexity(replay.made, execution)
    tried, steps = {tuple(best)}, 0
    improved = True
    while improved:
        improved = False
        for candidate in _simpler(best, len(failed.strands)):
            if tuple(candidate) in tried:
                continue
            if len(tried) > MAX_ATTEMPTS or steps > MAX_STEPS or out_of_time():
                return best, True
            tried.add(tuple(candidate))
            execution = session.run(replay := Replay(candidate))
            steps += sum(100 if step.action == YIELD else 1 for step in execution.steps)
            complexity = _complexity(replay.made, execution)
            if complexity < least and signature(execution) == wanted:
                best, least, improved = replay.made, complexity, True
                break
    return best, True
