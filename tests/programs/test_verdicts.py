import gc
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import latchwork

FOLDER = Path(__file__).parent
# ending -> the verdicts allowed, and the schedules within which one must be reached
EXPECTED = {
    "bug": ({"failed"}, 1000),
    "ok": ({"proved"}, 1000),
    "quiet": ({"proved", "sampled"}, 12),
    "sampled": ({"sampled"}, 12),
}
REPLAY = """
import json, pkgutil, sys, latchwork
for name, token in json.load(sys.stdin).items():
    failure = latchwork.replay(pkgutil.resolve_name(f"programs.{name}"), token, check=False).failure
    print(name, failure and failure.kind)
"""


def ending(name):
    return name.rpartition("_")[2]


PROGRAMS = {
    f"{topic.name}:{name}": function
    for topic in pkgutil.iter_modules([str(FOLDER)])
    if not topic.name.startswith("test_")
    for name, function in vars(importlib.import_module(f".{topic.name}", __package__)).items()
    if ending(name) in EXPECTED
}


@pytest.fixture(scope="module")
def result_of():
    results = {}

    def explore_once(name):
        if name not in results:
            limit = EXPECTED[ending(name)][1]
            results[name] = latchwork.explore(PROGRAMS[name], None, check=False, schedules=limit)
        return results[name]

    return explore_once


@pytest.mark.parametrize("name", PROGRAMS)
def test_verdict_is_right_and_nothing_is_left_behind(name, result_of, capfd, caplog, recwarn):
    threads = threading.enumerate()
    result = result_of(name)
    assert result.verdict in EXPECTED[ending(name)][0], str(result)
    if ending(name) == "sampled":
        assert "limit on schedules" not in result.reason
    gc.collect(1)
    assert threading.enumerate() == threads
    assert (capfd.readouterr().err, caplog.text, [str(w) for w in recwarn]) == ("", "", [])


def test_every_token_replays_in_a_new_process(result_of):
    # pytest rewrites the asserts of anyio, a plugin, so outside pytest that is different code.
    names = [name for name in PROGRAMS if ending(name) == "bug" and "anyio" not in name]
    failures = {name: result_of(name).failure for name in names}
    replayed = subprocess.run(
        [sys.executable, "-c", REPLAY],
        input=json.dumps({name: failure.token for name, failure in failures.items()}),
        capture_output=True,
        text=True,
        cwd=FOLDER.parent,
        env={**os.environ, "PYTHONHASHSEED": "random"},
    )
    assert replayed.stderr == ""
    assert replayed.stdout.splitlines() == [f"{name} {f.kind}" for name, f in failures.items()]
