"""The exceptions that users raise and catch."""

from traceback import FrameSummary


class Violation(AssertionError):
    """Raise this when a history breaks its model; the failure's kind is then "violation"."""


class ReplayError(ValueError):
    """A token is malformed, or no longer fits the code."""


class WorkerError(ValueError):
    """A worker cannot be reached or used, for the reason in the message."""


class ScriptError(Exception):
    """A script cannot be followed.

    `stuck` tells a thread that is blocked or spinning from one that ended or never existed, and
    `timed_out` one that was given up on in real time.
    """

    def __init__(
        self,
        message: str,
        thread: str = "",
        latch: str | None = None,
        stuck: bool = False,
        stack: list[FrameSummary] | None = None,
        timed_out: bool = False,
    ) -> None:
        super().__init__(message)
        self.thread = thread
        self.latch = latch
        self.stuck = stuck
        self.timed_out = timed_out
        self.stack = stack or []


class NestedRunError(RuntimeError):
    """A search or script was started by code that is itself under test."""
