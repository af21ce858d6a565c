"""The shapes of format 1."""

from math import inf
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..calls import InputError

Name = Annotated[str, Field(min_length=1)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Verdict = Literal["pass", "fail"]


class Inconsistent(InputError):
    """Well-formed evidence that no run could have written."""


class Shape(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class ClosedShape(Shape):
    model_config = ConfigDict(extra="forbid")


class Error(Shape):
    type: str
    message: str


class Event(Shape):
    n: int
    thread: str
    op: str
    request: str | None
    args: dict[str, Any]
    result: str | None
    value: Any = None
    error: Error | None = None
    call: int
    returned: int | None = Field(alias="return")
    seen: Annotated[list[int], Field(min_length=2, max_length=2)] | None
    state: Any

    @property
    def positions(self) -> list[int]:
        return [self.call] + ([] if self.returned is None else [self.returned]) + (self.seen or [])

    @property
    def ended(self) -> float:
        """When its thread was free again."""
        return inf if self.returned is None else self.seen[1] if self.seen else self.returned


class Step(Shape):
    thread: str
    action: str
    file: str | None = None
    line: int | None = None
    source: str | None = None
    note: str | None = None


class Failure(Shape):
    kind: Literal["exception", "deadlock", "livelock", "violation"]
    message: str
    token: str | None = None
    steps: list[Step]
    where: list[Step] | None = None
    remarks: list[str] | None = None


class Searched(Shape):
    claim: Literal["proved", "sampled", "failed"]
    runs: Annotated[int, Field(ge=0)]
    bounds: dict[str, int | float | str | None]
    reason: str | None = None


class Recording(Shape):
    """As much of a case as a replay needs."""

    scenario: str = ""
    subject: str = ""
    model: dict[str, Any] | None
    events: list[Event]
    others: list[list[Event]] | None = None
    failure: Failure | None = None

    @property
    def name(self) -> tuple[str, str]:
        return self.scenario, self.subject

    @property
    def traces(self) -> list[list[Event]]:
        return [self.events, *(self.others or [])]


class Case(Recording):
    scenario: Name
    subject: Name
    kind: Literal["scripted", "generated", "explored"]
    control: bool
    verdict: Verdict
    schedule: list[str]
    search: Searched | None


class Results(Shape):
    cases: list[Case]


class PlannedSubject(Shape):
    name: Name
    groups: list[str]


class PlannedCase(Shape):
    scenario: Name
    subject: Name
    expect: Verdict | None

    @property
    def name(self) -> tuple[str, str]:
        return self.scenario, self.subject


class Omitted(Shape):
    group: Name
    reason: str


class Plan(Shape):
    subjects: list[PlannedSubject]
    omitted: list[Omitted] | None = None
    cases: Annotated[list[PlannedCase], Field(min_length=1)]


class Manifest(Shape):
    files: dict[str, Sha256]
    sources: dict[str, Sha256]


AnyShape = TypeVar("AnyShape", bound=Shape)


def parse(shape: type[AnyShape], data: Any, place: str) -> AnyShape:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])
        problem = "should be an object" if first["type"] == "model_type" else first["msg"]
        raise InputError(f"{place}: malformed at {path.lstrip('.') or 'top'}: {problem}") from None
