"""A search cut into tiny units, done in any order, covers what a whole one does."""

import importlib
import itertools
import pickle
import random
import threading
import time
from contextlib import closing
from functools import partial

import pytest

import latchwork
from latchwork.parallel import coordinator, tree
from latchwork.parallel.pool import Pool
from latchwork.primitives import timing

comparison = importlib.import_module("..differential.comparison", __package__)
FAMILIES = importlib.import_module("..differential.families", __package__).FAMILIES


class ShuffledPool(Pool):
    """Works in this process, and lets some tasks wait far longer than others."""

    def __init__(self, service, size, draw):
        super().__init__()
        self.service, self.size, self.draw = service, size, draw
        self.waiting = []

    def _send(self, number, task):
        self.waiting.append((number, task))

    def _wait(self, seconds):
        number, task = self.waiting.pop(int(self.draw() ** 0.5 * len(self.waiting)))
        answer = pickle.dumps((self.service(pickle.loads(task)), None))
        return number, pickle.dumps(({}, answer))

    def close(self):
        pass


@pytest.fixture(autouse=True)
def shuffled(monkeypatch, tiny_units):
    draw = random.Random(0).random
    monkeypatch.setattr("latchwork.search.searcher.SAMPLE_EVERY", 10**9)
    monkeypatch.setattr(
        coordinator,
        "start_pool",
        lambda service, size, _: closing(ShuffledPool(service, size, draw)),
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_random_programs_have_the_outcomes_of_one_worker(family, monkeypatch):
    monkeypatch.setattr(comparison, "MAX_SCHEDULES", 60)
    compared = 0
    for seed in range(8):
        program = FAMILIES[family][0](seed)
        alone, outcomes = comparison.explored(program, sampling=False)
        if alone.verdict == "sampled":
            continue
        with monkeypatch.context() as patch:
            patch.setattr(comparison, "MAX_SCHEDULES", 200)
            patch.setattr(latchwork, "explore", partial(latchwork.explore, workers=4))
            split, reached = comparison.explored(program, sampling=False)
        assert split.verdict == alone.verdict, program.source()
        assert reached == outcomes or alone.verdict == "failed", program.source()
        compared += 1
    assert compared >= 3


def last_zero(outcomes):
    """From "Optimal Dynamic Partial Order Reduction": 64 schedules differ, and sleepers matter."""
    cells, seen = [0] * 6, [0] * 6

    def find():
        at = 5
        while cells[at]:
            at -= 1
        seen[0] = at

    def bump(at):
        cells[at] = seen[at] = cells[at - 1] + 1

    jobs = [find, *(partial(bump, at) for at in range(1, 6))]
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    latchwork.unobserved(outcomes.append)(tuple(seen))


def outcomes_of(workers):
    outcomes = []
    assert latchwork.explore(lambda: last_zero(outcomes), None, workers=workers).verdict == "proved"
    return outcomes


@pytest.mark.parametrize("workers", [2, 8])
def test_no_schedule_is_left_out_and_few_are_repeated(workers):
    alone, split = outcomes_of(1), outcomes_of(workers)
    assert set(split) == set(alone)
    assert len(split) <= len(alone) + 2 * workers


def test_plans_must_be_followed_into_subtrees_that_have_run(monkeypatch):
    class AlwaysSealed(tree.Node):
        sealed = property(lambda self: True, lambda self, value: None)

    monkeypatch.setattr(tree, "Node", AlwaysSealed)
    monkeypatch.setattr("latchwork.parallel.share.Node", AlwaysSealed)
    assert set(outcomes_of(8)) < set(outcomes_of(1))


def test_the_limit_on_schedules_holds_for_all_workers_together():
    outcomes = []
    result = latchwork.explore(lambda: last_zero(outcomes), None, schedules=30, workers=4)
    assert (result.verdict, result.schedules, len(outcomes)) == ("sampled", 30, 30)
    assert result.reason == "the limit on schedules was reached"


def test_a_tree_deeper_than_the_recursion_limit_is_sent():
    def long_race():
        lock, own = threading.Lock(), threading.Lock()

        def work():
            for _ in range(600):
                with own:
                    pass
            with lock:
                pass

        (thread := threading.Thread(target=work)).start()
        with lock:
            pass
        thread.join()

    assert latchwork.explore(long_race, None, workers=2).verdict == "proved"


def test_every_unit_starts_at_the_same_time(monkeypatch):
    seconds, starts = itertools.count(10**9), set()
    monkeypatch.setattr(
        timing.Origin, "reset", lambda: setattr(timing.Origin, "wall", next(seconds) * 10**9)
    )

    def program():
        latchwork.unobserved(starts.add)(round(time.time()))
        last_zero([])

    latchwork.explore(program, None, schedules=10, stall=0, workers=2)
    assert starts == {10**9}
