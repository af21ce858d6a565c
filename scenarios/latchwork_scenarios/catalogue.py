"""Which subject goes through which scenario, and what the control should make of it."""

from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import NamedTuple

from latchwork.evidence import Verdict
from latchwork.kit.generated import Generated
from latchwork.kit.plan import Planned, Scenario, plan_case
from latchwork.kit.races import Race
from latchwork.kit.scripted import ChatScenario, scenarios_in
from latchwork.kit.subject import Subject
from latchwork_chat import SerialSession, TicketedSession, VersionedSession

from . import client, contract, more, nine, patterns, policies, races
from .naive import NaiveSession

EXAMPLES = 100
"""Generated examples for a user's subject, by default."""
BUILT_IN_EXAMPLES = 30
"""Fewer for each of the built-in sessions, which keeps the default run short."""
_CONTROL_EXAMPLES = 2_000
"""The control's search stops once it has each kind of stale write, long before this."""
_NAIVE_PASSES = ("normal", "truncation", "clear-empties-history")

NAIVE = Subject("naive", NaiveSession, control=True)
BUILT_IN = [
    Subject("ticketed", TicketedSession, TicketedSession.policy, strict=True, results=True),
    Subject("versioned", VersionedSession, VersionedSession.policy, strict=True, results=True),
    Subject("serial", SerialSession, SerialSession.policy, strict=True, results=True),
]


class Effort(NamedTuple):
    examples: int = EXAMPLES
    seed: int = 0
    deep: bool = False


def plan_catalogue(subjects: Sequence[Subject], effort: Effort) -> Iterator[Planned]:
    for subject in subjects:
        for group, scenarios in _groups(subject, effort).items():
            for scenario in scenarios:
                expect = _expected_of_naive(scenario) if subject.control else "pass"
                yield plan_case(scenario, subject, expect, group)


def plan_other_subjects(effort: Effort) -> Iterator[Planned]:
    """The groups that bring their own subjects, and so take no user's session."""
    yield from patterns.plan_patterns()
    if not client.omitted_groups():
        yield from client.plan_client(effort.seed, effort.deep)


def scenario_names() -> set[str]:
    """The names that a user's scenario may not take."""
    names = {planned.scenario for planned in plan_catalogue(BUILT_IN, Effort(deep=True))}
    return names | {each.name for each in patterns.PATTERNS} | {each.name for each in client.RACES}


def _groups(subject: Subject, effort: Effort) -> dict[str, Sequence[Scenario]]:
    groups: dict[str, Sequence[Scenario]] = {"nine": _scripts(nine), "more": _scripts(more)}
    if subject.strict:
        groups["contract"] = _scripts(contract)
    # `context` is no part of the protocol, so on plain ownership it may mean something else.
    if hasattr(subject.factory, "context") and (subject.strict or subject.policy != "latest-wins"):
        groups["policies"] = [*_scripts(policies), races.policy_wait(effort.seed)]
    examples = _CONTROL_EXAMPLES if subject.control else effort.examples
    groups["generated"] = [Generated(examples, effort.seed)]
    groups["pairs"] = list(races.pairs(effort.seed))
    groups["stale-pairs"] = list(races.stale_pairs(effort.seed))
    if effort.deep:
        groups["triples"] = list(races.triples(effort.seed))
    return groups


def _scripts(module: ModuleType) -> list[ChatScenario]:
    return [found for found in scenarios_in(module) if isinstance(found, ChatScenario)]


def _expected_of_naive(scenario: Scenario) -> Verdict:
    if isinstance(scenario, Race):
        return "pass" if races.is_harmless(scenario) else "fail"
    return "pass" if scenario.name in _NAIVE_PASSES else "fail"
