"""The audit of the reference run, and of copies that were damaged or forged."""

import copy
import hashlib
import json
import os
import random
import re
import sys
from functools import cache
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latchwork_audit import ANY, InputError, audit_run, judge_case
from latchwork_audit.evidence.case_model import CASE_MODELS, CaseModel

REFERENCE = Path(__file__).resolve().parents[2] / "evidence/reference"
WORDS = ["STARTED", "DUPLICATE", "ACCEPTED", "COMMITTED", "FAILED", "STALE", "QUEUED", None]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@cache
def stored(name):
    return json.dumps(json.loads((REFERENCE / name).read_bytes()))


class Run:
    """An editable copy of the reference run. Saving it pins the hashes again, as a forger would."""

    def __init__(self, folder):
        self.folder = folder
        self.cases = json.loads(stored("results.json"))["cases"]
        self.plan = json.loads(stored("plan.json"))
        self.manifest = json.loads(stored("manifest.json"))

    def case(self, scenario, subject):
        return next(c for c in self.cases if (c["scenario"], c["subject"]) == (scenario, subject))

    def replan(self):
        expected = {(c["scenario"], c["subject"]): c["expect"] for c in self.plan["cases"]}
        names = [(case["scenario"], case["subject"]) for case in self.cases]
        self.plan["cases"] = [
            {"scenario": name[0], "subject": name[1], "expect": expected.get(name, "pass")}
            for name in names
        ]

    def own(self, *cases):
        """Become a run of users' scenarios alone."""
        self.cases = list(cases)
        self.replan()
        self.plan["subjects"] = [{"name": s, "groups": []} for s in {c["subject"] for c in cases}]
        return self

    def save(self, **style):
        self.folder.mkdir(exist_ok=True)
        documents = {"results.json": {"format": 1, "cases": self.cases}, "plan.json": self.plan}
        for name, document in {**documents, "manifest.json": self.manifest}.items():
            data = json.dumps(document, **style).encode()
            (self.folder / name).write_bytes(data)
            self.manifest["files"].update({name: sha256(data)} if name in documents else {})
        return self.folder


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "我的 run")


def renumber(case):
    """Make a scripted case consistent again after its events were edited."""
    position = 0
    for n, event in enumerate(case["events"], 1):
        event.update({"n": n, "call": position + 1, "return": position + 2})
        event["seen"] = event["seen"] and [position + 3, position + 4]
        position += 4 if event["seen"] else 2
    case["schedule"] = [thread for thread, _ in groupby(e["thread"] for e in case["events"])]


def test_the_reference_run_is_sound_and_left_alone(audit):
    before = {path: path.read_bytes() for path in REFERENCE.iterdir()}
    digest = sha256((REFERENCE / "manifest.json").read_bytes())
    result = audit(REFERENCE, "--archived", "--expect-digest", digest.upper())
    assert result.exit_code == 0, result.output
    assert (
        "late-preview on naive, event 4: stale preview of request A, revoked by event 2 "
        '(begin B): preview "answer-B" became "answer-A"'
    ) in result.stdout
    assert re.search(r"harness's own claim.*\n(.*\n)*  ticketed: .* within .*=", result.stdout)
    assert before == {path: path.read_bytes() for path in REFERENCE.iterdir()}


def test_json_names_each_stale_write(audit):
    report = json.loads(audit(REFERENCE, "--archived", "--json").stdout)
    nine = [case for case in report["cases"] if case["subject"] == "naive"][:9]
    assert [case["status"] for case in nine].count("caught") == 7
    found = [
        (f["event"], f["request"], f["revoked_by"], f["overwritten"]) for f in nine[1]["findings"]
    ]
    history = {"before": [], "after": [["question-A", "answer-A"]]}
    assert found == [(4, "A", 3, {"history": history})]


def test_reformatting_passes_but_changes_the_digest(audit, run):
    digest = sha256(run.save().joinpath("manifest.json").read_bytes())
    folder = run.save(indent=1, sort_keys=True)
    assert audit(folder, "--archived").exit_code == 0
    assert audit(folder, "--archived", "--expect-digest", digest).exit_code == 1


def change_state(run, case, event, pick):
    state = event["state"]
    changes = [("preview", state["preview"] + "x"), ("loading", not state["loading"])]
    changes += [("history", [["q", "a"], *state["history"]])]
    changes += [("preview", "")] if state["preview"] else []
    changes += [("history", state["history"][1:])] if state["history"] else []
    state.update([pick(changes)])


def change_word(run, case, event, pick):
    event["result"] = pick([word for word in WORDS if word != event["result"]])


def change_verdict(run, case, event, pick):
    case["verdict"] = {"pass": "fail", "fail": "pass"}[case["verdict"]]
    run.plan["cases"][run.cases.index(case)]["expect"] = pick(["pass", "fail", None])


def change_role(run, case, event, pick):
    other_model = {**case["model"], "results": not case["model"]["results"]}
    case.update(pick([{"control": not case["control"]}, {"model": None}, {"model": other_model}]))


def edit_list(items, item, pick):
    index = next(n for n, other in enumerate(items) if other is item)
    edit = pick(["drop", "repeat", "swap"])
    if edit == "swap":
        other = pick([n for n, other in enumerate(items) if other != item])
        items[index], items[other] = items[other], item
    else:
        items[index : index + 1] = [] if edit == "drop" else [item, copy.deepcopy(item)]
    return edit


def edit_events(run, case, event, pick):
    before = copy.deepcopy(case["events"])
    edit_list(case["events"], event, pick)
    if pick([True, False]):
        tidy = copy.deepcopy(case)
        renumber(tidy)
        case.update(tidy if tidy["events"] != before else {})


def edit_cases(run, case, event, pick):
    # The order of whole groups and subjects is the plan's to choose, so a swap keeps the plan.
    if edit_list(run.cases, case, pick) != "swap" and pick([True, False]):
        run.replan()


def graft(run, case, event, pick):
    donor = pick(
        [c for c in run.cases if c["kind"] == "scripted" and c["events"] != case["events"]]
    )
    case.update({key: donor[key] for key in ("events", "schedule", pick(["verdict", "events"]))})


def cut_short_with_an_excuse(run, case, event, pick):
    case["events"].pop()
    renumber(case)
    case["failure"] = {"kind": pick(["deadlock", "violation"]), "message": "", "steps": []}
    case["verdict"] = "fail"


FORGERIES = [change_state, change_word, change_verdict, change_role, edit_events, edit_cases]
FORGERIES += [graft, cut_short_with_an_excuse]


@pytest.mark.parametrize("forge", FORGERIES)
@settings(max_examples=7, derandomize=True, deadline=None, database=None)
@given(rng=st.randoms(use_true_random=True))
def test_a_forgery_fails_though_it_is_pinned_again(tmp_path_factory, forge, rng):
    run = Run(tmp_path_factory.getbasetemp() / "forged")
    subject = rng.choice(["naive", "naive", "ticketed", "versioned", "serial"])
    case = rng.choice([c for c in run.cases if (c["kind"], c["subject"]) == ("scripted", subject)])
    forge(run, case, rng.choice(case["events"]), rng.choice)
    assert audit_run(run.save(), archived=True).verdict == "violation"


def test_no_state_or_word_of_a_real_session_can_be_changed(run):
    for case in run.cases:
        is_session = case["subject"] in ("ticketed", "versioned", "serial")
        if is_session and case["kind"] == "scripted" and len(case["events"]) < 10:
            for event in case["events"]:
                event["state"]["loading"] ^= True
                assert judge_case(case).verdict == "fail"
                event["state"]["loading"] ^= True
            assert judge_case(case).verdict == "pass"


def only(run, *subjects):
    run.cases = [case for case in run.cases if case["subject"] in subjects]
    run.plan["subjects"] = [each for each in run.plan["subjects"] if each["name"] in subjects]
    run.replan()
    return run


def change_field(run, case, event, pick):
    field, value = pick(list(event["state"].items()))
    if isinstance(value, list):
        event["state"][field] = pick([[*value, "x"], value[1:] if value else ["answer-A"]])
    elif isinstance(value, dict):
        value[pick(list(value))].append("answer-A")
    else:
        event["state"][field] = not value if isinstance(value, bool) else f"{value}x"


def change_pattern_role(run, case, event, pick):
    changes = [{"control": not case["control"]}, {"model": None}, {"model": {"name": "other"}}]
    case.update(pick([*changes, {"subject": "other"}]))
    run.replan()


def drop_control(run, case, event, pick):
    only(run, "guarded")


def graft_pattern(run, case, event, pick):
    twins = [c for c in run.cases if c["scenario"] == case["scenario"] and c is not case]
    case.update({key: twins[0][key] for key in ("events", pick(["verdict", "events"]))})


PATTERN_FORGERIES = [change_field, change_word, change_verdict, change_pattern_role, edit_events]
PATTERN_FORGERIES += [edit_cases, drop_control, graft_pattern, cut_short_with_an_excuse]


@pytest.mark.parametrize("forge", PATTERN_FORGERIES)
def test_a_forged_pattern_fails(run, forge):
    honest = copy.deepcopy(only(run, "unguarded", "guarded"))
    assert audit_run(honest.save(), archived=True).verdict == "ok"
    for index in range(10):
        run, pick = copy.deepcopy(honest), random.Random(index).choice
        forge(run, run.cases[index], pick(run.cases[index]["events"]), pick)
        assert audit_run(run.save(), archived=True).verdict == "violation"


def without(op):
    return lambda case: [event for event in case["events"] if event["op"] != op]


def repeating(op):
    return lambda case: [dict(e) for e in case["events"] for _ in range(1 + (e["op"] == op))]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (without("error"), "call A has no outcome"),
        (repeating("error"), "error of call A after its outcome"),
        (repeating("attempt"), "call A makes more than 2 attempts"),
        (without("cancel"), "is end on main, not cancel"),
        (without("end"), "it lacks end"),
    ],
)
def test_a_forged_trace_of_the_client_fails(audit, run, edit, message):
    case = only(run, "async-client").case("client-cancel-retry", "async-client")
    case.update(events=max([case["events"], *case["others"]], key=len), others=[])
    case["events"] = edit(case)
    renumber(case)
    result = audit(run.save(), "--archived")
    assert result.exit_code == 1
    assert message in result.stdout


def test_the_client_may_not_choose_its_own_limits(audit, run):
    for case in only(run, "async-client").cases:
        case["model"]["attempts"] = 3
    assert "is not this scenario's" in audit(run.save(), "--archived").stdout


@pytest.mark.parametrize(
    ("subjects", "omitted", "code", "message"),
    [
        (["unguarded", "guarded"], "client", 0, "the group client: no extra"),
        (["unguarded", "guarded"], "other", 1, "the case has vanished"),
        (["async-client"], "patterns", 1, "may not be omitted"),
        (["unguarded", "guarded", "async-client"], "client", 1, "both planned and omitted"),
    ],
)
def test_only_the_client_may_be_omitted(audit, tmp_path, subjects, omitted, code, message):
    baseline = only(Run(tmp_path / "old"), "unguarded", "guarded", "async-client").save()
    run = only(Run(tmp_path / "new"), *subjects)
    run.plan["omitted"] = [{"group": omitted, "reason": "no extra"}]
    result = audit(run.save(), "--archived", "--baseline", baseline)
    assert result.exit_code == code
    assert message in result.stdout


def rewrite(name, old, new):
    def damage(folder):
        (folder / name).write_text((folder / name).read_text().replace(old, new, 1))

    return damage


@pytest.mark.parametrize(
    ("damage", "code", "message"),
    [
        (lambda folder: folder.rename(folder.with_name("gone")), 2, "no such folder"),
        (lambda folder: (folder / "manifest.json").unlink(), 2, "has no manifest.json"),
        (lambda folder: (folder / "results.json").unlink(), 2, "results.json is missing"),
        (lambda folder: os.truncate(folder / "results.json", 99), 2, "results.json is truncated"),
        (lambda folder: (folder / "plan.json").write_text("[" * 10**5), 2, "not valid JSON"),
        (lambda folder: (folder / "link").symlink_to("plan.json"), 2, "cannot hold a link"),
        (rewrite("results.json", '"format": 1', '"format": 2'), 2, "unknown format 2"),
        (rewrite("plan.json", '"format": 1', '"format": true'), 2, "unknown format true"),
        (rewrite("results.json", '"n": 1', '"n": 2, "n": 1'), 2, 'the key "n" occurs twice'),
        (rewrite("results.json", '"n": 1', '"n": true'), 2, "at cases[0].events[0].n"),
        (rewrite("results.json", '"loading": true', '"loading": 1'), 2, "event 1, state"),
        (rewrite("manifest.json", '"plan.json"', '"../plan.json"'), 2, "could leave its folder"),
        (rewrite("manifest.json", '"latchwork/', '"/latchwork/'), 2, "could leave its folder"),
        (rewrite("manifest.json", '"plan.json"', '"C:plan.json"'), 2, "could leave its folder"),
        (rewrite("results.json", "{", "{ "), 1, "results.json has changed"),
        (lambda folder: (folder / "extra").touch(), 1, "extra is not listed"),
    ],
)
def test_damaged_evidence_gets_a_clear_message(audit, run, damage, code, message):
    folder = run.own(run.case("normal", "ticketed") | {"scenario": "mine"}).save()
    assert audit(folder, "--archived").exit_code == 0
    damage(folder)
    result = audit(folder, "--archived")
    assert result.exit_code == code
    assert message in result.output


def test_any_value_replaced_by_any_other_is_handled(run):
    case = run.case("race-complete-clear", "naive") | {"others": []}
    holders = [case, case["model"], *case["events"], case["events"][0]["args"]]
    refused = 0
    for holder in [*holders, case["events"][-1]["state"]]:
        for key, original in list(holder.items()):
            for holder[key] in (None, 0, "x", [], {}, [[]]):
                try:
                    assert judge_case(case).verdict in ("pass", "fail", "unknown")
                except InputError:
                    refused += 1
            holder[key] = original
    assert refused > 100


def test_sources(audit, run, tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/session.py").write_bytes(b"one\r\ntwo\r\n")
    installed = Path(audit_run.__code__.co_filename).read_bytes()
    run.manifest["sources"] = {
        "app/session.py": sha256(b"one\ntwo\n"),
        "latchwork_audit/evidence/audit.py": sha256(installed),
    }
    folder = run.own(run.case("normal", "ticketed") | {"scenario": "mine"}).save()
    result = audit(folder)
    assert result.exit_code == 1
    assert re.search("app/session.py cannot be found.*--sources DIR.*--archived", result.stdout)
    assert audit(folder, "--sources", tmp_path).exit_code == 0
    monkeypatch.chdir(tmp_path)
    assert audit(folder).exit_code == 0
    (tmp_path / "app/session.py").write_text("changed")
    assert "app/session.py differs" in audit(folder).stdout


def users_case(kind):
    """A case of a user's own, under one name whatever its kind."""
    source = {"fail": ("late-preview", "naive"), "proved": ("race-complete-clear", "ticketed")}
    case = Run(None).case(*source.get(kind, source["proved"]))
    case.update(scenario="mine", subject="app\x1b[2J", control=False)
    if kind == "sampled":
        case["search"]["claim"] = "sampled"
    if kind == "no model":
        case.update(model=None, events=[], others=[])
    if kind == "new model":
        case["model"] = {"name": "os:system"}
    if kind == "renamed":
        case["scenario"] = "other"
    return case


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        (None, "fail", 1, "stale preview"),
        (None, "no model", 3, "intact but unaudited"),
        (None, "new model", 3, "the model os:system is unknown"),
        ("proved", "proved", 0, "1 sound"),
        ("proved", "fail", 1, "newly fails"),
        ("fail", "fail", 0, "Failing in the baseline too"),
        ("fail", "proved", 0, "1 sound"),
        ("proved", "sampled", 1, "only sampled"),
        ("sampled", "proved", 0, "1 sound"),
        ("proved", "renamed", 1, "vanished"),
        ("proved", "no model", 1, "no longer audited"),
        ("no model", "no model", 0, "intact but unaudited"),
    ],
)
def test_the_gate(audit, tmp_path, old, new, code, message):
    folder = Run(tmp_path / "new").own(users_case(new)).save()
    gate = ["--baseline", Run(tmp_path / "old").own(users_case(old)).save()] if old else []
    result = audit(folder, "--archived", "--junit", tmp_path / "junit.xml", *gate)
    assert result.exit_code == code
    assert message in result.stdout
    assert "\x1b" not in result.stdout
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert (suite.get("failures") != "0", suite.get("errors") != "0") == (code == 1, code == 3)


@pytest.mark.parametrize("expect", ["fail", None])
def test_a_control_that_is_no_longer_caught(audit, run, expect):
    missed = run.case("normal", "naive")
    run.case("generated", "naive").update(
        {key: missed[key] for key in ("events", "schedule", "verdict", "failure")}, others=[]
    )
    run.case("generated", "naive")["search"]["claim"] = "sampled"
    run.plan["cases"][run.cases.index(run.case("generated", "naive"))]["expect"] = expect
    assert audit(run.save(), "--archived").exit_code == (1 if expect else 0)
    assert "no longer caught" in audit(run.folder, "--archived", "--baseline", REFERENCE).stdout


def test_a_tampered_baseline_excuses_nothing(audit, tmp_path):
    new, old = (Run(tmp_path / name).own(users_case("fail")).save() for name in ("new", "old"))
    rewrite("results.json", "{", "{ ")(old)
    result = audit(new, "--archived", "--baseline", old)
    assert result.exit_code == 1
    assert "in the baseline" in result.stdout


def test_accepting_a_run(audit, tmp_path):
    folder = Run(tmp_path / "new").own(users_case("fail")).save()
    baseline = Run(tmp_path / "old").own(users_case("proved")).save()
    gate = [folder, "--archived", "--baseline", baseline]
    assert [audit(*gate, *more).exit_code for more in ([], ["--accept"], [])] == [1, 0, 0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "old"]

    (baseline / "notes.txt").write_text("precious")
    assert "notes.txt, which is not evidence" in audit(*gate, "--accept").stderr
    assert audit(folder, "--archived", "--baseline", folder, "--accept").exit_code == 2
    rewrite("results.json", "{", "{ ")(folder)
    assert audit(folder, "--archived", "--baseline", tmp_path / "other", "--accept").exit_code == 1
    assert not (tmp_path / "other").exists()


def test_a_report_is_never_written_into_the_evidence(audit, run):
    assert audit(run.save(), "--archived", "--junit", run.folder / "junit.xml").exit_code == 2
    assert not (run.folder / "junit.xml").exists()


@pytest.mark.parametrize(("cleared_first", "verdict"), [(True, "fail"), (False, "pass")])
def test_a_race_is_judged_from_its_overlapping_calls(run, cleared_first, verdict):
    """A completion is checked, `clear` runs, and only then is the answer written."""
    case = run.case("clear-then-late-complete", "naive")
    clear, complete = case["events"][2:]
    complete.update({"n": 3, "call": 9, "return": 14, "seen": [15, 16]})
    clear.update({"n": 4, "call": 10, "return": 11, "seen": [12, 13]})
    case["events"][2:] = [complete, clear]
    if not cleared_first:
        complete["state"]["history"] = []
    judgement = judge_case(case)
    assert judgement.verdict == verdict
    assert [(f.kind, f.event, f.revoked_by) for f in judgement.findings] == [
        ("stale-write", 3, 4)
    ] * cleared_first
    for finding in judgement.findings:
        assert "event 3 [9..14]: complete" in str(finding.witness)
        assert "event 4 [10..11]: clear" in str(finding.witness)


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ({"return": None, "seen": None, "state": None}, "hang"),
        ({"error": {"type": "KeyError", "message": "'A'"}}, "error"),
    ],
)
def test_a_hang_or_an_exception_is_a_finding(run, ending, kind):
    case = run.case("normal", "naive")
    case["events"][-1].update(ending, result=None)
    assert [(finding.kind, finding.event) for finding in judge_case(case).findings] == [(kind, 3)]


def test_a_new_model_is_one_class_and_one_line(run, monkeypatch):
    class Tally(CaseModel):
        def __init__(self, settings):
            self.first = settings["first"]

        def init(self):
            return self.first

        def step(self, count, call):
            return (count, count) if call.op == "snapshot" else (count + 1, ANY)

    monkeypatch.setitem(sys.modules, "latchwork_audit.evidence.tally", SimpleNamespace(Tally=Tally))
    monkeypatch.setitem(CASE_MODELS, "tally", "tally:Tally")
    case = run.case("normal", "ticketed") | {"model": {"name": "tally", "first": 10}}
    for event, count in zip(case["events"], [11, 12, 12], strict=True):
        event["state"] = count
    assert list(map(str, judge_case(case).findings)) == [
        "normal on ticketed, event 3: snapshot gave 12 where the model gives 13"
    ]
