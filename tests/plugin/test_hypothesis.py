import asyncio
import io
import threading

import pytest
from hypothesis import Phase, assume, find, given, settings
from hypothesis import strategies as st

import latchwork

PHASES = [Phase.generate, Phase.shrink]
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=500, phases=PHASES)


def test_given_composes_with_the_marker(project):
    run = project.pytest("examples.py", plugins=["_hypothesis_pytestplugin"])
    assert run.having("PASSED") == {"test_sound", "Case::test_method"}, run.text
    assert "size=10," in run.report("test_racy")
    assert "noted 10" in run.report("test_racy")
    assert "delayed while" in run.report("test_racy")
    assert "Draw 1: 10" in run.report("test_draws")
    assert "delayed while" in run.report("test_randoms")
    assert "delay=0.02," in run.report("test_async")
    assert run.verdicts["test_sound"].endswith("examples were drawn, and 8 of 8 proved")


def deposits(amounts):
    def run():
        balance, lock = [0], threading.Lock()

        def deposit(amount):
            with lock if amount < 10 else threading.Lock():
                balance[0] += amount

        threads = [threading.Thread(target=deposit, args=[amount]) for amount in amounts]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert balance == [sum(amounts)]

    return run


def test_data_and_schedule_shrink_together():
    def fails(example):
        return example[1].run(deposits(example[0]), check=False).failure

    amounts = st.lists(st.sampled_from([1, 5, 10, 15]), min_size=2, max_size=3)
    amounts, schedule = find(st.tuples(amounts, latchwork.schedules()), fails, settings=SEEDED)
    assert sorted(amounts) == [1, 10]
    assert len(schedule.turns) == 1
    printed = eval(repr(schedule), {"Schedule": latchwork.Schedule})
    with pytest.raises(AssertionError, match="delayed while"):
        printed.run(deposits(amounts))
    token = fails((amounts, schedule)).token
    assert latchwork.replay(deposits(amounts), token, check=False).verdict == "failed"
    assert latchwork.Schedule().run(deposits(amounts)).verdict == "sampled"


def test_a_drawn_schedule_stalls_timers():
    async def sleep_as_join():
        task = asyncio.create_task(asyncio.sleep(0.01))
        await asyncio.sleep(0.05)
        assert task.done()

    def fails(schedule):
        return schedule.run(sleep_as_join, check=False).failure

    assert "a stall of" in str(fails(find(latchwork.schedules(), fails, settings=SEEDED)))


def test_state_that_a_drawn_schedule_left_behind_is_no_failure():
    log = io.StringIO()

    def write_once():
        log.write("entry")
        assert log.getvalue() == "entry"

    assert "cannot be reset" in latchwork.Schedule().run(write_once).reason


@settings(SEEDED, max_examples=20)
@given(st.booleans(), latchwork.schedules())
def test_sound_code_passes_and_assumptions_are_no_failures(wanted, schedule):
    def run():
        assume(wanted)
        deposits([1, 2])()

    assert schedule.run(run).verdict == "sampled"
    assert wanted
