"""Judging a history as it streams by, keeping only the calls that are not yet settled."""

from collections.abc import Hashable
from math import inf
from typing import Any

from ..calls import Call
from ..checker import NOTHING_TAKEN, Limits, Outcome, Part, decide, witness_of
from ..model import Model, Undecided
from ..search import Cut, Search
from ..witness import Witness
from .shelf import Shelf

MAX_WITNESSES = 1000
SWEEP_LINES = 50_000
_BYTES_PER_CALL = 500
_MAX_STATES = 64
_LONG = 32


class Conversation(Part):
    __slots__ = ("open", "patience")

    def __init__(self, name: Any, state: Any) -> None:
        super().__init__(name, state)
        self.open = 0
        self.patience = 0
        """How many calls to hold before trying to settle them."""


class Monitor:
    """Takes calls and returns in time order. Times are line numbers."""

    def __init__(self, model: Model, limits: Limits) -> None:
        self.model = model
        self.limits = limits
        self.witnesses: list[Witness] = []
        self.reason = ""
        self.interval = SWEEP_LINES
        """How many lines should pass between sweeps."""
        self._active: dict[Hashable, Conversation] = {}
        self._idle: dict[Hashable, Conversation] = {}
        self._shelf = Shelf()
        self._given_up: set[Call] = set()

    def happened(self, name: Hashable, call: Call) -> None:
        """A call that returned before any other was called or returned."""
        part = self._active.get(name) or self._wake(name)
        if part.calls or not self._step(part, call):
            self.returned(self.called(name, call), call)

    def called(self, name: Hashable, call: Call) -> Conversation:
        part = self._active.get(name) or self._wake(name)
        if part.starts:
            part.calls.append(call)
            part.open += 1
        return part

    def returned(self, part: Conversation, call: Call) -> None:
        if not part.starts:
            return
        if call in self._given_up:
            self._close(part, f"the call on {call.place} stayed open too long for the memory limit")
            return
        part.open -= 1
        if len(part.calls) == 1 and self._step(part, call):
            part.calls.clear()
        elif not part.open and len(part.calls) >= part.patience:
            self._settle(part, inf)

    def _step(self, part: Conversation, call: Call) -> bool:
        """The search, where it has one step to take. False leaves the call to the full one."""
        starts = part.starts
        if len(starts) != 1:
            return False
        state = starts[0][0]
        try:
            after, expected = self.model.step(state, call)
        except Undecided:
            return False
        if expected == call.result:
            if after is not state:
                starts[0] = after, NOTHING_TAKEN
            part.recent = (part.recent[-1], call) if part.recent else (call,)
            return True
        return False

    def sweep(self, now: int) -> None:
        """Free memory: shelve the idle parts, and settle what is held behind open calls."""
        if self._shelf.taken * 50 > self.interval:
            self.interval *= 2  # they were not idle after all
        self._shelf.taken = 0
        for name, part in self._idle.items():
            if part.calls or not self._shelf.put(name, (part.starts, part.recent)):
                self._active[name] = part
        self._idle, self._active = self._active, {}
        room = self.limits.megabytes * 2**20 / _BYTES_PER_CALL
        parts = [part for part in self._idle.values() if len(part.calls) > _LONG]
        crowded = sum(len(part.calls) for part in parts) > room / 16
        for part in parts:
            waiting = [c for c in part.calls if c.end is None and c not in self._given_up]
            while crowded and waiting and waiting[0].start < now - SWEEP_LINES:
                self._given_up.add(waiting.pop(0))
                part.open -= 1
                part.patience = 0
            if len(part.calls) >= part.patience:
                self._settle(part, waiting[0].start - 1 if waiting else inf)
        parts.sort(key=lambda part: len(part.calls))
        held = sum(len(part.calls) for part in parts)
        while held > room:
            held -= len(parts[-1].calls)
            limit = f"the limit of {self.limits.megabytes:g} MB"
            self._close(parts.pop(), f"the calls that could not be settled reached {limit}")

    def finish(self) -> Outcome:
        self._shelf.close()
        parts = [part for part in (*self._idle.values(), *self._active.values()) if part.calls]
        return decide(self.model, parts, self.limits, self.witnesses, self.reason)

    def _wake(self, name: Hashable) -> Conversation:
        part = self._idle.pop(name, None)
        if part is None:
            part = Conversation(name, self.model.init())
            if shelved := self._shelf.take(name):
                part.starts, part.recent = shelved
        self._active[name] = part
        return part

    def _settle(self, part: Conversation, until: float) -> None:
        """Replace the calls that returned by `until` with every state that they can lead to.

        Where those are many, the calls are held, since at the end one order is enough.
        """
        search = Search(self.model, part.calls, part.starts, until)
        part.patience = 2 * len(part.calls)
        if not search.returns:
            return
        ends: list[Cut] = []
        pauses = 4 + len(part.calls) // 16
        try:
            for end in search.run():
                if end:
                    ends.append(end)
                else:
                    pauses -= 1
                if not pauses or len(ends) > _MAX_STATES:
                    return
        except Undecided as why:
            self._close(part, f"near {search.returns[-1].place}: {why}")
            return
        if not ends:
            if len(self.witnesses) < MAX_WITNESSES:
                self.witnesses.append(witness_of(search, part))
            self._close(part)
            return
        part.starts, part.recent = ends, tuple(search.returns[-4:])
        part.calls = [call for call in part.calls if call.end is None or call.end > until]
        part.patience = 2 * len(part.calls) + _LONG if part.calls else 0

    def _close(self, part: Conversation, reason: str = "") -> None:
        """Judge no more of this part."""
        part.starts, part.calls = [], []
        self.reason = self.reason or reason
