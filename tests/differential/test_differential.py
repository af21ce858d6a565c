"""For more programs than these, see `python -m tests.differential --help`."""

from contextlib import suppress

import pytest

from . import stock_loop, thread_interpreter
from .cases import CASES, tasks, threads
from .comparison import compare
from .families import FAMILIES
from .interleavings import DEADLOCK, TooLarge
from .task_program import TaskProgram

PROGRAMS = {"memory": 40, "primitives": 30, "timers": 15, "tasks": 40, "mixed": 10}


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
def test_a_proof_reaches_the_outcomes_of_the_brute_force(family):
    compared = compare_many(family, range(PROGRAMS[family]), sampling=False)
    racy_proofs = [found for found in compared if found.verdict == "proved" and found.outcomes > 1]
    assert len(racy_proofs) >= PROGRAMS[family] // 8


@pytest.mark.parametrize("family", FAMILIES)
def test_random_schedules_reach_nothing_impossible(family):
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


@pytest.mark.parametrize(
    ("program", "outcomes"),
    [
        (threads("total += 1", "total += 1", finally_sees="see(total)"), {((1,), ()), ((2,), ())}),
        (
            threads("with lock:\n with other: total = 1", "with other:\n with lock: total = 2"),
            {((), ()), DEADLOCK},
        ),
        (threads("see(event.wait(0.4))", "event.set()"), {((True,), ()), ((False,), ())}),
        (threads("see(event.wait(0.7))", "event.set()"), {((True,), ())}),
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
