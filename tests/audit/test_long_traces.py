"""The auditor's work grows no faster than a trace, however much is wrong with it."""

import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from latchwork_audit import judge_case
from latchwork_audit.evidence.ledger import EMPTY

MODEL = {"name": "latest-wins", "strict": False, "results": False}


def stale_writes(count):
    """Each new request is overwritten by the very first."""
    events = []
    for number in range(count + 1):
        label = f"R{number}"
        calls = [("begin", label, {"id": label, "question": "q"}, "STARTED", "")]
        calls += [("preview", "R0", {"text": "late"}, None, "late")]
        for op, request, args, result, preview in calls:
            at = 4 * len(events)
            events.append(
                {"n": len(events) + 1, "thread": "main", "op": op, "request": request}
                | {"args": args, "result": result, "call": at + 1, "return": at + 2}
                | {"seen": [at + 3, at + 4]}
                | {"state": {"preview": preview, "loading": True, "history": []}}
            )
    return {"model": MODEL | {"history_limit": None, "id_window": None}, "events": events}


def python_calls(case):
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(event))
    try:
        judge_case(case)
    finally:
        sys.setprofile(None)
    return calls.count("call")


def test_each_stale_write_names_its_revoker_however_old():
    findings = judge_case(stale_writes(300)).findings
    assert [(f.event, f.revoked_by) for f in findings] == [(n, 3) for n in range(4, 603, 2)]


def test_four_times_the_stale_writes_take_four_times_the_calls():
    judge_case(stale_writes(1))
    assert python_calls(stale_writes(400)) < 4.2 * python_calls(stale_writes(100))


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from([0, 1, 64, 4096, 8192, "A"]), st.integers(0, 2))))
def test_a_ledger_is_a_dict_that_keeps_its_earlier_versions(entries):
    versions = [EMPTY]
    for key, value in entries:
        versions.append(versions[-1].plus(key, value))
    for count, ledger in enumerate(versions):
        expected, rebuilt = dict(entries[:count]), EMPTY
        assert all(ledger.get(key) == expected.get(key) for key, _ in entries)
        for key in reversed(expected):
            rebuilt = rebuilt.plus(key, expected[key])
        assert (rebuilt, hash(rebuilt)) == (ledger, hash(ledger))
