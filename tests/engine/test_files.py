"""Files are never reset, so an execution that is run again must not be blamed for the last one."""

import operator
import os
import subprocess
import sys

import pytest

from latchwork import explore

APPENDS = """
import latchwork

def program():
    with open("log", "a") as log:
        log.write("once")
    with open("log") as log:
        assert log.read() == {!r}

print(latchwork.explore(program, check=False).verdict)
"""


@pytest.mark.parametrize(("expected", "verdict"), [("once", "sampled"), ("never", "failed")])
def test_the_first_use_of_a_text_file_is_judged_on_its_own(tmp_path, expected, verdict):
    words = [sys.executable, "-c", APPENDS.format(expected)]
    done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout == f"{verdict}\n", done.stderr


@pytest.mark.parametrize(("missing", "verdict"), [(False, "sampled"), (True, "failed")])
def test_an_abandoned_execution_raises_no_alarm_and_hides_none(tmp_path, missing, verdict):
    class Row:
        size = property(lambda row: 1)

    def program():
        os.makedirs(tmp_path / "folder", exist_ok=missing)
        list(map(operator.attrgetter("size"), [Row()]))  # C calls it unannounced
        if missing:
            os.rmdir(tmp_path / "another")

    assert explore(program, check=False).verdict == verdict
