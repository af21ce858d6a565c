"""The search tree of DPOR, held in one process while others explore parts of it.

The tree is ordered. A schedule takes its sleepers from the branches on its left, and plans its
races into those on its right. Alone, a search reaches those last. Here they may be under way or
done, and a late sequence must still be followed down into them: their own races need not lead to
it, since a sleeper can hide the way. So what has run is kept until all on its left is finished.
Compare Lång and Sagonas, "Parallel Graph-Based Stateless Model Checking" (ATVA, 2020).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from latchwork.scheduler.step import Step
from latchwork.strategies.dpor import Branch, after_starting_with, insert
from latchwork.strategies.order import Order

LEFT_FOR_OTHERS = 3  # of the nodes with plans on a path, the highest
_PLANNED, _RAN, _SEALED = range(3)
Rows = list[tuple[int, Step, int]]  # a subtree as (depth, step, state), too deep to pickle nested


class Node:
    """The point that a schedule has reached after `step`."""

    __slots__ = ("late", "planned", "ran", "sealed", "step")

    def __init__(self, step: Step, sealed: bool = False) -> None:
        self.step = step
        self.sealed = sealed  # nothing sleeps here, so the search below finds its own way
        self.ran: list[Node] = []
        self.planned: list[Branch] = []
        # While a worker has the node: what must be planned here once it is back.
        self.late: list[tuple[int, Order, int, Step | None]] | None = None

    def plan(self, start: int, order: Order, kept: int, last: Step | None) -> None:
        """As `Dpor._plan`, for a sequence that the first `start` children do not cover."""
        node = self
        while True:
            for child in node.ran[start:]:
                rest = after_starting_with(order, child.step, kept, last)
                if rest is not None:
                    break
            else:
                break
            kept, last = rest
            if child.sealed or not (kept or last):
                return
            node, start = child, 0
        if node.late is None:
            insert(node.planned, order, kept, last)
        else:
            node.late.append((len(node.ran), order, kept, last))

    def pack(self) -> Rows:
        rows: Rows = []
        stack: list[tuple[int, Node | Branch]] = [(-1, self)]
        while stack:
            depth, item = stack.pop()
            if isinstance(item, Node):
                rows.append((depth, item.step, _SEALED if item.sealed else _RAN))
                below: Sequence[Node | Branch] = [*item.ran, *item.planned]
            else:
                rows.append((depth, item[0], _PLANNED))
                below = item[1]
            stack += [(depth + 1, child) for child in reversed(below)]
        return rows[1:]

    def unpack(self, rows: Rows) -> None:
        nodes, branches = [self], [self.planned]
        for depth, step, state in rows:
            del nodes[depth + 1 :], branches[depth + 1 :]
            if state == _PLANNED:
                branches[depth].append((step, below := list[Branch]()))
                branches.append(below)
            else:
                nodes[depth].ran.append(child := Node(step, state == _SEALED))
                nodes.append(child)
                branches.append(child.planned)


def blank() -> Node:
    return Node(Step("begin"))


class Stack(NamedTuple):
    """A path from the root, and the branches planned at its lower nodes, for a worker to run."""

    taken: list[list[Step]]  # at each node: the steps to the left of the path, then the path's own
    floor: int  # the first node that is the worker's
    planned: list[Rows]  # for each node from there down


WHOLE_TREE = Stack([], 0, [[]])


class Growth(NamedTuple):
    """What became of a stack."""

    subtrees: list[Rows]  # for each node of the worker's: what ran there, and what is still planned
    above: list[tuple[int, Order, int, Step | None]]  # what to plan at other nodes, by depth


class Loan(NamedTuple):
    stack: Stack
    nodes: list[Node]

    def settle(self, growth: Growth) -> None:
        own = self.nodes[self.stack.floor :]
        for node, rows in zip(own, growth.subtrees, strict=True):
            late, node.late = node.late, None
            node.unpack(rows)
            for sequence in late or ():
                node.plan(*sequence)
        for index, order, kept, last in growth.above:
            self.nodes[index].plan(len(self.stack.taken[index]), order, kept, last)


class Tree:
    def __init__(self, growth: Growth | None = None) -> None:
        self._root = blank()
        if growth is not None:
            Loan(WHOLE_TREE, [self._root]).settle(growth)

    @property
    def exhausted(self) -> bool:
        return bool(self._root.ran) and next(self._unfinished(), None) is None

    @property
    def has_spare_work(self) -> bool:
        return any(nodes[-1].late is None for nodes, _ in self._unfinished())

    def lend(self) -> Loan | None:
        """The leftmost work that nobody has, which keeps the part that must be remembered small."""
        root = self._root
        if not root.ran and root.late is None:
            root.late = []
            return Loan(WHOLE_TREE, [root])
        for nodes, counts in self._unfinished():
            if nodes[-1].late is None:
                return _lend(nodes, counts)
        return None

    def _unfinished(self) -> Iterator[tuple[list[Node], list[int]]]:
        """The path to each node that is lent or has plans, and how many children lead up to it.

        Forgets, on the way, the subtrees that nothing can be planned into any more.
        """
        nodes, counts, found = [self._root], [0], False
        while nodes:
            node = nodes[-1]
            if counts[-1] < len(node.ran):
                nodes.append(node.ran[counts[-1]])
                counts[-1] += 1
                counts.append(0)
                continue
            if node.planned or node.late is not None:
                found = True
                yield nodes, counts
            elif not found and node is not self._root:
                node.sealed, node.ran = True, []
            nodes.pop()
            counts.pop()


def _lend(nodes: list[Node], counts: list[int]) -> Loan:
    with_plans = []
    for index in reversed(range(len(nodes))):
        # A worker backtracks only through nodes at which the path is the last to have run.
        if nodes[index].late is not None or counts[index] < len(nodes[index].ran):
            break
        if nodes[index].planned:
            with_plans.append(index)
    floor = with_plans[-1 - min(len(with_plans) // 2, LEFT_FOR_OTHERS)]
    planned = []
    for node in nodes[floor:]:
        plans = blank()
        plans.planned, node.planned, node.late = node.planned, [], []
        planned.append(plans.pack())
    taken = [[child.step for child in node.ran[:n]] for node, n in zip(nodes, counts, strict=True)]
    return Loan(Stack(taken, floor, planned), nodes)
