"""The happens-before order of one execution. A set of steps is an integer, one bit a step."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

from latchwork.scheduler.step import WHOLE, Access, Step

# For each object: the steps that wrote it, those that read it, and the same two by field.
History = dict[int, list[Any]]
_BITS = bytes.maketrans(b"01", b"\0\1")


def enter(history: History, accesses: Iterable[Access], steps: int) -> int:
    """File accesses under `steps`, and return the steps filed so far that conflict with them."""
    found = 0
    for name, field, write in accesses:
        if name not in history:
            if steps:
                history[name] = (
                    [steps, 0, {field: steps}, {}] if write else [0, steps, {}, {field: steps}]
                )
            continue
        all_writes, all_reads, writes, reads = touched = history[name]
        if field is WHOLE:
            found |= all_writes | all_reads if write else all_writes
        elif WHOLE in writes:
            found |= writes[WHOLE]
        if write:
            earlier = writes.get(field, 0)
            found |= earlier
            if all_reads:
                found |= reads.get(field, 0) | reads.get(WHOLE, 0)
            touched[0], writes[field] = all_writes | steps, earlier | steps
        else:
            if field in writes:
                found |= writes[field]
            touched[1], reads[field] = all_reads | steps, reads.get(field, 0) | steps
    return found


class Order:
    def __init__(self, steps: Sequence[Step], spawned_by: dict[int, int]) -> None:
        self.steps = steps
        self.before: list[int] = []  # for each step: itself and all that happen before it
        self.of_thread: dict[int, int] = dict.fromkeys(spawned_by, 0)
        # For each step that has any: the conflicting steps not already before its thread's last.
        self.rivals: list[tuple[int, int]] = []
        self._last = dict(spawned_by)
        self._history: History = {}
        self._barriers = 0
        self._edges: list[tuple[int, int]] = []
        self._after: list[int] = []
        self._build()

    def _build(self) -> None:
        before, last, history, edges = self.before, self._last, self._history, self._edges
        of_thread = self.of_thread
        bit, barriers = 1, 0
        for index, step in enumerate(self.steps):
            thread = step.thread
            previous = last[thread]
            past = bit
            if previous >= 0:
                past |= before[previous]
                edges.append((previous, index))
            conflicts = enter(history, step.accesses, bit) if step.accesses else 0
            if step.barrier:
                conflicts = bit - 1
                barriers |= bit
            elif barriers:
                conflicts |= barriers
            if conflicts and (conflicts := conflicts & ~past):
                self.rivals.append((index, conflicts))
                while conflicts:
                    latest = conflicts.bit_length() - 1
                    edges.append((latest, index))
                    past |= before[latest]
                    conflicts &= ~past
            before.append(past)
            last[thread] = index
            of_thread[thread] |= bit
            bit += bit
        self._barriers = barriers

    def after(self, index: int) -> int:
        """The step itself and all that happen after it."""
        if not self._after:
            self._after = after = [1 << i for i in range(len(self.steps))]
            for earlier, later in reversed(self._edges):
                after[earlier] |= after[later]
        return self._after[index]

    def conflicts_with(self, step: Step, same_execution: bool) -> int:
        """The steps that `step` may not commute with."""
        if step.barrier:
            return -1
        accesses = step.accesses
        if not same_execution:
            for name, field, write in step.accesses:
                if name < 0:  # it may stand for any object that was not born in the execution
                    old = [(other, field, write) for other in self._history if other < 0]
                    accesses = [*accesses, *old]
        return enter(self._history, accesses, 0) | self._barriers

    def rivals_of_waiting(self, step: Step) -> int:
        """As `rivals`, for a step that was still waiting when the execution ended."""
        previous = self._last[step.thread]
        everything = (1 << len(self.steps)) - 1
        return self.conflicts_with(step, True) & everything & ~self.before[previous]

    def gate_without(self, step: Step, index: int, dropped: int) -> int:
        """The value that the step at `index` would find at its gate, but for the dropped steps."""
        touched = self._history.get(step.gate.name)
        found = (touched[0] | touched[1]) & dropped & ((1 << index) - 1) if touched else 0
        while found:
            if (first := self.steps[lowest(found)]).gate.name == step.gate.name:
                return first.before
            found &= found - 1
        return step.before


def members(steps: Sequence[Step], chosen: int) -> Iterator[Step]:
    return compress(steps, bin(chosen)[:1:-1].encode().translate(_BITS))


def lowest(steps: int) -> int:
    return (steps & -steps).bit_length() - 1
