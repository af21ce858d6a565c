"""A plan is the cases that a run is to have, before any has run."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from latchwork.evidence import Case, Verdict
from latchwork.evidence.cases import failure_record, search_record
from latchwork.report.explanation import Explanation

from .generated import Generated
from .races import Race
from .scripted import ChatScenario, Played, RealHang
from .subject import Role, Subject, Unusable

Scenario = ChatScenario | Generated | Race


class Planned(NamedTuple):
    scenario: str
    subject: str
    run: Callable[[], Case]
    expect: Verdict | None = "pass"
    """A control may be expected to fail. None means that either verdict will do."""
    group: str | None = None
    """Its group of the catalogue, or None for a user's scenario."""
    give_up: Callable[[Played], Case] | None = None
    """Makes the failed case, if the subject hangs in real time."""

    def is_met_by(self, case: Case) -> bool:
        return self.expect in (None, case.verdict)


def plan_case(
    scenario: Scenario, subject: Subject, expect: Verdict | None, group: str | None = None
) -> Planned:
    give_up = partial(hung_case, subject.role, scenario.name, scenario.kind)
    run = partial(scenario.run, subject)
    return Planned(scenario.name, subject.name, run, expect, group, give_up)


def hung_case(role: Role, scenario: str, kind: str, played: Played) -> Case:
    return role.case(
        scenario,
        kind=kind,
        verdict="fail",
        search=None if kind == "scripted" else search_record("failed", 0, {}),
        events=played.trace,
        failure=played.failure,
    )


def run_plan(plan: Iterable[Planned]) -> Iterator[Case]:
    """A hang in real time costs seconds and may cost a thread, so it ends that subject's turn."""
    hung_in: dict[str, str] = {}
    for planned in plan:
        if planned.subject in hung_in and planned.give_up:
            why = f"not run, because the subject hung in {hung_in[planned.subject]}"
            yield planned.give_up(Played([], failure_record(Explanation("deadlock", why))))
            continue
        try:
            yield planned.run()
        except RealHang as hang:
            assert planned.give_up is not None
            hung_in[planned.subject] = planned.scenario
            yield planned.give_up(hang.played)
        except Unusable as error:
            place = f"{planned.scenario} on {planned.subject}"
            raise Unusable(f"{place}: {error}") from error.__cause__
