"""Decides the kind of an error that a provider reports."""

from typing import Any, Literal

from .errors import ErrorKind, LlmError

Provider = Literal["openai", "dashscope"]

# Codes and types, as `_plain` spells them, that say more than the HTTP status does.
_NAMES = {
    ErrorKind.AUTH: (
        "invalidapikey",
        "authenticationerror",
        "permissionerror",
        "accessdenied",
        "insufficientquota",
        "creditbalanceexhausted",
        "arrearage",
    ),
    ErrorKind.RATE_LIMITED: (
        "ratelimitexceeded",
        "ratelimiterror",
        "slowdown",
        "limitrequests",
        "limitburstrate",
        "throttling",
    ),
    ErrorKind.CONTENT_FILTER: (
        "contentfilter",
        "contentpolicyviolation",
        "datainspectionfailed",
    ),
    ErrorKind.BAD_REQUEST: ("contextlengthexceeded", "modelnotfound"),
}
_OPENAI = {name: kind for kind, names in _NAMES.items() for name in names}
_KIND_BY_NAME: dict[Provider, dict[str, ErrorKind]] = {
    "openai": _OPENAI,
    "dashscope": _OPENAI | {"insufficientquota": ErrorKind.RATE_LIMITED},
}
# Providers put these on errors of any kind, so they decide only when nothing else does.
_VAGUE_BAD_REQUEST = {"invalidrequesterror", "invalidparameter", "invalidparametererror"}


def error_in(body: Any) -> Any:
    """The error that a parsed body or event reports, or something false."""
    if isinstance(body, dict):
        return body.get("error") or (body if body.get("object") == "error" else None)
    if isinstance(body, list) and body and isinstance(body[0], dict):
        return error_in(body[0])
    return None


def classify(error: Any, provider: Provider, status: int | None = None) -> LlmError:
    """The `LlmError` for a provider's error object or text, and its HTTP status if not 2xx."""
    fields = error if isinstance(error, dict) else {"message": error}
    code, error_type, message = (_text(fields.get(name)) for name in ("code", "type", "message"))
    names = [_plain(code), _plain(error_type)]
    known = [_KIND_BY_NAME[provider][name] for name in names if name in _KIND_BY_NAME[provider]]
    if known:
        kind = known[0]
    elif number := status or _status_in(code):
        kind = _kind_of_status(number)
    elif _VAGUE_BAD_REQUEST.intersection(names):
        kind = ErrorKind.BAD_REQUEST
    else:
        kind = ErrorKind.UPSTREAM
    parts = (status and f"HTTP {status}", code or error_type, message or _text(error))
    return LlmError(kind, ": ".join(part for part in parts if part))


def _text(value: object) -> str:
    try:
        return str(value) if value else ""
    except RecursionError:
        return "a value nested too deeply to show"


def _plain(name: str) -> str:
    """`InvalidApiKey` and `invalid_api_key` are one code; `Throttling.RateQuota` is a family."""
    return name.partition(".")[0].replace("_", "").lower()


def _status_in(code: str) -> int | None:
    return int(code) if len(code) == 3 and code.isdecimal() and code[0] in "45" else None


def _kind_of_status(status: int) -> ErrorKind:
    if status in (401, 402, 403):
        return ErrorKind.AUTH
    if status == 429:
        return ErrorKind.RATE_LIMITED
    if status in (408, 409) or status >= 500:
        return ErrorKind.UPSTREAM
    return ErrorKind.BAD_REQUEST
