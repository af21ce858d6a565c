"""`time.sleep` and the clocks, on virtual time."""

import sys
import time
from collections.abc import Callable

from latchwork.instrumentation.models import models_native
from latchwork.primitives.gates import seconds
from latchwork.scheduler.clock import SECOND
from latchwork.scheduler.step import NEVER, READ_CLOCK, WRITE_CLOCK, ZERO, Step
from latchwork.scheduler.strand import Strand, current

# These only work out how long is left to wait, or stamp a record, so their reads may commute.
_INTERNAL_READERS = {"threading", "queue", "concurrent.futures._base", "logging"}
_DRIFT = SECOND // 100


class Origin:
    """Where the clocks start: at the real time, so that older timestamps still make sense."""

    wall = 0
    monotonic = 0

    @classmethod
    def reset(cls) -> None:
        cls.wall = (time.time_ns() // SECOND + 1) * SECOND
        cls.monotonic = (time.monotonic_ns() // SECOND + 1) * SECOND


def read_clock(me: Strand) -> int:
    execution = me.execution
    clock = execution.clock
    clock.was_read = True
    step = Step("read the clock", WRITE_CLOCK, offer=me.loop.stalls if me.loop else list)
    execution.step(me, step)
    if clock.reading > clock.now + _DRIFT:
        clock.jump(clock.reading)
        execution.gap = "a loop reads the clock so often that the reads alone make time pass"
    reading = clock.read()
    if me.loop:
        me.loop.note_reading(step, reading)
    return reading


def _clock(wall: bool, in_seconds: bool) -> Callable[[], float]:
    def read() -> float:
        me = current()
        if sys._getframe(1).f_globals.get("__name__") in _INTERNAL_READERS:
            clock = me.execution.clock
            clock.was_read = True
            me.execution.sync(me, Step("read the clock", READ_CLOCK))
            elapsed = clock.peek() + 1  # a wait must not seem to have ended a rounding error early
        else:
            elapsed = read_clock(me)
        value = elapsed + (Origin.wall if wall else Origin.monotonic)
        return value / SECOND if in_seconds else value

    return read


for _name in ("time", "monotonic", "perf_counter"):
    models_native(f"time.{_name}")(_clock(_name == "time", True))
    models_native(f"time.{_name}_ns")(_clock(_name == "time", False))


@models_native("time.sleep")
def _sleep(length: float, /) -> None:
    if seconds(length) < 0:
        raise ValueError("sleep length must be non-negative")
    me = current()
    if length:
        me.execution.step(
            me, Step("sleep", (), NEVER, ZERO, me.execution.deadline_after(me, length))
        )
    else:
        me.execution.step(me, Step("yield"))
