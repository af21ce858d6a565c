"""Users' values as text. JavaScript would round their numbers and reorder their keys."""

import json
from typing import Any

from pydantic import ValidationError

from latchwork_audit.calls import plain
from latchwork_audit.evidence.chat import Snapshot

Fields = list[tuple[str, list[str]]]
_LINE = 48


def literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=plain)


def fields(value: Any) -> Fields:
    """Each key of an object with its lines. Any other value is one field."""
    return [(name, lines(item)) for name, item in _named(value).items()]


def lines(value: Any) -> list[str]:
    """The value as JSON, with a line for each of its items if it is too long for one."""
    whole = literal(value)
    if len(whole) > _LINE and isinstance(value, list | tuple):
        return [f"• {literal(item)}" for item in value]
    if len(whole) > _LINE and isinstance(value, dict):
        return [f"{key}: {literal(item)}" for key, item in value.items()]
    return [whole]


def state_data(state: Any, previous: Any) -> dict[str, Any]:
    """A snapshot, with the fields in which it differs from the previous one, if there is one."""
    now, before = _literals(state), _literals(state if previous is None else previous)
    changed = [name for name in now | before if now.get(name) != before.get(name)]
    if _is_chat(state):
        return {"chat": state, "changed": changed}
    removed: Fields = [(name, []) for name in before if name not in now]
    return {"fields": fields(state) + removed, "changed": changed}


def _literals(state: Any) -> dict[str, str]:
    return {name: literal(item) for name, item in _named(state).items()}


def _named(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) and value else {"value": value}


def _is_chat(state: Any) -> bool:
    try:
        Snapshot.model_validate(state)
    except ValidationError:
        return False
    return True
