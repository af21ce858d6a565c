import asyncio
import os
import sys
import threading
import unittest

import pytest
from counting import Counter, twice

import latchwork

pytestmark = pytest.mark.latchwork


def count(method):
    counter = Counter()
    twice(getattr(counter, method))
    return counter.count


def test_skips():
    pytest.skip("not today")


async def test_async_skips():
    pytest.skip("not today")


def test_xfails():
    pytest.xfail("known")


@pytest.mark.xfail(raises=ZeroDivisionError, strict=True)
def test_marked_xfail():
    1 / (count("add") - 1)


def test_marks_itself(request):
    request.applymarker(pytest.mark.xfail(strict=True))
    assert count("add") == 2


def test_a_skip_hides_no_failure():
    if count("add") == 2:
        pytest.skip("the race did not happen")
    pytest.fail("the race happened")


def test_a_skip_is_no_proof():
    if count("add") == 1:
        pytest.skip("the race happened")


def test_deadlock():
    first, second = threading.Lock(), threading.Lock()

    def backwards():
        with second, first:
            pass

    threading.Thread(target=backwards).start()
    with first, second:
        pass


@pytest.fixture
def hangs_at_teardown(monkeypatch):
    monkeypatch.chdir("..")
    done = threading.Event()
    yield done
    done.wait()


def test_teardown_hides_no_failure(hangs_at_teardown):
    raise LookupError("the cause")


def test_teardown_ran_after_the_failure():
    assert os.path.exists("counting.py")


@pytest.fixture
async def checks_at_teardown():
    yield
    raise LookupError("at teardown")


async def test_teardown_fails(checks_at_teardown):
    pass


def test_missing_fixture(absent):
    pass


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="no subtests yet")
def test_subtests(subtests):
    with subtests.test("race"):
        assert count("add") == 2


@pytest.mark.latchwork(schedules=2)
def test_sampled():
    assert count("add_safely") == 2


@pytest.mark.latchwork(schedules=2, require_proof=True)
def test_proof_required():
    assert count("add_safely") == 2


@pytest.mark.latchwork(enabled=False)
def test_opts_out():
    assert threading.get_ident() in sys._current_frames()
    assert latchwork.explore(lambda: None).verdict == "proved"


@pytest.mark.latchwork(budgt=1)
def test_misspelt():
    pass


def test_own_search():
    assert latchwork.explore(lambda: count("add_safely")).verdict == "proved"


async def test_leaves_the_model():
    process = await asyncio.create_subprocess_exec(sys.executable, "-Sc", "raise SystemExit(3)")
    assert await process.wait() == 0


class Case(unittest.TestCase):
    def test_racy(self):
        with self.subTest("race"):
            self.assertEqual(count("add"), 2)

    @unittest.expectedFailure
    def test_expected(self):
        self.assertEqual(count("add"), 2)

    @unittest.expectedFailure
    def test_unexpected(self):
        self.assertEqual(count("add_safely"), 2)

    @unittest.skip("not today")
    def test_skips(self):
        self.fail()
