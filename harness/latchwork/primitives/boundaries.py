"""Lets a search cover every order in which recorded calls begin and return."""

from typing import Literal

from latchwork.scheduler.step import CALLS, RETURNS, WHOLE, Step
from latchwork.scheduler.strand import here


def boundary(edge: Literal["call", "return"]) -> None:
    """Call just before a recorded call begins, and just after it returns.

    Calls commute with calls and returns with returns; a call and a return never do.
    """
    me = here.strand
    if me is not None:
        own, other = (CALLS, RETURNS) if edge == "call" else (RETURNS, CALLS)
        me.execution.sync(me, Step(edge, ((own, me.key, True), (other, WHOLE, False))))
