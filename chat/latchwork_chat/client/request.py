"""Turns a prompt and its options into HTTP requests."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import httpx2
import orjson

from ..cancel import CancelToken
from ..classify import Provider
from .settings import Endpoint, Settings

Prompt = str | Sequence[Mapping[str, Any]]

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_HEADER = re.compile(r"authorization|key|token|secret", re.IGNORECASE)


class RequestOptions(TypedDict, total=False):
    model: str
    temperature: float
    max_tokens: int
    usage: bool
    idempotent: bool
    extra_body: Mapping[str, Any]
    extra_headers: Mapping[str, str]


class CallOptions(RequestOptions, total=False):
    cancel: CancelToken


@dataclass(frozen=True)
class Target:
    """One endpoint's share of a call."""

    request: httpx2.Request
    provider: Provider


def targets_of(
    settings: Settings, prompt: Prompt, stream: bool, options: CallOptions
) -> list[Target]:
    """The primary, then the fallback if there is one."""
    _check(prompt, options)
    body: dict[str, Any] = {
        "messages": [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt,
        "stream": stream,
    }
    body |= {n: options.get(n) for n in ("temperature", "max_tokens") if options.get(n) is not None}
    if stream and options.get("usage"):
        body["stream_options"] = {"include_usage": True}
    body |= options.get("extra_body") or {}
    headers = options.get("extra_headers") or {}
    targets = [_target(settings, {"model": options.get("model") or settings.model} | body, headers)]
    if fallback := settings.fallback:
        # Extra headers may hold credentials, which must not reach another host.
        if _origin(fallback) != _origin(settings):
            headers = {}
        targets.append(_target(fallback, body | {"model": fallback.model}, headers))
    return targets


def keys_in(targets: Sequence[Target]) -> list[str]:
    """Every credential that the requests carry, without a scheme such as `Bearer`."""
    return [
        value.split()[-1]
        for target in targets
        for name, value in target.request.headers.items()
        if value and _SECRET_HEADER.search(name)
    ]


def _check(prompt: Prompt, options: CallOptions) -> None:
    if unknown := sorted(options.keys() - CallOptions.__optional_keys__):
        raise TypeError(f"there is no option {unknown[0]!r}; pass a provider's own in extra_body")
    if not isinstance(prompt, str | list | tuple):
        raise TypeError(f"a prompt is a string or a list of messages, not {type(prompt).__name__}")
    if "stream" in (options.get("extra_body") or {}):
        raise ValueError("extra_body must not set 'stream': call chat or chat_stream")
    for name, value in (options.get("extra_headers") or {}).items():
        is_one_line = isinstance(value, str) and value.isascii() and value.isprintable()
        if not (_HEADER_NAME.fullmatch(name) and is_one_line):
            raise ValueError(f"extra_headers: {name!r} must be a header name with a line of ASCII")


def _target(endpoint: Endpoint, body: dict[str, Any], extra: Mapping[str, str]) -> Target:
    base = httpx2.URL(endpoint.base_url)
    path, mark, query = base.raw_path.partition(b"?")
    url = base.copy_with(raw_path=path.rstrip(b"/") + b"/chat/completions" + mark + query)
    headers = httpx2.Headers(
        {
            "Accept": "text/event-stream" if body["stream"] else "application/json",
            "Accept-Encoding": "identity",
            "Content-Type": "application/json",
            "User-Agent": "latchwork",
        }
    )
    if endpoint.api_key:
        headers["Authorization"] = f"Bearer {endpoint.api_key.get_secret_value()}"
    headers.update({name: value.strip() for name, value in extra.items()})
    content = orjson.dumps(body, option=orjson.OPT_NON_STR_KEYS)
    detected: Provider = "dashscope" if url.host.endswith(".aliyuncs.com") else "openai"
    request = httpx2.Request("POST", url, headers=headers, content=content)
    return Target(request, endpoint.provider or detected)


def _origin(endpoint: Endpoint) -> tuple[str, bytes]:
    url = httpx2.URL(endpoint.base_url)
    return url.scheme, url.netloc
