"""The states that a brute force has seen, and the ways between them."""

from collections import defaultdict


class Graph:
    """A way is either a thread's step or the passing of time."""

    def __init__(self, start):
        self.steps = {start: []}
        self.steps_into, self.ways_into = defaultdict(list), defaultdict(list)
        self.unsorted = [start]

    def add(self, state, target, is_step):
        if target not in self.steps:
            self.steps[target] = []
            self.unsorted.append(target)
        self.ways_into[target].append(state)
        if is_step:
            self.steps[state].append(target)
            self.steps_into[target].append(state)

    def leading_to(self, states):
        return _reach(states, self.ways_into)

    def new_traps(self):
        """The cycles of steps, found since the last call, that no step leads out of."""
        states, self.unsorted = self.unsorted, []
        done = _reach([state for state in states if not self.steps[state]], self.steps_into)
        traps = []
        for state in reversed(states):
            if state not in done:
                ahead, behind = _reach([state], self.steps), _reach([state], self.steps_into)
                traps += [ahead] * (ahead <= behind)
                done |= behind
        return traps


def _reach(states, neighbours):
    reached, pending = set(states), list(states)
    while pending:
        fresh = set(neighbours[pending.pop()]) - reached
        reached |= fresh
        pending += fresh
    return reached
