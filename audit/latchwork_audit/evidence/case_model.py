"""What the evidence asks of a model, beyond what the checker does."""

import importlib
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..calls import Call, InputError, Raised, freeze, show
from ..model import Model
from ..witness import Witness
from .findings import Finding
from .schema import Event

CASE_MODELS = {
    "latest-wins": "chat:build",
    "first-commit-wins": "chat:build",
    "serial": "chat:build",
    "abort-handle": "patterns:AbortHandle",
    "set-up": "patterns:SetUp",
    "conversations": "patterns:Conversations",
    "tool-pairs": "patterns:ToolPairs",
    "playback": "patterns:Playback",
    "client": "client:Client",
}
"""For each `model.name`, what makes a CaseModel from the case's `model` object."""


class Breach(NamedTuple):
    """A call or a snapshot that the model does not allow."""

    event: Event
    call: Call
    states: Sequence[Any]
    """The states that it could have met."""
    witness: Witness


class CaseModel(Model):
    """A model of events. Each `state` reaches `step` as the result of a call named `snapshot`."""

    def validate(self, trace: Sequence[Event]) -> None:
        """Raise InputError if the events do not have this model's shapes."""

    def arguments(self, event: Event) -> tuple[Any, ...]:
        return event.request, freeze(event.args)

    def outcome(self, event: Event) -> Any:
        """The result of an event that returned."""
        return freeze(event.value) if event.result is None else event.result

    def diagnose(self, breaches: Sequence[Breach], trace: Sequence[Event]) -> Iterator[Finding]:
        """The findings for one trace. They are given their case's name afterwards."""
        return map(finding_for, breaches)


def check_shape(
    event: Event, arguments: Mapping[str, Sequence[str]], without_request: Container[str]
) -> None:
    """For a model whose `arguments`, named for each operation, are all strings."""
    place, names = f"event {event.n}", arguments.get(event.op)
    if names is None:
        raise InputError(f"{place}: unknown operation {show(event.op)}")
    if event.args.keys() != set(names) or set(map(type, event.args.values())) - {str}:
        raise InputError(f"{place}: {event.op} takes the strings {show(names)}")
    if (event.request is None) != (event.op in without_request):
        raise InputError(f"{place}: {event.op} with the request {show(event.request)}")


def finding_for(breach: Breach) -> Finding:
    event, call, _, witness = breach
    kind, message = "violation", witness.note
    if isinstance(call.result, Raised) and event.error:
        kind, message = "error", f"{event.op} raised {event.error.type}: {event.error.message}"
    elif message and call.op != event.op:
        message = f"after {event.op}, {message}"
    elif not message:
        expected = " or ".join(dict.fromkeys(show(state.expected) for state in witness.states))
        message = f"{call.op} gave {show(call.result)} where the model gives {expected}"
    return Finding(kind, message, event=event.n, request=event.request, witness=witness)


def load_case_model(settings: dict[str, Any]) -> CaseModel | None:
    """None for a model that this auditor does not know."""
    name = settings.get("name")
    if not isinstance(name, str):
        raise InputError("the model has no name")
    if name not in CASE_MODELS:
        return None
    module, _, attribute = CASE_MODELS[name].partition(":")
    build = getattr(importlib.import_module(f"{__package__}.{module}"), attribute)
    model: CaseModel = build(settings)
    return model
