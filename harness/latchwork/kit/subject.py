"""A subject: a session class, and the model that it is judged by."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from latchwork.evidence import Case, Trace
from latchwork_audit import Finding, judge_case

METHODS = ("begin", "preview", "complete", "fail", "cancel", "clear", "snapshot")
LIMIT = 8
"""The history limit and the id window of the exact contract."""


class Unusable(Exception):
    """A subject or a scenario cannot be run as it is written. This is no finding."""


class Role(NamedTuple):
    """What the evidence knows of a subject of any kind."""

    name: str
    model: dict[str, Any]
    control: bool = False

    def violations(self, trace: Trace) -> list[Finding]:
        """What the auditor finds wrong with a trace of this subject."""
        case = self.case("trace", kind="scripted", verdict="pass", events=trace)
        judgement = judge_case(case.to_json())
        if judgement.verdict == "unknown":
            raise Unusable(f"the auditor could not judge a trace of {self.name}")
        return [finding._replace(scenario=None, subject=None) for finding in judgement.findings]

    def case(self, scenario: str, **fields: Any) -> Case:
        return Case(
            scenario=scenario, subject=self.name, control=self.control, model=self.model, **fields
        )


@dataclass(frozen=True)
class Subject:
    name: str
    factory: Callable[[], Any]
    policy: str = "latest-wins"
    strict: bool = False
    results: bool = False
    """Whether its result words are judged too."""
    control: bool = False

    def __post_init__(self) -> None:
        if not callable(self.factory):
            raise Unusable(f"{self.name} is not a class: name the class, not an instance of it")
        try:
            inspect.signature(self.factory).bind()
        except TypeError as error:
            raise Unusable(f"{self.name}() must take no arguments: {error}") from None
        except ValueError:
            pass  # A class that inherits a built-in constructor has no signature.

    @property
    def role(self) -> Role:
        limit = LIMIT if self.strict else None
        model = {
            "name": self.policy,
            "strict": self.strict,
            "results": self.results,
            "history_limit": limit,
            "id_window": limit,
        }
        return Role(self.name, model, self.control)

    @property
    def is_async(self) -> bool:
        methods = (getattr(self.factory, name, None) for name in (*METHODS, "context"))
        return any(
            inspect.iscoroutinefunction(method)
            or inspect.iscoroutinefunction(inspect.unwrap(method))
            for method in methods
            if method
        )
