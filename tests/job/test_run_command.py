"""`run` with the user's own sessions and scenarios, and with bad input."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ADAPTER, SCENARIOS = re.findall(
    r"```python\n(.*?)```", (HERE.parents[1] / "docs/main-job.md").read_text("utf-8"), re.S
)
HEADER = "from latchwork import latch\nfrom latchwork.kit import scenario\n"


def command(*words):
    """In a process of its own, so that the user's modules are the only ones loaded."""
    words = [sys.executable, "-m", "latchwork", *words]
    return subprocess.run(words, capture_output=True, encoding="utf-8")


def findings_of_real_subjects(latchwork):
    audit = json.loads(latchwork("audit", "out", "--archived", "--json").stdout)
    assert audit["problems"] == []
    return [found for case in audit["cases"] if not case["control"] for found in case["findings"]]


def test_the_documented_adapter_passes_and_its_sources_are_pinned(project):
    Path("store.py").write_text(ADAPTER)
    Path("adapter.py").write_bytes(b"\xef\xbb\xbffrom store import Adapter\r\n")
    assert command("run", "--out", "out", "--subject", "adapter.py:Adapter").returncode == 0
    sources = json.loads(Path("out/manifest.json").read_bytes())["sources"]
    assert [name for name in sources if "latchwork" not in name] == ["adapter.py", "store.py"]
    assert command("audit", "out").returncode == 0
    Path("store.py").write_text(ADAPTER + "# edited\n")
    audit = command("audit", "out")
    assert audit.returncode == 1
    assert "store.py" in audit.stdout


def test_a_faulty_subject_exits_1_and_the_auditor_agrees(latchwork):
    run = latchwork("run", "--out", "out", "--subject", f"{HERE}/sessions.py:SplitFail")
    assert run.exit_code == 1
    assert "race-fail-begin on SplitFail" in run.stdout
    assert f"--sources {HERE}" in run.stdout.replace("'", "")
    findings = findings_of_real_subjects(latchwork)
    assert {finding["subject"] for finding in findings} == {"SplitFail"}
    assert {finding["kind"] for finding in findings} <= {"stale-write", "violation"}


def test_the_documented_scenarios(latchwork, read_cases):
    Path("mine.py").write_text(SCENARIOS)
    run = latchwork("run", "--out", "out", "--scenarios", "mine.py")
    assert run.exit_code == 1
    assert "overdrawn" in run.stdout
    assert {name: case["verdict"] for name, case in read_cases("out").items()} == {
        ("clear-twice-then-late-complete", "naive"): "fail",
        ("clear-twice-then-late-complete", "ticketed"): "pass",
        ("two-withdrawals", "mine.py"): "fail",
    }
    findings = findings_of_real_subjects(latchwork)
    assert [finding["scenario"] for finding in findings] == ["two-withdrawals"]


def test_a_script_that_passes_is_unaudited(latchwork):
    Path("mine.py").write_text(HEADER + "@scenario\ndef fine(script): script.start('t', int)")
    assert latchwork("run", "--out", "out", "--scenarios", "mine.py").exit_code == 0
    assert latchwork("audit", "out", "--archived").exit_code == 3


@pytest.mark.parametrize(("policy", "verdict"), [("serial", "pass"), ("latest-wins", "fail")])
def test_the_policy_decides_the_verdict(latchwork, read_cases, monkeypatch, policy, verdict):
    monkeypatch.setattr("latchwork.cli.run.plan_catalogue", lambda *_: [])
    Path("mine.py").write_text(
        HEADER + "@scenario\ndef both(chat): a = chat.begin('A'); chat.begin('B'); a.complete()"
    )
    subject = ["--subject", "latchwork_chat:SerialSession", "--policy", policy]
    latchwork("run", "--out", "out", "--scenarios", "mine.py", *subject)
    assert read_cases("out")["both", "SerialSession"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("", "has no scenario"),
        ("@scenario\ndef normal(chat): pass", "already has a scenario named normal"),
        ("@scenario\ndef s(x): pass", "one parameter: chat or script"),
        ("@scenario\nasync def s(chat): pass", "must be a plain function"),
        ("@scenario\ndef s(chat): chat.begn('A')", r"AttributeError.*mine.py, line 4"),
        ("@scenario\ndef s(chat): chat.begin('A').preview(1)", "are strings, not 1"),
        ("@scenario\ndef s(chat): chat.begin('A'); chat.begin('A')", "a label of its own"),
        ("@scenario\ndef s(chat): pass", "makes no call"),
        (
            "@scenario\ndef s(script): script.start('writer', int); script.run('writer', 'saved')",
            "writer.*saved",
        ),
    ],
)
def test_a_mistake_in_a_scenario_is_an_error_and_no_evidence(latchwork, source, says):
    Path("mine.py").write_text(HEADER + source)
    run = latchwork("run", "--out", "out", "--scenarios", "mine.py")
    assert run.exit_code == 2
    assert re.search(says, run.stderr)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--out", "taken"], "taken already exists"),
        (["--out", "app.py/run"], "app.py is not a folder"),
        (["--subject", "app.py:instance"], "not a class"),
        (["--subject", "app.py:Needy"], "must take no arguments"),
        (["--policy", "serial"], "--policy needs --subject"),
    ],
)
def test_unusable_options(latchwork, words, says):
    Path("taken").mkdir()
    Path("app.py").write_text(
        "from latchwork_chat import TicketedSession\n"
        "class Needy(TicketedSession):\n"
        "    def __init__(self, database): pass\n"
        "instance = TicketedSession()\n"
    )
    run = latchwork("run", *words)
    assert run.exit_code == 2
    assert says in run.stderr
    assert not Path("evidence").exists()
