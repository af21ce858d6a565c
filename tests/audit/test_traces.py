"""Traces in JSON Lines, through the command."""

import gzip
import json
import shutil
import subprocess
import sys
import tracemalloc
from xml.etree import ElementTree

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latchwork_audit import Limits, audit_trace
from latchwork_audit.models import MODELS
from latchwork_audit.traces import MAX_LINE, monitor


def call(op, *args, result=None, on="c"):
    return {"object": on, "op": op, "args": args, "result": result}


def begin(request, on="c"):
    return call("begin", request, f"q{request}", result="STARTED", on=on)


def snapshot(preview="", history=(), loading=False):
    return call("snapshot", result={"preview": preview, "loading": loading, "history": history})


def text(lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


SOUND = [begin("A"), call("cancel"), call("complete", "A", "a", result="STALE")]
STALE = [begin("A"), call("cancel"), call("complete", "A", "a", result="COMMITTED")]


def test_a_stale_write_is_traced_to_what_revoked_it(judge_text):
    code, report = judge_text([begin("A", on="other"), *STALE, call("fail", "A", on="other")])
    [witness] = report["witnesses"]
    assert (code, report["verdict"], witness["part"]) == (1, "violation", "c")
    assert (witness["call"]["place"], witness["before"][0]["place"]) == ("line 4", "line 3")


@pytest.mark.parametrize(
    ("model", "verdicts"),
    [
        ("latest-wins", ["violation", "ok", "violation"]),
        ("first-commit-wins", ["ok", "ok", "violation"]),
        ("serial", ["ok", "violation", "ok"]),
    ],
)
def test_the_policies_differ(judge_text, model, verdicts):
    for winners, verdict in zip(["A", "B", "AB"], verdicts, strict=True):
        commits = [call("complete", request, "a", result=True) for request in winners]
        assert judge_text([begin("A"), begin("B"), *commits], model)[1]["verdict"] == verdict


def test_snapshots_expose_a_write_that_was_answered_stale(judge_text):
    assert judge_text([*SOUND, snapshot()])[0] == 0
    [witness] = judge_text([*SOUND, snapshot(history=[["qA", "a"]])])[1]["witnesses"]
    assert witness["note"].startswith('stale write: request "A" ended at line 2 (cancel); history')
    assert [call["op"] for call in witness["before"]] == ["cancel", "complete"]


def test_a_loaded_conversation_starts_with_its_history(judge_text):
    old = [["q", "a"]]
    assert judge_text([call("load", old), snapshot(history=old)])[0] == 0


@pytest.mark.parametrize(
    ("shown", "code"), [(slice(None), 0), (slice(-8, None), 0), (slice(-1), 1), (slice(2, None), 3)]
)
def test_a_long_history_with_no_snapshot_between(judge_text, shown, code):
    turns = [line for n in range(40) for line in (begin(n), call("complete", n, "a"))]
    history = [[f"q{n}", "a"] for n in range(40)]
    assert judge_text([*turns, snapshot(history=history[shown])])[0] == code
    history[0][1] = "changed"
    assert judge_text([*turns, snapshot(history=history)])[0] == 1


@pytest.mark.parametrize(("trace", "code"), [(SOUND, 0), (STALE, 1)])
@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n \t\r\n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b'{"', b'  {"time": 1.5, "error": "none", "'),
        lambda data: data.replace(b"STA", b"sta").replace(b"COMMITTED", b"Committed"),
        gzip.compress,
    ],
)
def test_how_a_file_is_saved_changes_nothing(judge_text, audit, trace, code, save):
    data = save(text(trace).encode())
    assert judge_text(data)[0] == code
    assert audit("-", "--model", "latest-wins", stdin=data).exit_code == code


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ('{"op": "can', "line 4: the last line is cut short"),
        ('{"return": 9}', "line 4: a return with no call"),
        ('{"op": "explode"}', 'line 4: unknown operation "explode"'),
        ('{"op": "preview", "args": ["A"]}', "line 4: preview does not take 1"),
        ('{"op": "fail", "args": "A"}', 'line 4: "args" should be a list'),
        ('{"op": "fail", "args": ["A"], "result": "FIALED"}', "line 4: unknown result"),
        ('{"op": "snapshot", "result": 1}', "line 4: a snapshot's result must have"),
        ('{"call": 1, "op": "clear"}\n' * 2, "line 5: the call 1 is already open"),
        ("[]", "line 4: it should be a JSON object"),
        ('{"op": "fail", "args": ' + "[" * 1000 + "]" * 1000 + "}", "line 4: a value is nested"),
        ('{"op": "' + "x" * MAX_LINE + '"}', "line 4: longer than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named(judge_text, ending, message):
    code, report = judge_text(text(SOUND) + ending)
    assert (code, report["verdict"]) == (2, "unknown")
    assert report["error"].startswith(message)


def test_a_violation_before_a_cut_line_is_still_shown(judge_text):
    code, report = judge_text(text(STALE) + '{"op')
    assert (code, report["verdict"]) == (2, "violation")


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\n\r\n",
        b"\xef\xbb\xbf",
        gzip.compress(b""),
        gzip.compress(text(SOUND).encode())[:-9],
        b"some other log\n",
        text(SOUND).encode("utf-16"),
        json.dumps(SOUND).encode(),
    ],
)
def test_an_empty_or_foreign_file_is_never_ok(judge_text, data):
    code, report = judge_text(data)
    assert (code, report["verdict"]) == (2, "unknown")


def test_a_trace_that_could_not_have_failed_is_not_ok(judge_text):
    assert judge_text([begin("A"), call("cancel"), call("complete", "A", "a")])[0] == 3


def test_one_line_of_json_a_file_and_junit(audit, tmp_path):
    files = [tmp_path / name for name in ("sound", "stale", "absent")]
    files[0].write_text(text(SOUND))
    files[1].write_text(text(STALE).replace('"A"', r'"\u001b[2J<b>"'))
    result = audit(*files, "--model", "serial", "--json", "--junit", tmp_path / "junit.xml")
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [report["path"] for report in reports] == list(map(str, files))
    assert [report["verdict"] for report in reports] == ["ok", "violation", "unknown"]
    assert result.exit_code == 2
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert [case[0].tag for case in cases] == ["system-out", "failure", "error"]
    shown = audit(files[1], "--model", "serial").stdout
    assert r"\u001b[2J<b>" in shown


def test_an_idle_conversation_is_remembered(judge_text, monkeypatch):
    monkeypatch.setattr(monitor, "SWEEP_LINES", 5)
    others = [begin("A", on=n) for n in range(50)]
    assert judge_text([begin("A"), *others, STALE[2]])[0] == 0
    witness = judge_text([*STALE[:2], *others, STALE[2]])[1]["witnesses"][0]
    assert witness["before"][0]["place"] == "line 2"


@pytest.mark.parametrize("lost_return", [False, True])
def test_memory_does_not_grow_with_the_trace(tmp_path, monkeypatch, lost_return):
    monkeypatch.setattr(monitor, "SWEEP_LINES", 200)

    def peak(turns):
        lines = [{"call": 1, "object": "c", "op": "fail", "args": ["X"]}] if lost_return else []
        for n in range(turns):
            for name in ("c", n):
                lines += [begin(n, name), call("complete", n, "a", result=True, on=name)]
        (tmp_path / "trace").write_text(text(lines))
        tracemalloc.start()
        try:
            assert audit_trace(tmp_path / "trace", "latest-wins", Limits(60, 2)).verdict == "ok"
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(3000) < 1.5 * peak(500)


VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "A", "STARTED", "STALE"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.fixed_dictionaries({"preview": inner, "loading": inner, "history": inner})
    ),
    max_leaves=6,
)
OPERATIONS = "begin complete context load snapshot cas read append get put dequeue add remove"
LINES = st.fixed_dictionaries(
    {"op": st.sampled_from(OPERATIONS.split())},
    optional={
        "args": st.lists(VALUES, max_size=2),
        **dict.fromkeys(["result", "object", "call", "return", "raised"], VALUES),
    },
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(lines=st.lists(LINES, min_size=1, max_size=3))
def test_any_lines_give_a_verdict_or_a_located_error(tmp_path_factory, root, lines):
    schema = json.loads((root / "docs/trace.schema.json").read_text())
    valid = all(map(jsonschema.Draft202012Validator(schema).is_valid, lines))
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_text(text(lines))
    for model in MODELS:
        result = audit_trace(path, model)
        assert result.error.startswith("line ") or (valid and not result.error)
        json.dumps(result.to_json())


def test_the_example_of_a_users_model(audit, root, judge_text):
    model = f"{root}/examples/account_model.py:Account"
    result = audit(root / "examples/account.jsonl", "--model", model)
    assert result.exit_code == 1
    assert "possible state: 30, which gives false" in result.stdout
    assert judge_text([call("deposit", 5), call("balance", result=5)], model)[0] == 0
    assert "line 1: unknown operation" in judge_text([call("steal")], model)[1]["error"]
    assert "Acount" in audit("-", "--model", model.replace(":Account", ":Acount")).stderr


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_the_javascript_example(root, judge_text):
    log = subprocess.check_output(["node", root / "examples/stale_write.js"])
    assert judge_text(log)[1]["witnesses"][0]["note"].startswith('stale write: request "A"')


def test_a_trace_loads_no_more_than_it_needs(root):
    command = [sys.executable, "-X", "importtime", "-m", "latchwork", "audit", "-", "--model", "kv"]
    done = subprocess.run(command, input=text([call("get", 1)]), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "orjson" in loaded
    assert not loaded & {"pydantic", "rich", "hypothesis", "latchwork_chat"}
