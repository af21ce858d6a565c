import shlex
from xml.etree import ElementTree

import pytest


@pytest.fixture(scope="module")
def basics(shared_project):
    return shared_project.python("-m", "pytest", "-rpf", "basics.py", autoload=True)


@pytest.fixture(scope="module")
def endings(shared_project):
    return shared_project.pytest("endings.py")


def test_plain_pytest_fails_the_racy_and_proves_the_sound(basics):
    assert basics.code == 1
    assert basics.having("FAILED") == {"test_racy", "test_async_racy"}
    assert basics.having("PASSED") == {"test_sound", "test_async_sound"}
    assert "latchwork: 2 proved, 2 failed" in basics.text
    assert basics.verdicts["test_async_sound"].startswith("proved in")


def test_a_failure_shows_the_assertion_the_schedule_and_its_output_alone(basics):
    report = basics.report("test_racy")
    assert "E       assert 1 == 2" in report
    assert "delayed while Thread-2 (add) runs" in report
    assert "counting.py:11  self.count += 1" in report
    assert report.partition("Captured stdout")[2].splitlines()[1:] == ["counted 1"]
    assert "pytest_plugin" not in report
    assert "a stall of" in basics.report("test_async_racy")


@pytest.mark.parametrize("name", ["test_racy", "test_async_racy"])
def test_the_printed_command_replays(basics, shared_project, name):
    command = shlex.split(basics.report(name).partition("Replay:\n")[2].splitlines()[0])
    # A search with no stalls and one schedule finds neither failure.
    shared_project.write("pyproject.toml", "tool.latchwork = {schedules = 1, stall = 0}")
    replayed = shared_project.pytest(*command[1:], "-pno:cacheprovider")
    (shared_project.folder / "pyproject.toml").unlink()
    assert replayed.outcomes == {name: "FAILED"}


def test_a_failure_is_tried_first_until_it_is_fixed(project):
    arguments = "basics.py::test_racy", "--latchwork-seed=3"
    assert project.pytest(*arguments).outcomes == {"test_racy": "FAILED"}
    project.write("pyproject.toml", "tool.latchwork.schedules = 1")  # too few to find it again
    again = project.pytest(*arguments)
    (project.folder / "pyproject.toml").unlink()
    assert again.outcomes == {"test_racy": "FAILED"}
    assert "failed last time too" in again.text

    source = (project.folder / "basics.py").read_text()
    project.write("basics.py", source.replace("counter.add)", "counter.add_safely)"))
    assert project.pytest(*arguments).verdicts["test_racy"].startswith("proved")
    token = again.text.partition("--latchwork-replay ")[2].split()[0]
    assert "no longer fits" in project.pytest(*arguments, "--latchwork-replay", token).text


def test_pdb_stops_before_anything_is_undone(project):
    project.write(
        "test_global.py",
        "from counting import Counter, twice\n"
        "COUNTER = Counter()\n"
        "def test_global():\n"
        "    twice(COUNTER.add)\n"
        "    assert COUNTER.count == 2\n"
        "def test_later(): pass\n",
    )
    run = project.pytest("--latchwork", "-x", "--pdb", stdin="p 'count', COUNTER.count\nc\n")
    assert "('count', 1)" in run.text
    assert run.outcomes == {"test_global": "FAILED"}


def test_fixtures_are_fresh_for_each_schedule(project):
    run = project.pytest("fixtures.py", "--junitxml=junit.xml")
    assert run.code == 0, run.text
    assert len(run.verdicts) == len(run.outcomes) == 12
    assert all(verdict.startswith("proved in") for verdict in run.verdicts.values()), run.text
    assert "proved in 1 schedule" not in run.verdicts.values()
    assert run.text.count("UserWarning: shown once") == 1
    assert len(ElementTree.parse(project.folder / "junit.xml").findall(".//property")) == 1


def test_skips_and_expected_failures_keep_their_meaning(endings):
    expected = {"test_xfails", "test_marked_xfail", "test_marks_itself", "Case::test_expected"}
    assert endings.having("XFAIL") == expected
    assert not any(name.endswith("_skips") for name in [*endings.outcomes, *endings.verdicts])
    assert f"{3 + (pytest.version_tuple < (9,))} skipped" in endings.text
    assert endings.verdicts["test_a_skip_is_no_proof"].startswith("sampled")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("test_a_skip_hides_no_failure", "the race happened"),
        ("test_deadlock", "main waits for a lock"),
        ("test_teardown_hides_no_failure", "LookupError: the cause"),
        ("test_teardown_fails", "LookupError: at teardown"),
        ("test_missing_fixture", "fixture 'absent' not found"),
        ("test_proof_required", "A proof is required, but the test was sampled 2 schedules"),
        ("test_misspelt", "the latchwork marker: no option is named 'budgt'"),
        ("test_leaves_the_model", "assert 3 == 0"),
        ("Case.test_racy", "1 != 2"),
        ("Case.test_unexpected", "Unexpected success"),
    ],
)
def test_what_goes_wrong_is_named(endings, name, message):
    report = endings.report(name) or endings.report(f"ERROR at setup of {name}")
    assert message in report


def test_only_those_pass_that_should(endings):
    assert endings.having("PASSED") == {
        *("test_a_skip_is_no_proof", "test_teardown_ran_after_the_failure", "test_sampled"),
        *("test_opts_out", "test_own_search"),
    }


def test_the_summary_says_why_there_is_no_proof(endings):
    assert endings.verdicts["test_sampled"].endswith("the limit on schedules was reached")
    assert endings.verdicts["test_own_search"].startswith("not explored")
    assert "real I/O" in endings.verdicts["test_leaves_the_model"]
    assert "test_opts_out" not in endings.verdicts


def test_markers_outrank_pyproject(project):
    project.write("pyproject.toml", "[tool.latchwork]\r\nschedules = 1\r\nrequire-proof = true\r\n")
    run = project.pytest("basics.py::test_sound", "endings.py::test_sampled")
    assert "sampled 1 schedule," in run.report("test_sound")
    assert "sampled 2 schedules," in run.report("test_sampled")
    project.write("pyproject.toml", "[tool.latchwork]\nbudget = '5s'\n")
    assert "pyproject.toml: budget must be a positive" in project.pytest("basics.py").text


def test_a_damaged_token_is_refused_at_once(project):
    run = project.pytest("basics.py", "--latchwork-replay", "lw1.eNpL")
    assert (run.code, run.outcomes) == (pytest.ExitCode.USAGE_ERROR, {})
    assert "damaged or cut short" in run.text


def test_a_suite_without_the_marker_loads_no_engine(project):
    project.write(
        "conftest.py",
        "import sys\n"
        "def pytest_unconfigure():\n"
        "    print(sorted(name for name in sys.modules if name.startswith('latchwork')))\n",
    )
    project.write("test_plain.py", "def test_plain(): pass")
    run = project.pytest()
    assert run.code == 0
    assert run.text.endswith("['latchwork', 'latchwork.pytest_plugin']\n")


def test_pytest_does_not_recompile_the_engine(project):
    project.write(
        "test_loaders.py",
        "import latchwork.explorer as engine, latchwork_chat.reader as reader\n"
        "def test_loaders():\n"
        "    loaders = {type(module.__loader__).__name__ for module in (engine, reader)}\n"
        "    assert loaders == {'SourceFileLoader'}\n",
    )
    for mode in ("rewrite", "plain"):
        run = project.python("-m", "pytest", f"--assert={mode}", "test_loaders.py", autoload=True)
        assert run.code == 0, run.text
