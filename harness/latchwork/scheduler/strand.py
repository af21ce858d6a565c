"""A strand is a thread under the scheduler's control."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Hashable
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeVar

from latchwork.memory import memos
from latchwork.scheduler.step import FOREVER, Access, Gate, Site, Step

if TYPE_CHECKING:
    from _thread import LockType

    from latchwork.instrumentation.reach import Reach
    from latchwork.scheduler.carriers import Carrier
    from latchwork.scheduler.execution import Execution
    from latchwork.scheduler.spinning import Probe

P = ParamSpec("P")
T = TypeVar("T")

MAIN_KEY = 1 << 20
FIRST_PROBE = 1
SLICE = 1000  # loop iterations after which a thread lets the others have a turn


class Abort(BaseException):
    """Unwinds the threads of an execution that is over."""


class CCall(NamedTuple):
    """A call into C that goes on touching its operands between its callbacks."""

    site: Site
    accesses: list[Access]
    reach: Reach | None  # into what the callbacks return or yield


class _Here(threading.local):
    # None on threads outside the run, and while a controlled thread runs unobserved.
    strand: Strand | None = None


here = _Here()


def current() -> Strand:
    """The calling strand, for code that is only ever reached from one."""
    return here.strand  # type: ignore[return-value]


def call_unobserved(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    strand, here.strand = here.strand, None
    try:
        return function(*args, **kwargs)
    finally:
        here.strand = strand


def unobserved(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function one step of the model: not searched, not slowed, and never undone."""

    def run_unobserved(*args: P.args, **kwargs: P.kwargs) -> T:
        if (me := here.strand) is not None:
            me.age_objects()  # it may hand them to another thread with no write on record
            me.keeps_carrier = True
        return call_unobserved(function, *args, **kwargs)

    return call_unobserved(functools.update_wrapper, run_unobserved, function)


class Strand:
    # Past thirty attributes, an instance without slots is slow to make and to read.
    __slots__ = (
        "begun", "c_calls", "call_accesses", "call_begins", "carrier", "children", "constructing",
        "context", "daemon", "drop", "ended", "execution", "futile_until", "granted", "heap",
        "held", "job", "keeps_carrier", "key", "last_aged", "last_name", "last_step", "latch",
        "locals_used", "loop", "name", "names", "number", "open_calls", "parked", "pass_start",
        "pending", "probe", "probe_interval", "recording", "segment", "slice_left", "spawn_step",
        "streak", "streak_start", "task", "thread", "until_probe", "waiting_since",
        "waits_for_time", "watches",
    )  # fmt: skip

    # Set when it first runs, so that one which begins after another has ended needs no hand-over.
    carrier: Carrier
    latch: LockType

    def __init__(
        self, execution: Execution, parent: Strand | None, name: str, job: Callable[..., None]
    ) -> None:
        self.execution = execution
        self.heap = execution.heap
        self.names = execution.heap.names
        self.job: Callable[[Strand], None] | None = job  # until a carrier has it
        self.name = name
        self.number = len(execution.strands)
        # Unlike the number, the key is the same in every schedule.
        self.key = key = MAIN_KEY if parent is None else parent.next_child_key()
        self.last_name = key  # objects born here are named by counting up from the key
        self.children = 0
        self.ended = Gate(key)
        self.thread: Any = None
        self.daemon = False
        self.begun = False
        self.keeps_carrier = False  # C code or unobserved code may have seen its OS thread
        self.held = False  # by a script
        self.pending = Step("begin")
        self.last_step = self.spawn_step = len(execution.steps) - 1
        self.segment: set[tuple[int, Hashable, bool, Site]] = set()
        # Accesses matter only once a second thread exists.
        strategy = execution.strategy
        self.recording = (
            execution.threaded and strategy.needs_accesses
        ) or strategy.records_everything
        # Objects with later names are young: see `age_objects`.
        self.last_aged = FOREVER if strategy.records_everything else key
        self.constructing: type | None = None
        self.drop: tuple[int, Site | None] = -1, None  # see `deaths.may_drop`
        self.context: object = None  # that the program has entered
        self.granted: Gate | None = None  # a lock taken for it, ahead of its own call
        self.locals_used: dict[int, Any] = {}
        self.call_accesses: tuple[Access, ...] = ()  # see primitives/boundaries.py
        self.call_begins: Callable[[], object] | None = None
        self.open_calls = 0
        self.waiting_since = 0
        self.c_calls: dict[tuple[int, int], CCall] = {}  # by code and line
        self.watches: list[Any] = []
        self.loop: Any = None  # the event loop that it is running
        self.task: Any = None

        self.slice_left = SLICE
        self.until_probe = self.probe_interval = FIRST_PROBE
        self.probe: Probe | None = None
        self.streak = 0  # loop passes in a row that changed nothing
        self.streak_start = self.pass_start = 0
        self.waits_for_time = False
        self.parked = False
        self.futile_until = -1  # the horizon when it made a pass that could have been left out

    def next_child_key(self) -> int:
        self.children += 1
        return (self.key * 6364136223846793005 + self.children * 1442695040888963407) >> 5 & (
            (1 << 59) - 1
        )

    def age_objects(self) -> None:
        """From here on, record the accesses to all that it has made so far.

        Those to a young object, one made since its last step, need no record. Another thread can
        get at the object only through a write to an older one. If that write races, it becomes a
        step. If not, the other thread comes after this one's next step, and so after them all.
        """
        if self.last_aged < self.last_name:
            self.last_aged = self.last_name
        memos.forget()

    def resume_c_calls(self) -> None:
        """After a step: the calls that are still under way make their accesses again."""
        begun, self.c_calls = self.c_calls, {}
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            place = id(frame.f_code), frame.f_lineno
            if place in begun:
                site, accesses, _ = self.c_calls[place] = begun[place]
                if not site.hot:
                    self.segment.update([(*access, site) for access in accesses])
            frame = frame.f_back

    @property
    def finished(self) -> bool:
        return bool(self.ended.value)
