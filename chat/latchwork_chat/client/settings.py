"""The client's settings: arguments first, then the environment, then a YAML file."""

import re
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

import httpx2
import pydantic_settings
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    ValidationError,
)
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource

from ..classify import Provider
from .settings_file import SettingsError, read_settings_file

ENV_PREFIX = "LATCHWORK_LLM_"

_DURATION = re.compile(r"(\d+(?:\.\d*)?|\.\d+) *(ms|s|m|h)?")
_UNIT_SECONDS = {"ms": 0.001, "s": 1, None: 1, "m": 60, "h": 3600}
_WEEK = 7 * 24 * 3600


def _seconds(value: object) -> float:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if isinstance(value, str) and (match := _DURATION.fullmatch(value.strip().lower())):
        return float(match[1]) * _UNIT_SECONDS[match[2]]
    raise ValueError("give seconds, or a duration such as 5s or 500ms")


def _address(value: str) -> str:
    try:
        url = httpx2.URL(value.strip())
        url.raw_host.decode().encode("idna")  # As the resolver will.
    except (httpx2.InvalidURL, UnicodeError):
        raise ValueError("the host or port of the address is malformed") from None
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise ValueError("give an address that starts with http:// or https://")
    if url.userinfo:
        raise ValueError("an address must not hold a password or key; use api_key")
    return str(url)


def _key(value: SecretStr) -> SecretStr:
    key = value.get_secret_value().strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError("a key must be one line of ASCII")
    return SecretStr(key)


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, le=_WEEK)]
Timeout = Annotated[Seconds, Field(gt=0)]
Address = Annotated[str, AfterValidator(_address)]
Key = Annotated[SecretStr, AfterValidator(_key)]
Model = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Timeouts(_Section):
    connect: Timeout = 5
    ttfb: Timeout = 15
    gap: Timeout = 20
    total: Timeout = 300


class Retry(_Section):
    max_attempts: int = Field(
        default=2, ge=0, le=100, description="Retries after the first attempt"
    )
    base_delay: Seconds = 0.5


class Endpoint(_Section):
    base_url: Address
    model: Model
    api_key: Key | None = None
    provider: Provider | None = None


class Settings(BaseSettings, Endpoint):
    """The primary endpoint and all the rest. `load_settings` makes one."""

    model_config = pydantic_settings.SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        env_ignore_empty=True,
    )

    fallback: Endpoint | None = None
    timeouts: Timeouts = Timeouts()
    retry: Retry = Retry()
    max_connections: int = Field(default=100, ge=1)
    config: Path | None = None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        path = init_settings().get("config") or env_settings().get("config")
        from_file = read_settings_file(Path(path)) if path else {}
        return init_settings, env_settings, InitSettingsSource(settings_cls, from_file)


class SettingsArguments(TypedDict, total=False):
    base_url: str | None
    model: str | None
    api_key: str | None
    provider: Provider | None
    fallback: Mapping[str, Any] | None
    timeouts: Mapping[str, float | str | timedelta] | None
    retry: Mapping[str, float | str | timedelta] | None
    max_connections: int | None
    config: str | Path | None


def load_settings(**arguments: Unpack[SettingsArguments]) -> Settings:
    """Gather and check the settings. An argument that is None counts as not given."""
    given: dict[str, Any] = {name: value for name, value in arguments.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors())
    except pydantic_settings.SettingsError as error:
        problems = str(error)
    # Raised out here, so that no chained exception carries the values.
    raise SettingsError(f"bad settings: {problems}")


def settings_from(settings: Settings | None, arguments: SettingsArguments) -> Settings:
    if settings is not None and arguments:
        raise TypeError(f"give either settings or {', '.join(arguments)}, not both")
    return settings or load_settings(**arguments)


def _describe(problem: Mapping[str, Any]) -> str:
    names = [str(name) for name in problem["loc"]]
    field = ".".join(names)
    if problem["type"] == "missing":
        return f"{field} is missing (pass it, or set {ENV_PREFIX}{'_'.join(names).upper()})"
    if problem["type"] == "extra_forbidden":
        return f"{field}: there is no such setting"
    return f"{field}: {problem['msg'].removeprefix('Value error, ')}"
