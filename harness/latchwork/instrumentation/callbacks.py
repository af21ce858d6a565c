"""Follows a call into C that may call back into Python.

C code goes on touching its operands after each callback, as `list.sort` does after its key
function, so each return from a callback repeats the call's accesses.
"""

import sys
from collections.abc import Sequence
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import FrameType

from latchwork.instrumentation import guard
from latchwork.instrumentation.ready import READY
from latchwork.memory.access import touch_all
from latchwork.scheduler import frames
from latchwork.scheduler.step import Access, Site
from latchwork.scheduler.strand import Strand, here

# Without sys.monitoring, this is also where an unprepared callback is caught.
GUARDS_DISCOVERY = not hasattr(sys, "monitoring")
_HOOKS = "latchwork.instrumentation.hooks"
_SUSPENDS = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR


def watch(me: Strand, site: Site, accesses: Sequence[Access]) -> None:
    if not me.watches:
        if sys.getprofile() is not None:
            return  # someone else's profiler
        sys.setprofile(_observe)
    me.watches.append((frames.outside_engine(sys._getframe()), site, accesses))


def _observe(frame: FrameType, event: str, arg: object) -> None:
    me = here.strand
    if me is None or not me.watches:
        return
    caller, site, accesses = me.watches[-1]
    if event == "call":
        code = frame.f_code
        if frame.f_back is caller and frame.f_globals.get("__package__") == _HOOKS:
            _stop_watching(me)  # the caller has gone on to its next instruction
        elif GUARDS_DISCOVERY and id(code) not in READY:
            guard.check_starting(me, frame)
    elif event == "return":
        if frame is caller:
            _stop_watching(me)
        elif accesses and not frame.f_code.co_flags & _SUSPENDS and _is_callback(frame, caller):
            touch_all(me, site, accesses)


def generator_returns(me: Strand, frame: FrameType) -> None:
    """By the time that a profiler hears of a yield, another thread could resume the live frame."""
    caller, site, accesses = me.watches[-1]
    if accesses and _is_callback(frame, caller):
        touch_all(me, site, accesses)


def _is_callback(frame: FrameType, caller: FrameType) -> bool:
    is_own = frames.is_engine(frame.f_code.co_filename)
    return not is_own and frames.outside_engine(frame.f_back) is caller


def _stop_watching(me: Strand) -> None:
    me.watches.pop()
    me.age_objects()  # what the callbacks made may now be in a shared container or generator
    if not me.watches:
        sys.setprofile(None)
