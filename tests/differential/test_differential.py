"""For more programs than these, see `python -m tests.differential --help`."""

from contextlib import suppress

import pytest

from . import comparison, stock_loop, thread_interpreter
from .cases import CASES, tasks, threads
from .comparison import compare
from .families import FAMILIES
from .interleavings import HANG, TooLarge
from .task_program import TaskProgram

PROGRAMS = {
    "memory": 32, "primitives": 24, "timers": 9, "barrier": 8, "pool": 8, "loops": 12, "polls": 6,
    "tasks": 32, "task-loops": 8, "mixed": 8,
}  # fmt: skip


def reference_for(program):
    return stock_loop if isinstance(program, TaskProgram) else thread_interpreter


def compare_many(family, seeds, sampling):
    generate, reference = FAMILIES[family]
    compared = {}
    for seed in seeds:
        with suppress(TooLarge):
            compared[seed] = compare(generate(seed), reference, sampling)
    assert {seed: found for seed, found in compared.items() if found.fault} == {}
    return compared.values()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_proof_reaches_the_outcomes_of_the_brute_force(family, monkeypatch):
    monkeypatch.setattr(comparison, "MAX_SCHEDULES", 150)
    compared = compare_many(family, range(PROGRAMS[family]), sampling=False)
    racy_proofs = [found for found in compared if found.verdict == "proved" and found.outcomes > 1]
    assert len(racy_proofs) >= PROGRAMS[family] // 8


@pytest.mark.parametrize("family", FAMILIES)
def test_random_schedules_reach_nothing_impossible(family, monkeypatch):
    monkeypatch.setattr(comparison, "MAX_SCHEDULES", 150)
    assert compare_many(family, range(100, 100 + PROGRAMS[family] // 3), sampling=True)


@pytest.mark.parametrize("name", CASES)
def test_past_disagreement(name):
    found = compare(CASES[name], reference_for(CASES[name]))
    assert (found.verdict, found.fault, found.detail) == ("proved", "", "")


def test_an_iterator_made_at_import_gives_no_false_proof():
    program = threads("feed.clear()", "see(next(cursor, None))", at_import=True)
    assert compare(program, thread_interpreter).fault in ("", "no proof")


def test_a_search_that_leaves_out_schedules_is_caught(monkeypatch):
    monkeypatch.setattr("latchwork.strategies.dpor.Dpor._plan", lambda *arguments: None)
    program = threads("total = 1", "see(total)")
    assert compare(program, thread_interpreter).fault == "missing"


def test_leaving_out_a_pass_that_another_thread_sees_is_caught(monkeypatch):
    program = threads("while not box.a:\n total = 1\n total = 0", "see(total)\n" * 3 + "box.a = 1")
    assert compare(program, thread_interpreter).fault == ""
    monkeypatch.setattr("latchwork.scheduler.spinning._could_be_left_out", lambda *arguments: True)
    assert compare(program, thread_interpreter).fault == "missing"


def test_threads_that_spin_in_step_are_not_called_a_livelock():
    program = threads(
        "lock.acquire()\nwhile not box.a:\n lock.release()\n time.sleep(0)\n lock.acquire()",
        "while not lock.acquire(False): pass\nbox.a = 1\nlock.release()",
    )
    assert compare(program, thread_interpreter).fault == ""


@pytest.mark.parametrize(
    "bodies",
    [
        ("while not box.a: pass", "while not box.b: time.sleep(0.1)"),
        ("while True:\n with lock:\n  if box.a: break",) * 2,
        ("while not lock.acquire(False): pass",) * 3,
        ("while not event.wait(1): pass", "while not event.is_set(): pass"),
    ],
)
def test_spins_that_nothing_can_end_are_a_livelock(bodies):
    found = compare(threads(*bodies), thread_interpreter)
    assert (found.verdict, found.fault) == ("failed", "")


@pytest.mark.parametrize(
    ("program", "outcomes"),
    [
        (threads("total += 1", "total += 1", finally_sees="see(total)"), {((1,), ()), ((2,), ())}),
        (
            threads("with lock:\n with other: total = 1", "with other:\n with lock: total = 2"),
            {((), ()), HANG},
        ),
        (threads("see(event.wait(0.4))", "event.set()"), {((True,), ()), ((False,), ())}),
        (threads("see(event.wait(0.7))", "event.set()"), {((True,), ())}),
        (threads("while not total: pass\nsee(total)", "time.sleep(2)\ntotal = 1"), {((1,), ())}),
        (threads("while not total: time.sleep(0.1)", "total = 1\ntotal = 0"), {((), ()), HANG}),
        (threads("see(barrier.wait())", "see(barrier.wait())"), {((0,), (1,)), ((1,), (0,))}),
        (threads("v = pool.submit(lambda: 1)\nsee(v.cancel())"), {((True,),), ((False,),)}),
        (tasks("while not event.is_set(): await asyncio.sleep(0)"), {HANG}),
        (tasks("await asyncio.sleep(0)\nsee(1)", "see(2)"), {(2, 1)}),
        (
            tasks("await asyncio.sleep(0.2)\nsee(1)", "await asyncio.sleep(0.1)\nsee(2)"),
            {(2, 1), (1, 2)},
        ),
        (tasks("await asyncio.sleep(0.1)\nsee(1)", "await asyncio.sleep(0.2)\nsee(2)"), {(1, 2)}),
        (tasks("await in_thread(lambda: see(1))", "see(2)"), {(1, 2), (2, 1)}),
    ],
)
def test_the_brute_forces_give_the_outcomes_that_are_plain_to_see(program, outcomes):
    assert reference_for(program).required(program) == outcomes


@pytest.mark.parametrize(
    ("program", "outcome"),
    [
        (threads("see(event.wait(0.7))", "event.set()"), ((False,), ())),
        (tasks("await asyncio.sleep(0.1)\nsee(1)", "await asyncio.sleep(0.2)\nsee(2)"), (2, 1)),
    ],
)
def test_no_stall_excuses_an_impossible_outcome(program, outcome):
    assert reference_for(program).impossible(program, {outcome}) == {outcome}
