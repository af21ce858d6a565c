"""Checks the assumption that lets most accesses go without a switch point.

If, in every schedule explored, each pair of conflicting accesses is ordered by the steps around
them, then no switch between them could change anything. A pair that is not ordered is a race, and
its sites must become switch points.
"""

from collections.abc import Collection, Hashable, Sequence

from latchwork.memory import deaths
from latchwork.memory.flags import DROPS_MATTER
from latchwork.memory.heap import Heap
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.execution import LISTS_THREADS, MAX_RECORDED_STEPS, Execution
from latchwork.scheduler.step import CLASSES, DEATHS, START, WHOLE, WORLD, YIELD, Site, Step
from latchwork.strategies.order import History, Order, enter

_SitedAccess = tuple[int, Hashable, bool, Site]
# Accesses by code under test, with their step's place and whether they are that step's own.
_Batch = tuple[int, bool, Collection[_SitedAccess]]
_ALWAYS_A_STEP = Site(0)


class Lessons:
    """What one execution showed to be shared, beyond what was known."""

    def __init__(self, execution: Execution, order: Order) -> None:
        self.missed_reads = execution.missed_reads  # this execution must be run again
        self.new_conflicts = False  # earlier executions were analysed with too few conflicts
        steps, heap = order.steps, execution.heap
        batches: list[_Batch] = []
        yields = 0
        for index, step in enumerate(steps):
            if step.site is not None or step.action == START:
                site = step.site or _ALWAYS_A_STEP
                batches.append((index, True, [(*access, site) for access in step.accesses]))
            elif DROPS_MATTER:
                found = [(*a, _ALWAYS_A_STEP) for a in step.accesses if a[0] in (DEATHS, WORLD)]
                batches.append((index, True, found))
            if step.action == YIELD:
                yields |= 1 << index
            if step.segment:
                batches.append((index, False, step.segment))
        written = {a[:2] for _, _, batch in batches for a in batch if a[2]}
        self._watch_written(written, heap)
        suspects = {a[0] for _, is_step, batch in batches if not is_step for a in batch}
        if suspects := suspects.intersection([name for name, _ in written]):
            self._find_races(batches, order, suspects, yields)
        if heap.order_seen:
            self._find_ordered_insertions(steps, heap)
        for site in (*deaths.fatal_sites(heap, order), *[LISTS_THREADS] * execution.lists_threads):
            self.new_conflicts |= not site.hot
            SHARING.heat(site)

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

    def _find_races(
        self, batches: Sequence[_Batch], order: Order, suspects: set[int], yields: int
    ) -> None:
        # An access is filed under the first step known to follow it, which for one that is no
        # switch point is its thread's next. It is ordered before whatever comes after that step.
        # A yield does not count, since no other step is ever tried in its place.
        history: History = {}
        racy: set[Site] = set()
        filed: list[tuple[int, Collection[_SitedAccess]]] = []
        for index, is_step, batch in batches:
            if not (accesses := [a[:3] for a in batch if a[0] in suspects]):
                continue
            step = order.steps[index]
            never = 1 << len(order.steps) + step.number
            own = order.of_thread[step.thread] | never
            first = index if is_step else index + 1
            later = (own & ~yields) >> first << first
            follower, unordered = later & -later, ~(order.before[index] | own)
            if enter(history, accesses, follower) & unordered:
                for access in batch:
                    # One race for each site is enough: the search starts over and finds the rest.
                    if access[3] not in racy and (
                        rivals := enter(history, [access[:3]], 0) & unordered
                    ):
                        racy.add(access[3])
                        self._heat(access, [a for bit, b in filed if bit & rivals for a in b])
            filed.append((follower, batch))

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
    deaths.add_to(steps, execution.heap)
    order = Order(steps, {strand.key: strand.spawn_step for strand in execution.strands})
    return order, Lessons(execution, order)
