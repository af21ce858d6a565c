"""Failures that are collected during a test, and reported after it."""

import re
from importlib.util import find_spec

import pytest


def went_wrong(run):
    return set(re.findall(r"^(?:FAILED|ERROR|SUBFAILED\S*) \S+?::(\S+)", run.text, re.M))


def test_an_explored_suite_fails_where_a_plain_run_does(project):
    plain = project.pytest("soft/collected.py", "--tb=line")
    explored = project.pytest("soft/collected.py", "--tb=line", "--latchwork")
    bad = {name for name in explored.outcomes if "test_bad" in name}
    assert len(bad) >= 8
    assert went_wrong(explored) == bad, explored.text
    assert went_wrong(plain) == bad, plain.text


@pytest.fixture(scope="module")
def hooked(shared_project):
    return shared_project.pytest("soft/hooked.py", "--latchwork", "--tb=line")


def test_a_report_hook_judges_every_schedule(hooked):
    assert hooked.verdicts["test_bad_in_a_rare_schedule"].startswith("failed after"), hooked.text
    assert "lost an update" in hooked.text


def test_a_test_that_a_hook_fails_is_not_listed_as_proved(hooked):
    assert hooked.verdicts["test_bad_for_its_duration"] == "failed after the search, by a hook"


def test_a_teardown_reads_the_report_of_its_schedule(hooked, shared_project):
    assert hooked.verdicts["test_good_report"].startswith("proved"), hooked.text
    assert hooked.outcomes["test_bad_check_after_a_pass"] == "FAILED"
    assert "checked after a pass" in hooked.text
    seen = {file.stem: file.read_text() for file in shared_project.folder.glob("*.outcome")}
    assert seen == {
        "test_good_report": "passed",
        "test_good_skip": "skipped",
        "test_good_as_usual": "passed",
        "test_bad_race": "failed",
        "test_bad_deadlock": "failed",
    }


def test_other_hooks_are_called_once(project):
    project.write(
        "conftest.py",
        "def pytest_runtest_makereport(item, call):\n"
        "    with open('calls', 'a') as file: print(call.when, file=file)\n",
    )
    project.write("test_it.py", "def test_it(request): request.addfinalizer(int)")
    project.pytest("test_it.py", "--latchwork")
    assert (project.folder / "calls").read_text().split() == ["setup", "call", "teardown"]


def test_wider_fixtures_are_left_as_they_were(hooked):
    assert went_wrong(hooked) == {name for name in hooked.outcomes if "test_bad" in name}


def test_checks_that_a_proof_does_not_cover_are_named(hooked):
    assert "Not covered: the checks at the end of workers. " in hooked.text


@pytest.mark.skipif(not find_spec("pytest_assume"), reason="pytest-assume is not installed")
def test_an_assumption_fails_with_its_schedule(project):
    project.write(
        "test_assume.py",
        "import pytest\n"
        "from counting import Counter, twice\n"
        "def test_racy():\n"
        "    twice((counter := Counter()).add)\n"
        "    pytest.assume(counter.count == 2)\n",
    )
    run = project.pytest("test_assume.py", "--latchwork", plugins=["pytest_assume.plugin"])
    assert "delayed while" in run.report("test_racy"), run.text


def test_the_subtests_of_the_older_plugin_fail_at_once(project):
    project.write(
        "pytest_subtests.py",  # the real one cannot be loaded beside pytest 9
        "import contextlib, types, pytest\n"
        "@pytest.fixture\n"
        "def subtests(): return types.SimpleNamespace(test=lambda: contextlib.suppress(OSError))\n",
    )
    project.write("test_sub.py", "def test_sub(subtests):\n    with subtests.test(): raise OSError")
    project.write("conftest.py", "from pytest_subtests import subtests")
    run = project.pytest("test_sub.py", "--latchwork")
    assert run.outcomes == {"test_sub": "FAILED"}, run.text


def test_a_wider_teardown_sees_one_plain_run_of_each_test(project):
    project.write(
        "test_wide.py",
        "import pytest\n"
        "@pytest.fixture(scope='module')\n"
        "def calls():\n"
        "    yield (calls := [])\n"
        "    assert calls == ['call']\n"
        "def test_good(calls): calls.append('call')\n"
        "class TestErrors:\n"
        "    errors = []\n"
        "    def teardown_class(cls): assert not cls.errors\n"
        "    def test_bad(self): self.errors.append('wrong')\n"
        "def test_last(): pass\n",
    )
    run = project.pytest("test_wide.py", "--latchwork")
    assert went_wrong(run) == {"TestErrors::test_bad"}, run.text
