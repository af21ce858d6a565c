"""Writes the calls on any Python object as a trace."""

import functools
import gzip
import inspect
import itertools
import os
import threading
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, Self, TypeVar, cast

import orjson

from .encoder import Encoder

Wrapped = TypeVar("Wrapped")

_RECORDED_SPECIALS = ("__getitem__", "__setitem__", "__delitem__", "__contains__")
_PASSED_SPECIALS = (
    *("__len__", "__bool__", "__iter__", "__next__", "__aiter__", "__anext__", "__call__"),
    *("__enter__", "__exit__", "__aenter__", "__aexit__", "__repr__", "__str__"),
)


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
        self.encode = Encoder(plain_text, key, keep).encode
        """A value as this trace has it, which finds a conversation's name in a report."""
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
        label = f"object-{self._number()}" if name is None else self.encode(name)
        only = None if methods is None else {*methods, observe}

        def lookup(attribute: str) -> Any:
            value = getattr(target, attribute)
            op = attribute.strip("_") if attribute in _RECORDED_SPECIALS else attribute
            if (
                op.startswith("_")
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
            with self._span(label, op, _positional(method, args, keywords)) as result:
                result.append(method(*args, **keywords))
            if observe and not inspect.iscoroutinefunction(observe):
                with suppress(Exception):  # it is in the trace, and is not this caller's problem
                    observe()
            return result[0]

        async def call_async(*args: Any, **keywords: Any) -> Any:
            with self._span(label, op, _positional(method, args, keywords)) as result:
                result.append(await method(*args, **keywords))
            with suppress(Exception):
                if observe and inspect.isawaitable(seen := observe()):
                    await seen
            return result[0]

        return functools.wraps(method)(call_async if inspect.iscoroutinefunction(method) else call)

    @contextmanager
    def _span(self, label: Any, op: str, args: tuple[Any, ...]) -> Iterator[list[Any]]:
        """The call's line is written before it starts, and its return's after it ends."""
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

    def _number(self) -> int:
        with self._lock:
            return next(self._numbers)

    def _write(self, fields: dict[str, Any], key: str, value: Any) -> None:
        try:
            line = orjson.dumps({**fields, key: self.encode(value)}) + b"\n"
            with self._lock:
                if self._file and not self._error:
                    self._file.write(line)
                    self._file.flush()
        except Exception as error:
            # A trace with a hole would mislead, so it ends here.
            self._error = self._error or error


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

        async def enter(self: _Proxy) -> Any:
            result = await method(self)
            return self if result is self._latchwork_target else result

        return enter if name == "__aenter__" else method

    specials = [*_RECORDED_SPECIALS, *_PASSED_SPECIALS]
    own = {name: forward(name) for name in specials if any(name in vars(c) for c in kind.__mro__)}
    return types.new_class(
        f"Recorded{kind.__name__}", (_Proxy,), None, lambda body: body.update(own)
    )
