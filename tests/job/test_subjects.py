"""The catalogue catches each faulty session, and lets sound ones pass."""

import asyncio
import threading

import pytest

from latchwork import ReplayError, after, run_script
from latchwork.kit.bridge import perform_here
from latchwork.kit.generated import Generated
from latchwork.kit.plan import run_plan
from latchwork.kit.recorder import Recorder
from latchwork.kit.steps import begin
from latchwork.kit.subject import METHODS, Subject, Unusable
from latchwork_audit import judge_case
from latchwork_chat import TicketedSession
from latchwork_scenarios import NAIVE, Effort, plan_catalogue


def plan(factory, *, strict=False, deep=False):
    subject = Subject(factory.__name__, factory, strict=strict)
    return {planned.scenario: planned for planned in plan_catalogue([subject], Effort(deep=deep))}


def audited(planned):
    """Run a case, and return it with the auditor's findings."""
    case = planned.run()
    judgement = judge_case(case.to_json())
    assert judgement.verdict == case.verdict
    return case, judgement.findings


@pytest.mark.parametrize(
    ("mutant", "scenario"),
    [
        ("PreviewUnguarded", "late-preview"),
        ("CompleteUnguarded", "cancel-then-late-complete"),
        ("FailUnguarded", "late-error"),
        ("CancelDoesNotRevoke", "cancel-then-late-complete"),
        ("ClearDoesNotRevoke", "clear-then-late-complete"),
        ("ClearKeepsHistory", "clear-empties-history"),
        ("BeginDoesNotRevoke", "supersede-old-first"),
        ("EpochAlone", "double-complete"),
        ("IdAlone", "reused-id"),
        ("SharedCancelFlag", "cancel-begin-late-complete"),
        ("SaysStaleYetWrites", "preview-after-cancel"),
        ("RefusesEverything", "normal"),
    ],
)
def test_mutants_are_caught_on_ownership(sessions, mutant, scenario):
    assert audited(plan(getattr(sessions, mutant))[scenario])[0].verdict == "fail"


@pytest.mark.parametrize(
    ("mutant", "scenario"),
    [
        ("AnyOwner", "contract-foreign-ticket"),
        ("NoIdWindow", "contract-duplicate-id"),
        ("EndlessIdWindow", "contract-id-reuse"),
        ("LongHistory", "contract-history-limit"),
        ("TakesEmptyId", "contract-empty-id"),
        ("Different", "cancel-then-late-complete"),
    ],
)
def test_the_contract_is_asked_only_when_strict(sessions, mutant, scenario):
    factory = getattr(sessions, mutant)
    assert audited(plan(factory, strict=True)[scenario])[0].verdict == "fail"
    scripts = [planned for planned in plan(factory).values() if planned.group in ("nine", "more")]
    assert {planned.run().verdict for planned in scripts} == {"pass"}


@pytest.mark.parametrize(
    ("mutant", "race"),
    [
        ("SplitPreview", "race-preview-cancel"),
        ("SplitPreview", "race-preview-begin"),
        ("SplitComplete", "race-complete-clear"),
        ("SplitComplete", "race-complete-complete"),
        ("SplitFail", "race-fail-begin"),
        ("UnlockedPreview", "race-preview-complete"),
        ("AsyncChecksThenAwaits", "race-complete-cancel"),
    ],
)
def test_only_a_race_shows_a_check_apart_from_its_write(sessions, mutant, race):
    cases = plan(getattr(sessions, mutant))
    assert {case.run().verdict for case in cases.values() if case.group == "nine"} == {"pass"}
    case, findings = audited(cases[race])
    assert case.search["claim"] == "failed"
    assert {finding.kind for finding in findings} <= {"stale-write", "violation"}
    first, second = (event for event in case.events if event["thread"] != "main")
    assert second["call"] < first["return"]
    assert {"racer-1", "racer-2"} <= {step["thread"] for step in case.failure["steps"]}


@pytest.mark.parametrize("before_check", [0, 1, 3])
@pytest.mark.parametrize("before_cancel", [0, 1, 3])
@pytest.mark.parametrize(("before_write", "claim"), [(0, "proved"), (1, "failed")])
def test_a_racing_task_reaches_every_await(before_check, before_cancel, before_write, claim):
    async def pause(times):
        for _ in range(times):
            await asyncio.sleep(0)

    class Session(TicketedSession):
        async def complete(self, ticket, answer):
            await pause(before_check)
            if self.is_live(ticket):
                await pause(before_write)
                self._append(ticket, answer)
                self._spend()

        async def cancel(self):
            await pause(before_cancel)
            super().cancel()

    assert plan(Session)["race-complete-cancel"].run().search["claim"] == claim


@pytest.mark.parametrize("sound", ["Actor", "AsyncSound"])
def test_sessions_with_a_thread_or_a_loop_of_their_own_pass(sessions, sound):
    cases = plan(getattr(sessions, sound))
    for name in ("late-preview", "reused-id", "race-complete-cancel"):
        assert audited(cases[name])[0].verdict == "pass"


@pytest.mark.parametrize("scenario", ["cancel-then-late-complete", "race-complete-cancel"])
@pytest.mark.parametrize(
    ("faulty", "says"),
    [
        ("KeepsTheLock", "never returned"),
        ("WaitsInComplete", "complete never returned"),
        ("WaitsInCancel", "cancel never returned"),
        ("SpinsInPreview", "preview never returned"),
        ("BadSnapshot", "'preview' must be a str, not NoneType"),
        ("BadConstructor", "no database"),
        ("CrashesInTheBackground", "ZeroDivisionError"),
    ],
)
def test_hangs_and_crashes_are_findings(sessions, faulty, says, scenario):
    case, findings = audited(plan(getattr(sessions, faulty))[scenario])
    assert case.verdict == "fail"
    assert says in "\n".join(map(str, findings))


def test_a_thread_stopped_before_its_snapshot_leaves_a_well_formed_trace():
    subject = Subject("ticketed", TicketedSession)
    recorder = Recorder(subject)

    def direct(script):
        perform_here(recorder.start())
        script.start("t", lambda: perform_here(recorder.call("t", begin("A"))))
        script.run("t", until=after(Recorder._attempt))
        raise RuntimeError("a crash elsewhere")

    assert run_script(direct, check=False).verdict == "failed"
    assert [(found.kind, found.event) for found in subject.role.violations(recorder.trace())] == [
        ("hang", 2)
    ]


def test_methods_may_be_set_by_the_constructor_but_not_be_missing():
    class Adapter:
        def __init__(self, names=METHODS):
            inner = TicketedSession()
            vars(self).update({name: getattr(inner, name) for name in names})

    assert plan(Adapter)["normal"].run().verdict == "pass"
    with pytest.raises(Unusable, match="lacks clear, snapshot"):
        plan(lambda: Adapter(METHODS[:-2]))["normal"].run()


def test_a_coroutine_from_a_plain_factory_is_an_error_and_no_finding(sessions):
    with pytest.raises(Unusable, match="returns a coroutine"):
        plan(lambda: sessions.AsyncSound())["normal"].run()


def test_a_violation_that_does_not_replay_is_still_in_the_evidence(sessions, monkeypatch):
    def refuse(*args, **options):
        raise ReplayError("the token no longer fits")

    monkeypatch.setattr("latchwork.kit.searching.replay", refuse)
    assert audited(plan(sessions.SplitFail)["race-fail-begin"])[0].verdict == "fail"


def test_the_order_of_calls_is_searched_even_if_they_share_nothing():
    class PerThread(threading.local):
        text = ""
        complete = fail = clear = None

        def begin(self, request_id, question):
            return request_id

        def preview(self, ticket, text):
            self.text = text

        def cancel(self):
            self.text = ""

        def snapshot(self):
            return {"preview": self.text, "loading": False, "history": []}

    case, _ = audited(plan(PerThread)["race-preview-cancel"])
    assert case.verdict == "fail"
    assert case.search["runs"] > 1, "the first schedule, in which the preview comes first, is fine"


def test_a_session_that_reads_without_a_lock_is_proved(sessions):
    races = [case for case in plan(sessions.CopyOnWrite).values() if case.group == "pairs"]
    assert {race.run().search["claim"] for race in races} == {"proved"}


def test_a_long_sleep_is_a_hang_though_time_is_virtual(sessions):
    _, findings = audited(plan(sessions.SleepsInComplete)["normal"])
    assert "complete hung: it slept or waited for 3600 s" in str(findings[0])


def test_a_hang_in_real_time_is_paid_for_once(sessions, monkeypatch):
    monkeypatch.setattr("latchwork.scripts.script.PATIENCE", 0.5)
    cases = plan(sessions.CountsForEver)
    hung, *rest = run_plan(cases[name] for name in ("generated", "normal", "race-fail-fail"))
    assert (hung.verdict, hung.events[-1]["op"], hung.events[-1]["return"]) == (
        "fail",
        "fail",
        None,
    )
    assert {(case.verdict, case.failure["message"]) for case in rest} == {
        ("fail", "not run, because the subject hung in generated")
    }


def test_an_exception_is_recorded_without_its_address(sessions):
    case, _ = audited(plan(sessions.Raises)["truncation"])
    assert case.verdict == "fail"
    assert case.events[-1]["error"] == {"type": "KeyError", "message": "<object object>"}


def test_a_triple_is_three_racing_threads(sessions):
    case, _ = audited(plan(sessions.SplitComplete, deep=True)["race-complete-cancel-begin"])
    assert case.verdict == "fail"
    assert {event["thread"] for event in case.events} == {"main", "racer-1", "racer-2", "racer-3"}


@pytest.mark.parametrize("seed", range(3))
def test_the_generator_rediscovers_each_stale_write_of_naive_in_four_calls(seed):
    case = Generated(2000, seed).run(NAIVE)
    traces = [case.events, *case.others]
    assert sorted(trace[-1]["op"] for trace in traces) == ["complete", "fail", "preview"]
    for trace in traces:
        assert len(trace) <= 4
        assert [(found.kind, found.event) for found in NAIVE.role.violations(trace)] == [
            ("stale-write", len(trace))
        ]
