"""Lets a search cover every order in which recorded calls begin and return."""

from collections.abc import Callable
from typing import Literal

from latchwork.scheduler.step import CALLS, RETURNS, WHOLE, Step
from latchwork.scheduler.strand import here


def boundary(edge: Literal["call", "return"], begins: Callable[[], object] | None = None) -> None:
    """Call just before a recorded call, and just after it returns.

    Calls commute with calls and returns with returns; a call and a return never do. A call counts
    as beginning with its first step and as returning with its last: any looser placement only
    allows more. `begins` is called at that moment, or when the execution ends without one.
    """
    me = here.strand
    if me is None or me.execution.over:
        if begins is not None:
            begins()
        return
    if me.call_begins is not None:
        me.execution.step(me, Step("call"))  # the call has made no step of its own
    me.open_calls += 1 if edge == "call" else -1
    # Any step of a call may turn out to be its last.
    me.call_accesses = ((RETURNS, me.key, True), (CALLS, WHOLE, False)) if me.open_calls else ()
    if edge == "call":
        me.call_begins = begins or int
        me.execution.records_calls = True
        if begins is None:
            me.execution.step(me, Step("call"))
