"""A step: what a thread does between two switch points, and what that can conflict with."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

# An access is (object's name, field, is a write). Objects born in the execution have positive
# names that are the same in every schedule; others have negative ones, which are not.
Access = tuple[int, Hashable, bool]
WHOLE = ...
FUTURES = "<futures>"  # of an event loop, any of which any callback may change
CLOCK, CLASSES, THREADS, WORLD, CALLS, RETURNS, DEATHS = range(1, 8)

FOREVER = 1 << 200
PICK = "pick"
YIELD = "yield"
START = "start a thread"
LOOK = "read the clock"
SET_TIMER = "set a timer"
IDLE = "wait for work"  # a pool worker that would not keep the interpreter alive
SELECT = "wait for events"  # an event loop between two iterations
WRITE_CLOCK: tuple[Access, ...] = ((CLOCK, WHOLE, True),)
READ_CLOCK: tuple[Access, ...] = ((CLOCK, WHOLE, False),)


class Site:
    """One instruction that touches memory. It becomes a switch point once it is seen to race."""

    __slots__ = ("coarse", "hot", "key")

    def __init__(self, key: int) -> None:
        self.key = key
        self.hot = False
        self.coarse = False  # its keyed accesses count as accesses to the whole container


class Gate:
    """The state of a primitive, as one number that threads can wait to see changed."""

    __slots__ = ("depth", "describe", "last_state", "name", "owner", "read", "value", "write")

    def __init__(self, name: int, value: int = 0) -> None:
        self.name = name
        self.value = value
        self.owner: Any = None
        self.depth = 0
        self.last_state = 0
        self.describe: Callable[[], int] | None = None  # gives the value of a free lock
        self.read: tuple[Access, ...] = ((name, "<gate>", False),)
        self.write: tuple[Access, ...] = ((name, "<gate>", True),)


NEVER = Gate(0)
ZERO = (0,)


class Step:
    """Waits while `gate.value in closed`, at most until `deadline`, then makes `accesses`."""

    __slots__ = (
        "accesses",
        "action",
        "barrier",
        "before",
        "choice",
        "closed",
        "deadline",
        "futile",
        "gate",
        "horizon",
        "meaning",
        "now",
        "number",
        "offer",
        "options",
        "segment",
        "site",
        "thread",
    )

    meaning: str  # of a PICK
    # Set when the step is taken.
    thread: int
    number: int
    futile: bool  # it comes after a pass of a loop that changed nothing
    before: int
    now: int
    horizon: int
    segment: set[tuple[int, Hashable, bool, Site]]  # the accesses up to the thread's next step

    def __init__(
        self,
        action: str,
        accesses: Sequence[Access] = (),
        gate: Gate = NEVER,
        closed: tuple[int, ...] = (),
        deadline: int = FOREVER,
        site: Site | None = None,
        offer: Callable[[], list[int]] | None = None,
    ) -> None:
        self.action = action
        self.accesses = accesses
        self.gate = gate
        self.closed = closed
        self.deadline = deadline
        self.site = site
        # The other ways to take the step, 0 being the plain one. Unless the action is PICK, each
        # is a time to which the thread is stalled first.
        self.offer = offer
        self.options: Sequence[int] = ()
        self.choice = 0
        self.barrier = False  # conflicts with every other step

    def variant(self, choice: int, barrier: bool, accesses: Sequence[Access]) -> "Step":
        """The same step as it would be taken in another schedule."""
        other = Step(self.action, accesses, self.gate, self.closed, self.deadline, self.site)
        other.thread = self.thread
        other.choice = choice
        other.barrier = barrier
        return other


def may_conflict(first: Step, second: Step) -> bool:
    """Whether steps of two threads may not commute. They can come from different executions."""
    if first.barrier or second.barrier:
        return True
    for name, field, write in first.accesses:
        for other_name, other_field, other_write in second.accesses:
            if (
                (write or other_write)
                and (name == other_name or (name < 0 and other_name < 0))
                and (field is WHOLE or other_field is WHOLE or field == other_field)
            ):
                return True
    return False
