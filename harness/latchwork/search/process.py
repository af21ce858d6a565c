"""The process-wide settings that executions need, each with its way back."""

import gc
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from latchwork.errors import NestedRunError
from latchwork.instrumentation import discovery, footprint, guard, rewriter
from latchwork.memory import identity
from latchwork.memory.sharing import SHARING
from latchwork.primitives.timing import Origin
from latchwork.scheduler import frames
from latchwork.scheduler.carriers import on_one_cpu
from latchwork.scheduler.strand import Abort, here

_LEFTOVERS = [
    ("ignore", re.compile("coroutine .* was never awaited"), RuntimeWarning, None, 0),
    ("ignore", re.compile("unclosed "), ResourceWarning, None, 0),
]
_one_at_a_time = threading.Lock()


def take_over(on_ctrl_c: Callable[[], None]) -> ExitStack:
    """Closing the result leaves the process as it was."""
    if here.strand is not None:
        raise NestedRunError("a search or script cannot be started inside another")
    if sys.version_info[:2] > rewriter.NEWEST_PYTHON:
        raise RuntimeError("this release of Latchwork does not know this Python's bytecode")
    with ExitStack() as cleanup:
        cleanup.enter_context(_one_at_a_time)
        cleanup.enter_context(on_one_cpu())
        if gc.isenabled():  # a collection would run finalisers at a moment of its own choosing
            gc.disable()
            cleanup.callback(gc.enable)
        cleanup.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = _quieter(sys.unraisablehook)
        for undo in (SHARING.forget, discovery.restore, identity.restore):
            cleanup.callback(undo)
        cleanup.callback(guard.start())
        footprint.CONSOLE[:] = sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__
        Origin.reset()
        discovery.prepare_unseen()
        # An interrupt in the middle of a hand-over or an undo would leave the process altered.
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, lambda *_: on_ctrl_c())
            cleanup.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        return cleanup.pop_all()


@contextmanager
def leftovers_silenced() -> Iterator[None]:
    """An execution that is cut short leaves coroutines unawaited and files open."""
    filters: Any = warnings.filters
    filters[:0] = _LEFTOVERS
    try:
        yield
    finally:
        filters[:] = [entry for entry in filters if entry not in _LEFTOVERS]


def _quieter(report: Callable[[Any], object]) -> Callable[[Any], None]:
    """Finalisers that run while an execution is torn down fail for no fault of their own."""
    reported = set()

    def hook(unraisable: Any) -> None:
        me, here.strand = here.strand, None
        try:
            if unraisable.exc_type is not Abort and not (me is not None and me.execution.over):
                place = frames.of_exception(unraisable.exc_value or BaseException())[-1:]
                once = unraisable.exc_type, *((frame.filename, frame.lineno) for frame in place)
                if me is None or once not in reported:  # not again in every execution
                    reported.add(once)
                    report(unraisable)
        finally:
            here.strand = me

    return hook
