"""Virtual time, in whole nanoseconds from the start of the execution."""

import enum
import math

SECOND = 1_000_000_000
GRAIN = 100  # every time is a multiple, so that rounding errors of floats decide no order
# Each read moves the clock on, as in reality. Otherwise rounding could make `elapsed >= delay`
# false, and `1 / elapsed` would be an error.
TICK = 1_000
# Lets a stall of the full allowance cover a wait of exactly that length, with its ticks.
TOLERANCE = 100 * TICK


class Timing(enum.IntEnum):
    """How much of time a search has to treat as shared state. It starts at the cheapest."""

    UNREAD = 0  # nobody looks at the clock, so short waits commute with everything
    READ = 1  # timers and clock reads conflict with each other
    TIGHT = 2  # the stall allowance can run out, so passing time conflicts with every step


def nanoseconds(seconds: float) -> int:
    return round((1e15 if seconds > 1e15 else seconds) * (SECOND // GRAIN)) * GRAIN


class Clock:
    __slots__ = (
        "allowance",
        "closest",
        "horizon",
        "looks",
        "now",
        "reading",
        "short_total",
        "was_read",
    )

    def __init__(self, stall: float) -> None:
        self.allowance = nanoseconds(stall) + TOLERANCE if stall else 0
        self.now = 0
        self.horizon = self.allowance  # how far stalls can still take the clock
        self.reading = 0
        self.was_read = False
        self.looks = 0  # reads whose value the program gets to see
        self.short_total = 0  # the sum of the waits that a stall could outlast
        self.closest = math.inf  # how near the horizon came to a longer wait

    def peek(self) -> int:
        return self.now if self.now > self.reading else self.reading

    def read(self) -> int:
        self.reading = self.peek() + TICK
        return self.reading

    def jump(self, deadline: int) -> None:
        """Pass time while nothing can run, which uses none of the allowance."""
        self.horizon += deadline - self.now
        self.now = deadline

    def note_timer(self, deadline: int) -> None:
        length = deadline - self.now
        if length > self.allowance:
            self.note_long_wait(deadline)
        elif length > 0:
            self.short_total += length

    def note_long_wait(self, deadline: int) -> None:
        self.closest = min(self.closest, deadline - self.horizon)

    def timing_needed(self) -> Timing:
        """The cheapest treatment under which reordering this execution changes no timeout.

        Reordering moves a deadline, and the horizon, by at most the sum of the short waits each.
        """
        if self.short_total > self.allowance or self.closest <= 2 * self.short_total:
            return Timing.TIGHT
        return Timing.READ if self.was_read and self.short_total else Timing.UNREAD
