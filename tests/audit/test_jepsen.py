"""Jepsen's histories, as log lines and as EDN."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latchwork_audit import audit_trace
from latchwork_audit.traces.edn import Parser


def log(*rows):
    return "".join("INFO  jepsen.util - " + "\t".join(row.split(" ", 3)) + "\n" for row in rows)


def maps(*rows):
    shape = "{{:process {}, :type {}, :f {}, :value {}}}\n"
    return "".join(shape.format(*row.split(" ", 3)) for row in rows)


def write(value, outcome=":ok"):
    return f"0 :invoke :write {value}", f"0 {outcome} :write {value}"


def read(value):
    return "1 :invoke :read nil", f"1 :ok :read {value}"


def test_the_published_histories(audit, root):
    folder = root.parent / "shared" / "histories"
    if not folder.is_dir():
        pytest.skip("Porcupine's test data is not part of this repository")
    verdicts = {}
    for kind, model in [("jepsen", "cas-register"), ("kv", "kv")]:
        files = sorted((folder / kind).iterdir())
        lines = audit(*files, "--model", model, "--json").stdout.splitlines()
        for file, report in zip(files, map(json.loads, lines), strict=True):
            verdicts[file.name] = {"ok": True, "violation": False}[report["verdict"]]
    assert verdicts == json.loads((folder / "verdicts.json").read_text())


@pytest.mark.parametrize("form", [log, maps])
@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (read("nil"), "ok"),
        (read(0), "violation"),
        ((*write(1), "2 :invoke :cas [1 2]", "2 :fail :cas [1 2]"), "violation"),
        ((*write(1), "2 :invoke :cas [1 2]", "2 :fail :cas :timed-out"), "ok"),
        ((*write(1), "1 :invoke :read nil", "1 :fail :read :timed-out"), "ok"),
        ((*write(1, ":info"), *read("nil"), *read(1)), "ok"),
        ((*write(1, ":info"), *read(1), *read("nil")), "violation"),
        ((*write(1, ":fail"), *read(1)), "violation"),
        ((":nemesis :info :start nil", *write(1), *read(1)), "ok"),
        ((*write("[7 1]"), "1 :invoke :read [8 nil]", "1 :ok :read [8 nil]"), "ok"),
        ((*write("[7 1]"), "1 :invoke :read [7 nil]", "1 :ok :read [7 nil]"), "violation"),
    ],
)
def test_what_each_outcome_means(judge_text, form, rows, verdict):
    saved = "\ufeff" + form(*rows).replace("\n", "\r\n\r\n")
    for history in (form(*rows), saved):
        assert judge_text(history, "cas-register")[1]["verdict"] == verdict


def test_a_history_as_one_vector_of_records(judge_text):
    history = """; a comment
        [#jepsen.history.Op{:process 0 :type :invoke :f :add :value "a\\"}"}
         {:process 0, :type :ok, :f :add,
          :value "a\\"}", :time 12N} {:process 0 :type :invoke :f :read}
         {:process 0 :type :ok :f :read :value #{%s}}]"""
    assert judge_text(history % '"a\\"}"', "set")[0] == 0
    assert judge_text(history % "", "set")[0] == 1


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (log(*read("nil"))[:-2], "line 2: cut short"),
        (log(*read("nil"))[:-9], "line 2: cut short"),
        (maps(*read(1))[:-2], "line 2: cut short"),
        (log(*read(1), "5 :ok :read 1"), "line 3: a return with no call"),
        (log(*read(1), "5 :invoke :swap 1"), 'line 3: unknown operation "swap"'),
        (log(*read(1), "5 :okay :read 1"), 'line 3: unknown type "okay"'),
        (log(*read(1)[:1] * 2), "line 2: process 1 still has an open call"),
        (maps(*read("[" * 1000)), "line 2: nested deeper"),
    ],
    ids=range(8),
)
def test_a_bad_line_is_named(judge_text, history, message):
    code, report = judge_text(history, "cas-register")
    assert code == 2
    assert report["error"].startswith(message)


def edn(value):
    if isinstance(value, tuple):
        return f"[{' '.join(map(edn, value))}]"
    if isinstance(value, dict):
        return "{" + ",\n".join(f":{key} {edn(item)}" for key, item in value.items()) + "}"
    return "nil" if value is None else json.dumps(value)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text(),
        lambda inner: st.lists(inner).map(tuple) | st.dictionaries(st.sampled_from("abc"), inner),
    )
)
def test_edn_round_trip(value):
    parser = Parser()
    assert [item for line in edn(value).split("\n") for _, item in parser.feed(line, 1)] == [value]


@pytest.mark.parametrize("form", [log, maps])
def test_damaged_histories_never_crash(tmp_path, form, rounds=1000):
    rng = random.Random(0)
    whole = form(*write(1), "2 :invoke :cas [1 2]", *read('"a"'), "2 :info :cas {:a #{1}}").encode()
    pieces = [
        b"",
        b"\xff",
        b"#{",
        b"#_",
        b"nil",
        b":key ",
        *(bytes([c]) for c in b'[]{}()"\\;: \t\n9'),
    ]
    verdicts = set()
    for _ in range(rounds):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 4)] = rng.choice(pieces)
        (tmp_path / "history").write_bytes(data)
        result = audit_trace(tmp_path / "history", "cas-register")
        assert not (result.error and result.verdict == "ok")
        verdicts.add(result.verdict)
    assert verdicts >= {"violation", "unknown"}
