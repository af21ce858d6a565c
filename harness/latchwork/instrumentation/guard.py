"""Catches code that is about to run unprepared, because C called it with no hook on the way."""

import gc
import os
import sys
import weakref
from collections.abc import Callable
from inspect import CO_GENERATOR
from types import CodeType, FrameType, FunctionType
from typing import Any

from latchwork.instrumentation import discovery
from latchwork.instrumentation.ready import READY, mark_ready, rewritten
from latchwork.memory.kinds import is_a
from latchwork.scheduler import frames
from latchwork.scheduler.strand import Strand, call_unobserved, here

_caught: set[CodeType] = set()  # in this search
_owners: dict[CodeType, list[weakref.ref[FunctionType]]] = {}  # saves scanning the heap again


def start() -> Callable[[], None]:
    """From Python 3.12, check every function that starts. Returns how to stop."""
    monitoring: Any = getattr(sys, "monitoring", None)
    _caught.clear()
    if monitoring is None:
        return lambda: None

    def on_start(code: CodeType, offset: int) -> object:
        if id(code) in READY or frames.is_engine(code.co_filename):
            return monitoring.DISABLE
        me = here.strand
        if me is not None:
            check_starting(me, sys._getframe(1))
        return None

    tool = next(tool for tool in (4, 3, 5, 2, 1, 0) if monitoring.get_tool(tool) is None)
    monitoring.use_tool_id(tool, "latchwork")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.set_events(tool, monitoring.events.PY_START)

    def stop() -> None:
        monitoring.set_events(tool, 0)
        monitoring.register_callback(tool, monitoring.events.PY_START, None)
        monitoring.free_tool_id(tool)

    return stop


def check_starting(me: Strand, frame: FrameType) -> None:
    """Prepare the frame's function, and have the execution run again."""
    code, execution = frame.f_code, me.execution
    if execution.over or _may_run(code, str(frame.f_globals.get("__name__"))):
        return
    first_argument = code.co_varnames[0] if code.co_argcount else ""
    if code.co_name in discovery.LOOK_UP_CLASSES and is_a(frame.f_locals.get(first_argument), type):
        mark_ready(code)
    elif code not in _caught:
        _caught.add(code)
        call_unobserved(_prepare_functions_with, code)
        execution.redo = me.heap.undoable
        if frame.f_globals.get("__name__") == "typing":
            _run_unobserved(me, frame)  # CPython can crash if its own calls of these raise
        elif execution.redo and not code.co_flags & CO_GENERATOR:  # an older one would be ruined
            execution.end(me)
    elif not execution.redo:  # unobserved code makes the function afresh each time
        _note_unobserved(me, code)


def _run_unobserved(me: Strand, frame: FrameType) -> None:
    profiler = sys.getprofile()

    def until_it_returns(current: FrameType, event: str, arg: object) -> None:
        if current is frame and event == "return":
            here.strand = me
            sys.setprofile(profiler)

    here.strand = None
    sys.setprofile(until_it_returns)


def check_resuming(me: Strand, code: CodeType) -> None:
    """A generator or coroutine keeps the code that it was made with."""
    module = "asyncio." + code.co_filename.rpartition(os.sep)[2].removesuffix(".py")
    if not _may_run(code, module if frames.is_stdlib(code.co_filename) else ""):
        _note_unobserved(me, code)


def _may_run(code: CodeType, module: str) -> bool:
    return discovery.needs_no_rewriting(code, module) or call_unobserved(rewritten, code) is code


def _note_unobserved(me: Strand, code: CodeType) -> None:
    place = f"{code.co_filename}:{code.co_firstlineno}"
    me.execution.gap = f"{code.co_qualname} ({place}) began before the run and was not observed"


def _prepare_functions_with(code: CodeType) -> None:
    owners = [f for known in _owners.get(code, ()) if (f := known()) and f.__code__ is code]
    if not owners:
        referrers = gc.get_referrers(code)
        owners = [f for f in referrers if type(f) is FunctionType and f.__code__ is code]
        _owners[code] = list(map(weakref.ref, owners))
    for function in [*owners, *_makers(code)]:
        discovery.prepare(function)


def _makers(code: CodeType) -> list[FunctionType]:
    """The functions that define this one inside themselves, perhaps while unobserved."""
    maker = code.co_qualname.rpartition(".<locals>")[0]
    return [
        found
        for found in (gc.get_objects() if maker else ())
        if type(found) is FunctionType
        and found.__code__.co_qualname == maker
        and found.__code__.co_filename == code.co_filename
    ]
