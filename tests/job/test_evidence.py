import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from latchwork import explore
from latchwork.evidence import Case, EvidenceError, explored_case, write_run

CASE = Case(scenario="s", subject="x", kind="scripted", verdict="pass")
KILLED_AT_A_FILE_OPERATION = """
import os, sys
from pathlib import Path
from latchwork.evidence import Case, write_run

left = int(sys.argv[1])
def die(event, args):
    global left
    if event in ("open", "os.mkdir", "os.rename") and "parent" in str(args[0]):
        left -= 1
        if left < 0:
            os._exit(9)
sys.addaudithook(die)
write_run(Path("parent/out"), [Case(scenario="s", subject="x", kind="scripted", verdict="pass")])
"""


def test_a_run_killed_at_any_step_of_writing_leaves_nothing_that_passes(latchwork):
    for steps in range(20):
        writer = subprocess.run([sys.executable, "-c", KILLED_AT_A_FILE_OPERATION, str(steps)])
        if writer.returncode == 0:
            break
        assert writer.returncode == 9
        if Path("parent/out").exists():
            break
        for left_over in Path("parent").glob(".*"):
            assert latchwork("audit", str(left_over)).exit_code == 2
    assert steps >= 6
    assert latchwork("audit", "parent/out").exit_code == 3


def test_a_full_disk_leaves_nothing(project, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(EvidenceError, match="No space left"):
        write_run(Path("out"), [CASE])
    assert list(project.iterdir()) == []


@pytest.mark.parametrize(("cases", "says"), [([], "no case"), ([CASE, CASE], "two cases")])
def test_cases_need_names_of_their_own(project, cases, says):
    with pytest.raises(EvidenceError, match=says):
        write_run(Path("out"), cases)


def lost_update():
    box = {"n": 0}

    def add():
        box["n"] += 1

    other = threading.Thread(target=add)
    other.start()
    add()
    other.join()
    assert box["n"] == 2


def test_any_explored_failure_becomes_evidence_that_explains_itself(latchwork):
    result = explore(lost_update, check=False)
    write_run(Path("out"), [explored_case("lost_update", "box.py", result, {"budget": 10.0})])
    (case,) = json.loads(Path("out/results.json").read_bytes())["cases"]
    assert (case["verdict"], case["search"]["claim"], case["model"]) == ("fail", "failed", None)
    assert case["failure"]["token"] == result.failure.token
    assert 'box["n"] += 1' in [step["source"] for step in case["failure"]["steps"]]
    assert not any(os.path.isabs(step["file"] or "") for step in case["failure"]["steps"])
    assert latchwork("audit", "out", "--archived").exit_code == 1
