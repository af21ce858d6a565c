"""The checker against a brute force that shares no code with it, and its limits and witnesses."""

import json
import random

import pytest

from latchwork_audit import BLOCKED, Call, InputError, Limits, audit_trace, check, checker, search
from latchwork_audit.models import load_model
from latchwork_audit.traces import monitor


def register(state, op, args):
    if op == "cas":
        return (args[1], True) if state == args[0] else (state, False)
    return (args[0], None) if op == "write" else (state, state)


def kv(state, op, args):
    value = state.get(args[0], "")
    if op == "get":
        return state, value
    return {**state, args[0]: {"put": args[-1], "append": value + args[-1], "delete": ""}[op]}, None


def queue(state, op, args):
    if op == "enqueue":
        return [*state, *args], None
    return state[1:], state[0] if state else None


def members(state, op, args):
    if op == "read":
        return state, sorted(state)
    if op == "contains":
        return state, args[0] in state
    after = state | {*args} if op == "add" else state - {*args}
    return after, after != state


def chat(policy):
    def step(live, op, args):
        if op == "begin":
            return [*([] if policy == "latest-wins" else live), args[0]], "STARTED"
        if op == "cancel":
            return [], None
        if args[0] not in live or (policy == "serial" and op != "fail" and live[0] != args[0]):
            return live, False
        if op == "complete" and policy == "first-commit-wins":
            return [], True
        return [other for other in live if op == "preview" or other != args[0]], True

    def draw(rng, n):
        op = rng.choice(["begin", "begin", "cancel", "preview", "complete", "fail"])
        request = f"r{n if op == 'begin' else rng.randrange(n + 1)}"
        return op, {"cancel": [], "fail": [request]}.get(op, [request, "text"])

    return step, [], draw


def one_of(*makers):
    def draw(rng, n):
        op, *kinds = rng.choice(makers).split()
        values = {
            "n": range(3),
            "key": "kkkj",
            "text": ["a", "b", "ab"],
            "item": [n, n, n, 0, None],
        }
        values["unique"] = [n]
        return op, [rng.choice(values[kind]) for kind in kinds]

    return draw


SPECS = {
    "cas-register": (register, None, one_of("read", "write n", "cas n n")),
    "kv": (kv, {}, one_of("get key", "get key", "put key text", "append key text", "delete key")),
    "queue": (queue, [], one_of("enqueue item", "dequeue")),
    "set": (members, set(), one_of("add n", "add n", "remove n", "contains n", "read")),
    **{policy: chat(policy) for policy in ["latest-wins", "first-commit-wins", "serial"]},
}


def brute_force(step, state, calls):
    if all(call.end is None for call in calls):
        return True
    for call in calls:
        if not any(other.end is not None and other.end < call.start for other in calls):
            after, result = step(state, call.op, call.args)
            rest = [other for other in calls if other is not call]
            if (call.end is None or result == call.result) and brute_force(step, after, rest):
                return True
    return False


def history(model, rng, size, width=4.0, lost=0.15, wrong=0.3):
    """A run of the specification, in which some calls get the result of another such call."""
    step, state, draw = SPECS[model]
    calls = []
    for n in range(size):
        op, args = draw(rng, n)
        start, end = n - rng.random() * width, n + rng.random() * width
        after, result = step(state, op, args)
        is_lost = rng.random() < lost
        state = state if is_lost and rng.random() < 0.5 else after
        calls.append(Call(op, args, result, start, None if is_lost else end))
    for call in calls:
        if rng.random() < wrong:
            call.result = rng.choice([other.result for other in calls if other.op == call.op])
    return calls


def write_trace(path, calls):
    lines = []
    for n, call in enumerate(calls):
        lines.append((call.start, {"call": n, "op": call.op, "args": call.args}))
        if call.end is not None:
            lines.append((call.end, {"return": n, "result": call.result}))
    path.write_text(
        "".join(json.dumps(line) + "\n" for _, line in sorted(lines, key=lambda x: x[0]))
    )
    return path


@pytest.mark.parametrize("model", SPECS)
@pytest.mark.parametrize("pause", [1, 256])
def test_agrees_with_brute_force(model, pause, monkeypatch, rounds=400):
    monkeypatch.setattr(search, "_PAUSE_EVERY", pause)
    monkeypatch.setattr(checker, "_TURNS_ALONE", 1)
    rng = random.Random(f"{model}{pause}")
    verdicts = set()
    for _ in range(rounds):
        calls = history(model, rng, rng.randint(1, 8), rng.choice([0.4, 1.5, 4]))
        outcome = check(calls, model)
        assert outcome.verdict == ("ok" if brute_force(*SPECS[model][:2], calls) else "violation")
        assert pause == 1 or all(witness.states for witness in outcome.witnesses)
        verdicts.add(outcome.verdict)
    assert verdicts == {"ok", "violation"}


@pytest.mark.parametrize("model", SPECS)
def test_streaming_agrees_wherever_the_history_is_cut(model, tmp_path, monkeypatch, rounds=60):
    monkeypatch.setattr(monitor, "SWEEP_LINES", 3)
    monkeypatch.setattr(monitor, "_LONG", 0)
    rng = random.Random(model)
    verdicts = set()
    for _ in range(rounds):
        calls = history(model, rng, 30, rng.choice([0.7, 1.5, 3]), rng.choice([0, 0.05]), 0.04)
        verdict = audit_trace(write_trace(tmp_path / "trace", calls), model).verdict
        assert verdict == check(calls, model).verdict
        verdicts.add(verdict)
    assert verdicts == {"ok", "violation"}


@pytest.mark.parametrize("model", SPECS)
def test_a_tight_memory_limit_never_gives_a_wrong_verdict(model, tmp_path, monkeypatch, rounds=40):
    monkeypatch.setattr(monitor, "SWEEP_LINES", 8)
    monkeypatch.setattr(monitor, "_LONG", 0)
    rng = random.Random(model)
    verdicts = set()
    for _ in range(rounds):
        calls = history(model, rng, 40, rng.choice([0.7, 3]), 0.05, 0.03)
        trace = write_trace(tmp_path / "trace", calls)
        verdict = audit_trace(trace, model, Limits(megabytes=0.03)).verdict
        assert verdict in ("unknown", check(calls, model).verdict)
        verdicts.add(verdict)
    assert verdicts != {"unknown"}


@pytest.mark.parametrize("model", ["cas-register", "kv", "queue", "set"])
def test_long_histories_need_little_memory(model, monkeypatch):
    monkeypatch.setitem(SPECS, "queue", (queue, [], one_of("enqueue unique", "dequeue")))
    calls = history(model, random.Random(1), 2000, width=4, lost=0.002, wrong=0)
    assert check(calls, model, Limits(megabytes=100)).verdict == "ok"


@pytest.mark.parametrize(("model", "lost"), [("cas-register", 0.03), ("kv", 0.03), ("queue", 0)])
def test_a_late_fault_in_a_long_history_is_found(model, lost, monkeypatch):
    monkeypatch.setitem(SPECS, "queue", (queue, [], one_of("enqueue unique", "dequeue")))
    calls = history(model, random.Random(2), 1000, width=4, lost=lost, wrong=0)
    wrong = [call for call in calls if call.op in ("read", "get", "dequeue") and call.end][-5]
    wrong.result = "never written"
    assert check(calls, model, Limits(megabytes=100)).witness.call.result == "never written"


def test_foresight_is_not_misled_by_a_call_that_took_effect_before_a_cut():
    dequeue = Call("dequeue", (), "item", 0, 5)
    starts = [((), frozenset([dequeue]))]
    assert any(search.Search(load_model("queue"), [dequeue], starts, future=[dequeue]).run())


def test_calls_that_touch_in_time_overlap():
    write, read = Call("write", (1,), None, 0, 5), Call("read", (), None, 5, 6)
    assert check([write, read], "cas-register").verdict == "ok"
    read.start = 5.1
    assert check([write, read], "cas-register").verdict == "violation"


def test_a_lost_call_takes_effect_once_at_most():
    calls = [Call("write", (1,), start=0), Call("read", (), 1, 1, 2)]
    calls += [Call("write", (2,), None, 3, 4), Call("read", (), 1, 5, 6)]
    assert check(calls, "cas-register").verdict == "violation"
    assert check([*calls, Call("write", (1,), start=0)], "cas-register").verdict == "ok"


def test_the_witness_is_the_few_calls_at_fault():
    calls = [Call("write", (n,), None, 2 * n, 2 * n + 1, f"w{n}") for n in range(100)]
    calls += [Call("write", ("x",), None, 200, 210, "slow"), Call("read", (), 3, 201, 202, "r")]
    witness = check(calls, "cas-register").witness
    assert [call.where for call in witness.calls] == ["w98", "w99", "slow", "r"]
    assert {state for state, _ in witness.states} == {99, "x"}
    assert "> r [201..202]: read() -> 3" in str(witness)
    assert json.loads(json.dumps(witness.to_json()))["call"]["result"] == 3


def test_foresight_does_not_move_the_blame():
    calls = [Call("enqueue", (n,), None, n, n + 0.5) for n in range(10)]
    calls += [Call("dequeue", (), n, 20 + at, 20.5 + at) for at, n in enumerate([0, 1, 2, 4, 3])]
    witness = check(calls, "queue").witness
    assert (witness.call.result, witness.states[0].expected) == (4, 3)


def test_a_lost_member_is_found_among_many_lost_adds():
    calls = [Call("add", (n,), None, n, n + 0.5 if n % 2 else None) for n in range(200)]
    calls.append(Call("read", (), [n for n in range(200) if n != 77], 300, 301))
    witness = check(calls, "set", Limits(megabytes=50)).witness
    assert witness.call.op == "read"
    assert witness.note.startswith("the read lacks [77]")


class Log:
    """Every order gives another state, so no pruning helps."""

    def init(self):
        return ()

    def step(self, state, call):
        return (state, len(state)) if call.op == "size" else ((*state, call.args[1]), None)

    def partition(self, call):
        return call.args[0]


HARD = [Call("add", ("hard", n), None, 0, 1) for n in range(20)] + [
    Call("size", ("hard",), 0, 2, 3)
]


@pytest.mark.parametrize(
    ("limits", "reason"), [(Limits(seconds=0), "0 s"), (Limits(megabytes=1), "1 MB")]
)
def test_a_limit_gives_unknown(limits, reason):
    outcome = check(HARD, Log, limits)
    assert outcome.verdict == "unknown"
    assert outcome.reason == f'the search in "hard" reached the limit of {reason}'


def test_a_hard_part_does_not_hide_a_violation():
    assert check([*HARD, Call("size", ("easy",), 1, 0, 1)], Log).witness.part == "easy"


class Lock:
    def init(self):
        return False

    def step(self, held, call):
        if call.op == "acquire":
            return True, BLOCKED if held else None
        if call.op == "release":
            return False, None


def test_a_blocked_call_cannot_return():
    calls = [Call("acquire", (), None, 0, 1), Call("acquire", (), None, 2, 5)]
    assert check(calls, Lock).verdict == "violation"
    assert check([*calls, Call("release", (), None, 3, 4)], Lock).verdict == "ok"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state, call: None, 'unknown operation "op"'),
        (lambda state, call: 1 / 0, "raised ZeroDivisionError"),
        (lambda state, call: state, r"must return \(state, result\)"),
        (lambda state, call: ([], None), "use tuples"),
    ],
)
def test_a_mistake_in_a_model_is_no_verdict(step, message):
    model = Lock()
    model.step = step
    with pytest.raises(InputError, match=message):
        check([Call("op", (), None, 0, 1)], model)
