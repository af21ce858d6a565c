"""Writes the calls on any Python object as a trace."""

import dataclasses
import enum
import functools
import gzip
import hmac
import inspect
import itertools
import os
import secrets
import threading
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, Self, TypeVar, cast

import orjson

from .calls import DIGEST

Wrapped = TypeVar("Wrapped")

_CHAT_WORDS = (
    *("STARTED", "DUPLICATE", "ACCEPTED", "COMMITTED", "FAILED", "STALE", "QUEUED", "INVALIDATED"),
    *("preview", "loading", "history"),
)
_RECORDED_SPECIALS = ("__getitem__", "__setitem__", "__delitem__", "__contains__")
_PASSED_SPECIALS = (
    *("__len__", "__bool__", "__iter__", "__next__", "__aiter__", "__anext__", "__call__"),
    *("__enter__", "__exit__", "__aenter__", "__aexit__", "__repr__", "__str__"),
)
_MAX_DEPTH = 32


class Recorder:
    """One trace, shared by any number of objects and threads. It keeps nothing of a past call."""

    def __init__(
        self,
        file: str | os.PathLike[str] | IO[bytes],
        *,
        plain_text: bool = False,
        key: bytes | None = None,
        keep: Iterable[str] = (),
    ) -> None:
        """Text becomes a digest under `key` (random by default), but for the words to `keep`."""
        self._owned = isinstance(file, str | os.PathLike)
        if isinstance(file, str | os.PathLike):
            opener: Any = gzip.open if os.fspath(file).endswith(".gz") else open
            file = cast(IO[bytes], opener(file, "xb"))
        self._file: IO[bytes] | None = file
        self._plain_text = plain_text
        self._key = key or secrets.token_bytes(32)
        self._keep = {"", *_CHAT_WORDS, *keep}
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()
        self._error: Exception | None = None

    def wrap(
        self,
        target: Wrapped,
        name: str | int | None = None,
        *,
        methods: Iterable[str] | None = None,
        observe: str | None = None,
    ) -> Wrapped:
        """A stand-in for `target` that records its public methods, or just `methods`.

        `observe` names a method, such as "snapshot", to call and record after each other one.
        """
        label = f"object-{self._number()}" if name is None else self._encode(name)
        only = None if methods is None else {*methods, observe}

        def lookup(attribute: str) -> Any:
            value = getattr(target, attribute)
            op = attribute.strip("_") if attribute in _RECORDED_SPECIALS else attribute
            if (
                op[0] == "_"
                or not inspect.isroutine(value)
                or (only is not None and op not in only)
            ):
                return value
            return self._recording(
                value, label, op, lookup(observe) if observe and op != observe else None
            )

        kind: type = type(target)
        proxy: _Proxy = object.__new__(_proxy_class(kind))
        vars(proxy).update(_latchwork_target=target, _latchwork_lookup=lookup)
        return cast(Wrapped, proxy)

    def close(self) -> None:
        """Stop recording. A failure to write never disturbs a call, so it is raised here."""
        with self._lock:
            file, self._file = self._file, None
            error, self._error = self._error, None
            if file and self._owned:
                file.close()
        if error:
            raise error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _recording(self, method: Any, label: Any, op: str, observe: Any) -> Callable[..., Any]:
        def call(*args: Any, **keywords: Any) -> Any:
            with self._span(label, op, _positional(method, args, keywords), observe) as result:
                result.append(method(*args, **keywords))
            return result[0]

        async def call_async(*args: Any, **keywords: Any) -> Any:
            awaited = inspect.iscoroutinefunction(observe)
            values = _positional(method, args, keywords)
            with self._span(label, op, values, None if awaited else observe) as result:
                result.append(await method(*args, **keywords))
            if awaited:
                await observe()
            return result[0]

        return functools.wraps(method)(call_async if inspect.iscoroutinefunction(method) else call)

    @contextmanager
    def _span(
        self, label: Any, op: str, args: tuple[Any, ...], observe: Any
    ) -> Iterator[list[Any]]:
        """The call's line is written before it starts and its return's after it ends."""
        number = self._number()
        result: list[Any] = []
        self._write({"call": number, "object": label, "op": op}, "args", args)
        try:
            yield result
        except OSError:
            raise  # after a timeout or a lost connection, nobody knows whether it took effect
        except Exception as error:
            self._write({"return": number, "raised": type(error).__name__}, "result", None)
            raise
        self._write({"return": number}, "result", result[0])
        if observe and not inspect.iscoroutinefunction(observe):
            observe()

    def _number(self) -> int:
        with self._lock:
            return next(self._numbers)

    def _write(self, fields: dict[str, Any], key: str, value: Any) -> None:
        try:
            line = orjson.dumps({**fields, key: self._encode(value)}) + b"\n"
            with self._lock:
                if self._file and not self._error:
                    self._file.write(line)
                    self._file.flush()
        except Exception as error:
            # A trace with a hole would mislead, so it ends here.
            self._error = self._error or error

    def _encode(self, value: Any, depth: int = 0) -> Any:
        """Equal values get equal JSON. An object with no value of its own goes by identity."""
        if isinstance(value, enum.Enum) and not isinstance(value, str | int):
            return value.name
        if isinstance(value, str):
            return self._text(str.__str__(value))
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float) and abs(value) < 2**63:
            return int(value) if isinstance(value, int) else float(value)
        if depth < _MAX_DEPTH:
            encode = functools.partial(self._encode, depth=depth + 1)
            if isinstance(value, list | tuple | deque):
                return [encode(item) for item in list(value)]
            if isinstance(value, set | frozenset):
                return sorted(map(encode, list(value)), key=repr)
            if isinstance(value, Mapping):
                return {str(encode(key)): encode(item) for key, item in list(value.items())}
        kind: Any = type(value)
        if kind.__hash__ in (None, object.__hash__) or depth >= _MAX_DEPTH:
            return self._digest(f"{kind.__name__} at {id(value)}")
        if dataclasses.is_dataclass(value):
            fields = [getattr(value, f.name) for f in dataclasses.fields(value) if f.compare]
            return self._digest(repr(self._encode(fields, depth + 1)))
        return self._text(
            repr(value) if kind.__repr__ is not object.__repr__ else f"#{hash(value)}"
        )

    def _text(self, text: str) -> str:
        if self._plain_text or text in self._keep:
            return text.encode(errors="backslashreplace").decode()
        return self._digest(text)

    def _digest(self, text: str) -> str:
        return (
            DIGEST
            + hmac.digest(self._key, text.encode(errors="surrogatepass"), "sha256")[:12].hex()
        )


def _positional(method: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
    """Arguments in the signature's order, however they were passed."""
    if not keywords:
        return args
    try:
        bound = inspect.signature(method).bind(*args, **keywords)
    except (TypeError, ValueError):
        return (*args, *keywords.values())
    return (*bound.args, *bound.kwargs.values())


class _Proxy:
    def __getattr__(self, name: str) -> Any:
        if "_latchwork_lookup" not in vars(self):
            raise AttributeError(name)
        return self._latchwork_lookup(name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._latchwork_target, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._latchwork_target, name)


@functools.lru_cache(maxsize=256)
def _proxy_class(kind: type) -> type:
    """Python looks special methods up on the class, so the stand-in's class needs the target's."""

    def forward(name: str) -> Callable[..., Any]:
        def method(self: _Proxy, *args: Any, **keywords: Any) -> Any:
            result = self._latchwork_lookup(name)(*args, **keywords)
            return self if name == "__enter__" and result is self._latchwork_target else result

        return method

    specials = [*_RECORDED_SPECIALS, *_PASSED_SPECIALS]
    own = {name: forward(name) for name in specials if any(name in vars(c) for c in kind.__mro__)}
    return types.new_class(
        f"Recorded{kind.__name__}", (_Proxy,), None, lambda body: body.update(own)
    )
