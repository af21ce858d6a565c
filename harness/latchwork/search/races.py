"""Checks the assumption that lets most accesses go without a switch point.

If, in every schedule explored, each pair of conflicting accesses is ordered by the steps around
them, then no switch between them could change anything. A pair that is not ordered is a race, and
its sites must become switch points.
"""

from collections.abc import Hashable, Sequence

from latchwork.memory.heap import Heap
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.execution import MAX_RECORDED_STEPS, Execution
from latchwork.scheduler.step import CLASSES, START, WHOLE, Site, Step
from latchwork.strategies.order import Accesses, Order

_SitedAccess = tuple[int, Hashable, bool, Site]
_ALWAYS_A_STEP = Site(0)


class Lessons:
    """What one execution showed to be shared, beyond what was known."""

    def __init__(self, steps: Sequence[Step], heap: Heap, order: Order) -> None:
        self.missed_reads = False  # this execution must be run again
        self.new_conflicts = False  # earlier executions were analysed with too few conflicts
        unstepped = {access for step in steps for access in step.segment}
        written = {(name, field) for name, field, write, _ in unstepped if write}
        stepped = [step for step in steps if step.site is not None or step.action == START]
        written.update(a[:2] for step in stepped for a in step.accesses if a[2])
        self._watch_written(written, heap)
        suspects = {name for name, _ in written}
        suspects.intersection_update([access[0] for access in unstepped])
        if suspects:
            self._find_races(steps, order, suspects)
        self._find_ordered_insertions(steps, heap)

    def _watch_written(self, written: set[tuple[int, Hashable]], heap: Heap) -> None:
        fields = SHARING.fields
        for name, key in written:
            field = fields.get(key)  # type: ignore[call-overload]
            if name == CLASSES and field is not None and not field.on_class:
                field.on_class = self.new_conflicts = True
                SHARING.watch(field)
            elif field is not None and not field:
                SHARING.watch(field)
                self.missed_reads = True
            elif not SHARING.watching_all and key is WHOLE and name in heap.namespaces:
                SHARING.watch_all()
                self.missed_reads = True

    def _find_races(self, steps: Sequence[Step], order: Order, suspects: set[int]) -> None:
        # An access is filed under the first step known to follow it, which for one that is no
        # switch point is its thread's next. It is ordered before whatever comes after that step.
        history = {name: Accesses() for name in suspects}
        racy: set[Site] = set()
        never = 1 << len(steps)
        filed: list[tuple[int, list[_SitedAccess]]] = []
        for index, step in enumerate(steps):
            batches = []
            if step.site is not None or step.action == START:
                site = step.site or _ALWAYS_A_STEP
                batches.append((1 << index, [(*a, site) for a in step.accesses if a[0] in history]))
            if step.segment:
                later = order.of_thread[step.thread] >> index + 1 << index + 1
                batches.append(
                    (later & -later or never, [a for a in step.segment if a[0] in history])
                )
            for follower, accesses in batches:
                unordered = ~order.before[index]
                for access in accesses:
                    rivals = history[access[0]].conflicts(access[1], access[2]) & unordered
                    # One race for each site is enough: the search starts over and finds the rest.
                    if rivals and access[3] not in racy:
                        racy.add(access[3])
                        self._heat(
                            access, [a for bit, batch in filed if bit & rivals for a in batch]
                        )
                for name, field, write, _ in accesses:
                    history[name].add(field, write, follower)
                filed.append((follower, accesses))

    def _heat(self, access: _SitedAccess, candidates: list[_SitedAccess]) -> None:
        name, field, write, site = access
        for other_name, other_field, other_write, other_site in candidates:
            overlap = name == other_name and (WHOLE in (field, other_field) or field == other_field)
            if overlap and (write or other_write):
                SHARING.heat(site)
                SHARING.heat(other_site)
                self.new_conflicts = True

    def _find_ordered_insertions(self, steps: Sequence[Step], heap: Heap) -> None:
        """Insertions of different keys commute only while nobody looks at the order."""
        if listed := heap.namespaces & heap.order_seen:  # any write may have added an attribute
            for step in steps:
                hot = [(*access, step.site) for access in step.accesses if step.site is not None]
                for name, _, write, site in (*step.segment, *hot):
                    if write and name in listed and name > 0:
                        heap.insertions.setdefault(name, {})[step.thread, site] = None
        for name in heap.insertions.keys() & heap.order_seen:
            inserters = heap.insertions[name]
            if len({thread for thread, _ in inserters}) > 1:
                for _, site in inserters:
                    if not site.coarse:
                        SHARING.coarsen(site)
                        self.new_conflicts = True


def analyse(execution: Execution) -> tuple[Order, Lessons]:
    steps = execution.steps[:MAX_RECORDED_STEPS]
    order = Order(steps, {strand.key: strand.spawn_step for strand in execution.strands})
    return order, Lessons(steps, execution.heap, order)
