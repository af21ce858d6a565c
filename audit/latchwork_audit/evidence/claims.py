"""Whether what a run says of itself holds: its plan, and each case's claims."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..checker import Limits
from .case_model import CaseModel, load_case_model
from .catalogue import SCENARIOS, departure
from .chat import Naive
from .findings import Finding
from .patterns import Pattern
from .replay import Judgement, judge
from .schema import Case, Plan, PlannedSubject

_POLICIES = {
    "ticketed": "latest-wins",
    "versioned": "first-commit-wins",
    "serial": "serial",
    "naive": "latest-wins",
}
_BASIC = {"nine", "more", "generated"}
_REQUIRED_GROUPS = {
    "naive": {"pairs"},
    "ticketed": {"pairs", "policies"},
    "versioned": {"policies"},
    "serial": {"policies"},
}
_KNOWN_GROUPS = {scenario.group for scenario in SCENARIOS.values()}
_SESSION_GROUPS = {scenario.group for scenario in SCENARIOS.values() if not scenario.subjects}
_CONTROLS = {"naive": _SESSION_GROUPS, "unguarded": {"patterns"}}
"""Each control, with the groups that need it."""


def check_plan(plan: Plan, cases: Sequence[Case]) -> Iterator[Finding]:
    planned, found = Counter(c.name for c in plan.cases), Counter(c.name for c in cases)
    for name in planned | found:
        if name not in found:
            yield Finding("forgery", "the case is planned, but missing", *name)
        elif name not in planned:
            yield Finding("forgery", "the case is not in the plan", *name)
        elif max(planned[name], found[name]) > 1:
            yield Finding("forgery", "the case occurs more than once", *name)
    if planned == found and list(planned) != list(found):
        yield Finding("forgery", "the cases are not in the plan's order")
    by_subject: dict[str, list[Case]] = {}
    for case in cases:
        by_subject.setdefault(case.subject, []).append(case)
    if sorted(subject.name for subject in plan.subjects) != sorted(by_subject):
        yield Finding("forgery", "the plan does not name each subject of the cases once")
    for control, groups in _CONTROLS.items():
        catalogued = {s.name for s in plan.subjects if groups.intersection(s.groups)}
        if catalogued and control not in catalogued:
            yield Finding("forgery", f"the plan lacks the control, {control}")
    for omitted in plan.omitted or []:
        if omitted.group in _KNOWN_GROUPS - {"client"}:
            yield Finding("forgery", f"the group {omitted.group} may not be omitted")
        elif any(omitted.group in subject.groups for subject in plan.subjects):
            yield Finding("forgery", f"the group {omitted.group} is both planned and omitted")
    for subject in plan.subjects:
        for problem in _subject_problems(subject, by_subject.get(subject.name, [])):
            yield Finding("forgery", f"the subject {subject.name} {problem}")


def _subject_problems(subject: PlannedSubject, cases: Sequence[Case]) -> Iterator[str]:
    if set(subject.groups) - {"patterns"} and any(
        (c.model, c.control) != (cases[0].model, cases[0].control) for c in cases
    ):
        yield "does not have one model and one value of control"
    groups = _KNOWN_GROUPS.intersection(subject.groups)
    if groups & _SESSION_GROUPS:
        strict = any(case.model and case.model.get("strict") for case in cases)
        required = _BASIC | _REQUIRED_GROUPS.get(subject.name, set())
        for group in sorted(required.union(["contract"] if strict else []) - groups):
            yield f"lacks the group {group}"
    built_in = [case.scenario for case in cases if case.scenario in SCENARIOS]
    for group in sorted(_KNOWN_GROUPS):
        wanted = [name for name in SCENARIOS if SCENARIOS[name].group == group in groups]
        present = [name for name in built_in if SCENARIOS[name].group == group]
        if missing := [name for name in wanted if name not in present]:
            yield f"lacks {', '.join(missing)}"
        elif present != wanted:
            yield f"has cases of the group {group} that are unplanned, repeated or out of order"


def check_case(
    case: Case, judgement: Judgement, expect: str | None, limits: Limits
) -> Iterator[str]:
    """Each way in which the case contradicts itself, its replay or its scenario."""
    if judgement.replayed and judgement.verdict not in ("unknown", case.verdict):
        yield f"the recorded verdict is {case.verdict}, but the replay gives {judgement.verdict}"
    elif not judgement.replayed and case.failure and case.verdict == "pass":
        yield "it has a failure, yet its verdict is pass"
    if case.model is None:
        if any(case.traces) or (case.verdict == "fail" and not case.failure):
            yield "with no model, it must have no events, and a failure if it failed"
    elif case.schedule != _schedule(case):
        yield "its schedule is not the one that its events show"
    yield from _search_problems(case)
    yield from _role_problems(case, expect)
    if table := _exact_table(case):
        exact = judge(case, limits, table)
        for finding in exact.findings[:1]:
            place = f"event {finding.event}: " if finding.event else ""
            yield f"this is not what {case.subject} does: {place}{finding.message}"
    if scenario := SCENARIOS.get(case.scenario):
        if case.kind != scenario.kind:
            yield f"this scenario is {scenario.kind}"
        if not scenario.subjects and (case.model or {}).get("name") not in _POLICIES.values():
            yield "this scenario has a chat model"
        if scenario.subjects and (
            case.subject not in scenario.subjects
            or case.model != scenario.subjects[case.subject]
            or case.control != (case.subject in _CONTROLS)
        ):
            yield "its subject, its model or its being a control is not this scenario's"
        for number, trace in enumerate(case.traces if scenario.phases else []):
            faults = {f.kind for f in judgement.findings if f.trace in (number, None)}
            may_end_early = bool(faults & {"hang", "error", "failure"})
            if problem := departure(scenario, trace, may_end_early):
                which = f"other trace {number}" if number else "the trace"
                yield f"{which} is not the scenario's: {problem}"


def _exact_table(case: Case) -> CaseModel | None:
    """What a control really does. A forged trace of it would break its model just as well."""
    if case.subject == "naive" and case.model == _reserved_model("naive"):
        return Naive()
    if case.subject == "unguarded" and case.model:
        model = load_case_model(case.model)
        return type(model)(case.model, faulty=True) if isinstance(model, Pattern) else None
    return None


def _schedule(case: Case) -> list[str]:
    turns = sorted(
        (position, event.thread) for event in case.events for position in event.positions
    )
    return [thread for thread, _ in groupby(thread for _, thread in turns)]


def _search_problems(case: Case) -> Iterator[str]:
    if (case.kind == "scripted") != (case.search is None) or (case.others and not case.search):
        yield "only a generated or explored case has a search and other traces, and it must"
    if case.search and (case.search.claim == "failed") != (case.verdict == "fail"):
        yield f"its search claims {case.search.claim}, yet its verdict is {case.verdict}"
    if case.search and case.search.claim == "proved" and case.kind == "generated":
        yield "a generated search cannot be a proof"


def _role_problems(case: Case, expect: str | None) -> Iterator[str]:
    if case.subject in _POLICIES and case.model != _reserved_model(case.subject):
        yield f"it does not have the model of {case.subject}"
    is_chat = case.model and case.model.get("name") in _POLICIES.values()
    if is_chat and case.control != (case.subject == "naive"):
        yield "naive is a control, and no other chat subject is"
    scenario = SCENARIOS.get(case.scenario)
    if not case.control and expect != "pass":
        yield "the plan must expect a real subject to pass"
    elif case.control and scenario and scenario.control and expect != scenario.control:
        # A search may be too small to be sure of catching the control.
        if expect or case.kind == "scripted":
            yield f"the plan must expect the control to {scenario.control}"


def _reserved_model(subject: str) -> dict[str, object]:
    strict = subject != "naive"
    limit = 8 if strict else None
    return {
        "name": _POLICIES[subject],
        "strict": strict,
        "results": strict,
        "history_limit": limit,
        "id_window": limit,
    }
