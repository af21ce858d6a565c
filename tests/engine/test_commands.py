import json
import shlex

import pytest


def printed_replay(output):
    words = shlex.split(output.rpartition("Replay:")[2].strip().splitlines()[0])
    assert words[0] == "latchwork"
    return words[1:]


def test_the_printed_command_replays_the_failure(command):
    found = command("explore", "聊天 app.py:stale_write")
    again = command(*printed_replay(found.stdout))
    assert (found.returncode, again.returncode) == (1, 1)
    assert again.stdout.split("\n\n")[1:3] == found.stdout.split("\n\n")[1:3]


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [("stale_write", "p chat.text * 2", "answer-Aanswer-A"), ("deadlock", "w", "with right")],
)
def test_replay_stops_in_the_debugger_at_the_failure(command, name, question, answer):
    replay = printed_replay(command("explore", f"聊天 app.py:{name}").stdout)
    session = command(*replay, "--pdb", input=f"{question}\nc\n")
    assert answer in session.stdout.partition("(Pdb)")[2].partition("failed after")[0]


def test_a_token_stops_fitting_once_the_code_is_changed(command, project):
    replay = printed_replay(command("explore", "聊天 app.py:stale_write").stdout)
    file = project / "聊天 app.py"
    file.write_text(file.read_text().replace("if self.is_current():", "if False:"))
    done = command(*replay)
    assert done.returncode == 2
    assert "no longer fits" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["聊天 app.py:sound"], 0, "proved in"),
        (["聊天 app.py:endless", "--schedules", "9"], 3, "sampled 9 schedules, not a proof"),
        (["聊天 app.py:sonud"], 2, "did you mean 'sound'"),
        (["聊天 app.py:Chat.cancel"], 2, "must take no arguments"),
        (["missing.py:sound"], 2, "no such file"),
    ],
)
def test_exit_codes(command, arguments, code, words):
    done = command("explore", *arguments)
    assert done.returncode == code
    assert words in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_evidence_for_a_function_is_intact_but_unaudited(command, project):
    assert command("explore", "聊天 app.py:sound", "--out", "run").returncode == 0
    (case,) = json.loads((project / "run" / "results.json").read_text())["cases"]
    assert (case["scenario"], case["search"]["claim"]) == ("sound", "proved")
    assert command("audit", "run").returncode == 3
    assert command("explore", "聊天 app.py:sound", "--out", "run").returncode == 2


def test_evidence_holds_every_bound_in_a_form_that_the_auditor_reads(command, project):
    command("explore", "聊天 app.py:sound", "--budget", "inf", "--reorder", "--out", "run")
    (case,) = json.loads((project / "run" / "results.json").read_text())["cases"]
    assert (case["search"]["bounds"]["budget"], case["search"]["bounds"]["reorder"]) == (None, 1)
    assert command("audit", "run").returncode == 3


@pytest.mark.parametrize("skip", ["pytest.skip('no GPU')", "raise unittest.SkipTest('no GPU')"])
def test_a_function_that_skips_is_no_finding(command, project, skip):
    (project / "skips.py").write_text(f"import pytest, unittest\ndef test(): {skip}\n")
    done = command("explore", "skips.py:test")
    assert (done.returncode, done.stderr) == (2, "Error: skips.py:test was skipped: no GPU\n")
