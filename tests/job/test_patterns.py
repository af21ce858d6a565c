import random

import pytest

from latchwork_audit import judge_case
from latchwork_audit.evidence.case_model import load_case_model
from latchwork_audit.evidence.replay import DEFAULT_LIMITS, judge
from latchwork_audit.evidence.schema import Recording
from latchwork_scenarios.patterns import CONTROL, PATTERNS, SOUND

FAULTS = {
    "stop-send-late-finally": 'loading is false and should be true; abort is null and should be "t',
    "clear-during-set-up": 'answers is ["answer-A"] and should be []',
    "switch-then-late-answer": 'conversations is {"first": [], "second": ["answer-A"]}',
    "stop-during-tool-call": 'history is ["tool-call-A"] and should be ["tool-call-A", "cancelled',
    "interrupt-then-refill": 'queue is ["late-A"] and should be []',
}
each_pattern = pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: pattern.name)


@each_pattern
def test_the_control_is_caught_where_the_late_task_wakes(pattern):
    (finding,) = judge_case(pattern.run(CONTROL).to_json()).findings
    assert (finding.event, finding.request) == (4, "A")
    assert FAULTS[pattern.name] in finding.message
    assert pattern.run(SOUND).verdict == "pass"


@each_pattern
def test_the_control_is_right_when_nothing_overlaps(pattern):
    in_turn = sorted(pattern.steps, key=lambda step: step.request or "Z")
    assert pattern._replace(steps=in_turn).run(CONTROL).verdict == "pass"


def shuffled(steps, seed):
    """Another order, in which each request and the user keep their own."""
    turns = [step.request for step in steps]
    random.Random(seed).shuffle(turns)
    own = {who: iter([step for step in steps if step.request == who]) for who in turns}
    return [next(own[who]) for who in turns]


@each_pattern
def test_the_models_describe_both_versions_in_other_orders_too(pattern):
    for seed in range(15):
        other = pattern._replace(steps=shuffled(pattern.steps, seed))
        assert other.run(SOUND).verdict == "pass", other.steps
        case = Recording.model_validate(other.run(CONTROL).to_json())
        table = type(load_case_model(case.model))(case.model, faulty=True)
        assert judge(case, DEFAULT_LIMITS, table).verdict == "pass", other.steps


def test_an_exception_in_a_task_fails_the_case():
    class Crashes(PATTERNS[0].sound):
        def tidy(self):
            raise KeyError("abort")

    case = PATTERNS[0]._replace(sound=Crashes).run(SOUND)
    assert case.failure["message"] == "KeyError: 'abort'"
    assert case.failure["where"][-1]["thread"] == "task-A"
    assert judge_case(case.to_json()).verdict == case.verdict == "fail"
