"""Checks the assumption that lets most accesses go without a switch point.

If, in every schedule explored, each pair of conflicting accesses is ordered by the steps around
them, then no switch between them could change anything. A pair that is not ordered is a race, and
its sites must become switch points.
"""

from collections.abc import Hashable, Sequence

from latchwork.memory.heap import Heap
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import CLASSES, START, WHOLE, Site, Step
from latchwork.strategies.order import Order

_NEVER_ORDERED = 1 << 30
_ALWAYS_A_STEP = Site(0)


class Lessons:
    """What one execution showed to be shared, beyond what was known."""

    def __init__(self, steps: Sequence[Step], heap: Heap, order: Order) -> None:
        self.missed_reads = False  # this execution must be run again
        self.new_conflicts = False  # earlier executions were analysed with too few conflicts
        writers: dict[int, int] = {}  # object -> the thread that writes it, or 0 for several
        users: dict[int, int] = {}  # the same, for accesses that are not switch points
        fields: set[tuple[int, Hashable]] = set()
        for step in steps:
            thread = step.thread
            for name, field, write, _ in step.segment:
                if users.setdefault(name, thread) != thread:
                    users[name] = 0
                if write:
                    fields.add((name, field))
                    if writers.setdefault(name, thread) != thread:
                        writers[name] = 0
            if step.site is not None or step.action == START:
                for name, field, write in step.accesses:
                    if write:
                        fields.add((name, field))
                        writers[name] = 0
                    elif users.setdefault(name, thread) != thread:
                        users[name] = 0
        self._watch_written(fields, heap)
        contested = {n for n, t in writers.items() if n in users and not (t and users[n] == t)}
        if contested:
            self._find_races(steps, order, contested)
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

    def _find_races(self, steps: Sequence[Step], order: Order, contested: set[int]) -> None:
        # object -> field -> (thread, site, write) -> the first step known to follow that access
        history: dict[int, dict[Hashable, dict[tuple[int, Site, bool], int]]] = {}
        for index, step in enumerate(steps):
            accesses = [(*access, False) for access in step.segment if access[0] in contested]
            if step.site is not None or step.action == START:
                site = step.site or _ALWAYS_A_STEP
                accesses += [(*a, site, True) for a in step.accesses if a[0] in contested]
            if not accesses:
                continue
            thread, past = step.thread, order.before[index]
            later = order.of_thread[thread] >> index + 1
            following = index + (later & -later).bit_length() if later else _NEVER_ORDERED
            for name, field, write, site, is_step in accesses:
                by_field = history.setdefault(name, {})
                same_field = by_field.setdefault(field, {})
                for earlier in (
                    by_field.values() if field is WHOLE else (same_field, by_field.get(WHOLE, {}))
                ):
                    for (other, other_site, other_write), end in earlier.items():
                        if other != thread and (write or other_write) and not past >> end & 1:
                            SHARING.heat(site)
                            SHARING.heat(other_site)
                            self.new_conflicts = True
                same_field[thread, site, write] = index if is_step else following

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
