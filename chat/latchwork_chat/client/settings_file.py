"""Reads the `llm` section of a YAML file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

MAX_FILE_BYTES = 2**20
_DEEPEST = len(("llm", "timeouts", "gap"))


class SettingsError(ValueError):
    """A setting is missing or unusable. The message names it and never shows its value."""


class _RepeatedKey(yaml.MarkedYAMLError):
    pass


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would drop the first one's settings in silence."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in mapping.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _RepeatedKey(problem_mark=key.start_mark)
                seen.add(key.value)
        return mapping


def read_settings_file(path: Path) -> dict[str, Any]:
    """The file's settings, shaped like the client's arguments."""
    settings: dict[str, Any] = {}
    found = list(_leaves(_load(path), ()))
    if not found:
        raise SettingsError(f"{path}: there are no settings under `llm`")
    for names, value in found:
        place = f"{path}: {'.'.join(names).replace('_', '-')}"
        if names[-1] in ("api_key", "apikey"):
            raise SettingsError(
                f"{place}: a key is never read from a file; pass api_key, "
                "or set LATCHWORK_LLM_API_KEY or LATCHWORK_LLM_FALLBACK_API_KEY"
            )
        match names[1:]:
            case ("max_connections",) | ("primary", "base_url" | "model" | "provider"):
                settings[names[-1]] = value
            case ("timeouts" | "retry" | "fallback" as section, name):
                settings.setdefault(section, {})[name] = value
            case _:
                raise SettingsError(f"{place}: there is no such setting")
    return settings


def _load(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) <= MAX_FILE_BYTES:
            return yaml.load(content, _Loader)
        problem = "the file is over the size limit of 1 MiB"
    except OSError as error:
        problem = str(error.strerror)
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fault = "repeats a key" if isinstance(error, _RepeatedKey) else "is not valid YAML"
        problem = f"line {line} {fault}"
    except yaml.YAMLError:
        problem = "the file is not UTF-8 or UTF-16 text"
    except (ValueError, RecursionError):
        problem = "the file holds an impossible date or number, or is nested too deeply"
    raise SettingsError(f"{path}: {problem}")


def _leaves(node: Any, names: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value under `llm` with its path, whether the keys are nested or dotted."""
    if names[:1] not in ((), ("llm",)) or node is None:
        return
    if isinstance(node, dict) and len(names) < _DEEPEST:
        for key, child in node.items():
            yield from _leaves(child, (*names, *str(key).lower().replace("-", "_").split(".")))
    elif names:
        yield names, node
