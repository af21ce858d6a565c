"""The happens-before order of one execution. A set of steps is an integer, one bit a step."""

from collections.abc import Hashable, Iterator, Sequence

from latchwork.scheduler.step import NEVER, WHOLE, Step


class Accesses:
    """The steps that touched one object."""

    __slots__ = ("all_reads", "all_writes", "reads", "writes")

    def __init__(self) -> None:
        self.reads: dict[Hashable, int] = {}
        self.writes: dict[Hashable, int] = {}
        self.all_reads = self.all_writes = 0

    def add(self, field: Hashable, write: bool, steps: int) -> None:
        if write:
            self.writes[field] = self.writes.get(field, 0) | steps
            self.all_writes |= steps
        else:
            self.reads[field] = self.reads.get(field, 0) | steps
            self.all_reads |= steps

    def conflicts(self, field: Hashable, write: bool) -> int:
        if field is WHOLE:
            return self.all_writes | self.all_reads if write else self.all_writes
        writes = self.writes
        found = writes.get(field, 0) | writes.get(WHOLE, 0)
        if write and self.all_reads:
            found |= self.reads.get(field, 0) | self.reads.get(WHOLE, 0)
        return found


class Order:
    def __init__(self, steps: Sequence[Step], spawned_by: dict[int, int]) -> None:
        self.steps = steps
        self.before: list[int] = []  # for each step: itself and all that happen before it
        self.of_thread: dict[int, int] = dict.fromkeys(spawned_by, 0)
        # For each step that has any: the conflicting steps not already before its thread's last.
        self.rivals: list[tuple[int, int]] = []
        self._last = dict(spawned_by)
        self._objects: dict[int, Accesses] = {}
        self._on_gate: dict[int, int] = {}
        self._barriers = 0
        self._edges: list[tuple[int, int]] = []
        self._after: list[int] = []
        self._build()

    def _build(self) -> None:
        before, last, objects, edges = self.before, self._last, self._objects, self._edges
        of_thread, on_gate = self.of_thread, self._on_gate
        bit = 1
        for index, step in enumerate(self.steps):
            thread = step.thread
            previous = last[thread]
            past = bit
            if previous >= 0:
                past |= before[previous]
                edges.append((previous, index))
            conflicts = self._barriers
            if step.barrier:
                conflicts = bit - 1
                self._barriers |= bit
            for name, field, write in step.accesses:
                touched = objects.get(name)
                if touched is None:
                    touched = objects[name] = Accesses()
                else:
                    conflicts |= touched.conflicts(field, write)
                touched.add(field, write, bit)
            conflicts &= ~past
            if conflicts:
                self.rivals.append((index, conflicts))
                while conflicts:
                    latest = conflicts.bit_length() - 1
                    edges.append((latest, index))
                    past |= before[latest]
                    conflicts &= ~past
            if step.gate is not NEVER:
                on_gate[step.gate.name] = on_gate.get(step.gate.name, 0) | bit
            before.append(past)
            last[thread] = index
            of_thread[thread] |= bit
            bit <<= 1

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
        found = self._barriers
        for name, field, write in step.accesses:
            if name < 0 and not same_execution:
                # Such a name may stand for any object that was not born in the execution.
                for other, touched in self._objects.items():
                    if other < 0:
                        found |= touched.conflicts(field, write)
            elif name in self._objects:
                found |= self._objects[name].conflicts(field, write)
        return found

    def rivals_of_waiting(self, step: Step) -> int:
        """As `rivals`, for a step that was still waiting when the execution ended."""
        previous = self._last[step.thread]
        everything = (1 << len(self.steps)) - 1
        return self.conflicts_with(step, True) & everything & ~self.before[previous]

    def gate_without(self, step: Step, index: int, dropped: int) -> int:
        """The value that the step at `index` would find at its gate, but for the dropped steps."""
        found = self._on_gate.get(step.gate.name, 0) & dropped & ((1 << index) - 1)
        return self.steps[lowest(found)].before if found else step.before


def lowest(steps: int) -> int:
    return (steps & -steps).bit_length() - 1


def members(steps: int) -> Iterator[int]:
    while steps:
        yield lowest(steps)
        steps &= steps - 1
