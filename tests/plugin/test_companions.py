"""Other plugins, and the auditor, at work on explored tests."""

import json
from importlib.util import find_spec
from xml.etree import ElementTree

import pytest


def needs(*modules):
    missing = [module for module in modules if find_spec(module) is None]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {missing}")


@needs("pytest_asyncio", "anyio", "trio", "pytest_cov")
def test_an_existing_suite_is_explored_unchanged(project):
    plugins = "pytest_asyncio.plugin", "anyio.pytest_plugin", "pytest_cov.plugin"
    coverage = "--cov=counting", "--cov-report=json"
    run = project.pytest("unmarked.py", "--latchwork", *coverage, plugins=plugins)
    assert run.having("FAILED") == {"test_asyncio_racy"}, run.text
    assert {name: verdict.split()[0] for name, verdict in run.verdicts.items()} == {
        "test_asyncio_racy": "failed",
        "test_module_loop": "not",
        "test_anyio[asyncio]": "proved",
        "test_anyio[trio]": "not",
        "test_threads": "proved",
    }
    assert "test_asyncio_racy --latchwork --latchwork-replay lw1." in run.text
    covered = json.loads((project.folder / "coverage.json").read_text())
    assert covered["files"]["counting.py"]["missing_lines"] == [11]  # in `add`, which nobody calls


@needs("pytest_check")  # no dependency, since it patches `Thread` for every test of a run
def test_a_soft_assertion_is_not_undone(project):
    project.write("test_soft.py", "def test_soft(check): check.equal(1, 2)")
    run = project.pytest("--latchwork", plugins=["pytest_check.plugin"])
    assert run.verdicts["test_soft"].startswith("failed")


@needs("pytest_timeout")
def test_a_timeout_ends_the_search_and_the_next_test_runs(project):
    project.write(
        "test_slow.py",
        "import itertools, os, pytest\n"
        "@pytest.mark.timeout(0.5, func_only=True)\n"
        "@pytest.mark.latchwork(budget=None)\n"
        "def test_endless(monkeypatch):\n"
        "    monkeypatch.chdir('..')\n"
        "    for _ in itertools.count(): sum(range(10000))\n"
        "def test_next(): assert os.path.exists('counting.py')\n",
    )
    run = project.pytest("--latchwork", plugins=["pytest_timeout"])
    assert run.outcomes == {"test_endless": "FAILED", "test_next": "PASSED"}
    assert "Timeout" in run.report("test_endless")


@needs("xdist")
def test_evidence_is_the_same_under_xdist(project):
    project.pytest("basics.py", "--latchwork-out", "alone", "-pno:cacheprovider")
    run = project.pytest("basics.py", "--latchwork-out", "spread", "-n2", plugins=["xdist.plugin"])
    assert "latchwork: 2 proved, 2 failed" in run.text
    assert "delayed while" in run.report("test_racy")
    results, manifests = (
        [json.loads((project.folder / out / name).read_bytes()) for out in ("alone", "spread")]
        for name in ("results.json", "manifest.json")
    )
    assert results[0] == results[1]
    assert manifests[0]["sources"] == manifests[1]["sources"]
    assert {"basics.py", "counting.py"} <= set(manifests[1]["sources"])


def test_the_auditor_gates_a_run_against_a_baseline(project):
    def gate(out):
        project.pytest("basics.py", "--latchwork-out", out)
        options = "--baseline", "baseline", "--junit", "audit.xml"
        return project.python("-m", "latchwork", "audit", out, *options)

    assert gate("baseline").code == 0  # its failures are known
    source = (project.folder / "basics.py").read_text()
    project.write("basics.py", source.replace("add_safely", "add"))
    assert gate("worse").code == 1
    failures = ElementTree.parse(project.folder / "audit.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failures] == ["test_sound"]
    assert "never overwritten" in project.pytest("basics.py", "--latchwork-out", "worse").text


def test_a_run_with_nothing_explored_is_no_evidence(project):
    project.write("test_plain.py", "def test_plain(): pass")
    run = project.pytest("--latchwork-out", "run")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert not (project.folder / "run").exists()


def test_an_async_fixture_that_an_older_pytest_asyncio_wrapped_shares_the_loop(project):
    project.write(
        "test_wrapped.py",
        "import asyncio, functools, pytest\n"
        "async def running(): return asyncio.get_running_loop()\n"
        "plugin = {'__name__': 'pytest_asyncio.plugin'}  # it cannot be loaded beside pytest 9\n"
        "exec('def wrapper(request): raise LookupError', plugin)\n"
        "running = pytest.fixture(functools.wraps(running)(plugin['wrapper']))\n"
        "async def test_it(running): assert running is asyncio.get_running_loop()\n",
    )
    run = project.pytest("test_wrapped.py", "--latchwork")
    assert run.outcomes == {"test_it": "PASSED"}, run.text
