"""`time.sleep` and the clocks, on virtual time."""

import datetime
import sys
import time
from collections.abc import Callable
from typing import Any

from latchwork.instrumentation.calls import invoke
from latchwork.instrumentation.models import models_method, models_native
from latchwork.memory.sharing import SHARING
from latchwork.primitives.gates import seconds
from latchwork.scheduler import frames
from latchwork.scheduler.clock import SECOND, TICK
from latchwork.scheduler.real_time import real
from latchwork.scheduler.step import LOOK, NEVER, READ_CLOCK, WRITE_CLOCK, YIELD, ZERO, Step
from latchwork.scheduler.strand import Strand, current

# These only work out how long is left to wait, or stamp a record, so their reads may commute.
_INTERNAL_READERS = {"threading", "queue", "concurrent.futures._base", "logging"}
_TRAVELS = SHARING.named_site("time-machine")
_DRIFT = SECOND // 100


class Origin:
    """Where the clocks start: at the real time, so that older timestamps still make sense."""

    wall = 0
    monotonic = 0

    @classmethod
    def reset(cls) -> None:
        wall = (
            real.time_ns if _traveller() is None else sys.modules["_time_machine"].original_time_ns
        )
        cls.wall = (wall() // SECOND + 1) * SECOND
        cls.monotonic = (real.monotonic_ns() // SECOND + 1) * SECOND


def read_clock(me: Strand, action: str = LOOK) -> int:
    """`action` is SET_TIMER where the reading serves only to work out a deadline."""
    execution = me.execution
    clock = execution.clock
    clock.was_read = True
    step = Step(action, WRITE_CLOCK, offer=me.loop.timers.stalls if me.loop else list)
    execution.step(me, step)
    if clock.reading > clock.now + _DRIFT:
        clock.jump(clock.reading)
        execution.gap = "a loop reads the clock so often that the reads alone make time pass"
    reading = clock.read()
    clock.looks += action == LOOK
    if me.loop:
        me.loop.timers.note_reading(step, reading)
    return reading


def _elapsed() -> int:
    me, caller = current(), frames.outside_engine(sys._getframe())
    if caller is not None and caller.f_globals.get("__name__") in _INTERNAL_READERS:
        me.execution.clock.was_read = True
        me.execution.sync(me, Step("check a deadline", READ_CLOCK))
        # It gives up only once its deadline is past, which a wait of no length never makes it.
        found = frames.variables(caller) if caller.f_code.co_name == "as_completed" else {}
        return me.execution.clock.peek() + TICK * ("end_time" in found and found["timeout"] == 0)
    return read_clock(me)


@models_native("_time_machine.original_time_ns")
def _true_wall_ns() -> int:
    return Origin.wall + _elapsed()


@models_native("time.time_ns")
def _wall_ns() -> int:
    traveller = _traveller()
    return _true_wall_ns() if traveller is None else int(invoke(_TRAVELS, traveller.time_ns))


def _traveller() -> Any:
    """time-machine changes the C functions themselves, which the models do not call."""
    module = sys.modules.get("time_machine")
    stack = getattr(module, "traveller_stack", None) or getattr(module, "coordinates_stack", None)
    return stack[-1] if stack else None


@models_native("time.time")
def _wall() -> float:
    return _wall_ns() / SECOND


@models_native("time.monotonic_ns", "time.perf_counter_ns")
def _monotonic_ns() -> int:
    return Origin.monotonic + _elapsed()


@models_native("time.monotonic", "time.perf_counter")
def _monotonic() -> float:
    return _monotonic_ns() / SECOND


@models_native("time.clock_gettime_ns")
def _named_clock_ns(clock: int, /) -> int:
    if clock == time.CLOCK_REALTIME:
        return _wall_ns()
    return _monotonic_ns() if clock == time.CLOCK_MONOTONIC else real.clock_gettime_ns(clock)


@models_native("time.clock_gettime")
def _named_clock(clock: int, /) -> float:
    return _named_clock_ns(clock) / SECOND


def _defaulting_to_now(convert: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda when=None, /: convert(_wall() if when is None else when)


for _name in ("localtime", "gmtime", "ctime"):
    models_native(f"time.{_name}")(_defaulting_to_now(getattr(time, _name)))


@models_native("time.strftime")
def _format(pattern: str, when: Any = None, /) -> str:
    return str(real.strftime(pattern, real.localtime(_wall()) if when is None else when))


@models_method(datetime.datetime, "now")
def _now(cls: Any, tz: Any = None) -> Any:
    return cls.fromtimestamp(_wall(), tz)


@models_method(datetime.datetime, "today")
@models_method(datetime.date, "today")
def _today(cls: Any) -> Any:
    return cls.fromtimestamp(_wall())


@models_method(datetime.datetime, "utcnow")
def _utc_now(cls: Any) -> Any:
    return _now(cls, datetime.UTC).replace(tzinfo=None)


@models_native("time.sleep")
def _sleep(length: float, /) -> None:
    if seconds(length) < 0:
        raise ValueError("sleep length must be non-negative")
    me = current()
    if length:
        deadline = me.execution.deadline_after(me, length)
        me.execution.step(me, Step("sleep", (), NEVER, ZERO, deadline))
    else:
        me.execution.step(me, Step(YIELD))
