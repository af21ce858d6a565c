"""The audit of one trace file, in whichever format it is."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from os import PathLike
from typing import Any, NamedTuple

from ..calls import InputError
from ..checker import DEFAULT_LIMITS, Limits, Outcome, as_model, check_parts
from ..model import Model
from . import MAX_LINE, jepsen, too_long

_BYTES_PER_ENTRY = 500
_BOM = b"\xef\xbb\xbf"
_EDN = re.compile(rb"\s*(;|[\[(]?\s*(#[\w.]+\s*)?\{\s*:|[\[(]\s*$)")
_UNREADABLE = (InputError, OSError, EOFError, zlib.error)


class TraceAudit(NamedTuple):
    path: str
    outcome: Outcome
    calls: int = 0
    error: str = ""
    """Why the file could not be read to its end. The verdict is then never `ok`."""

    @property
    def verdict(self) -> str:
        return self.outcome.verdict

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "verdict": self.verdict,
            "calls": self.calls,
            "witnesses": [witness.to_json() for witness in self.outcome.witnesses],
            "reason": self.outcome.reason or None,
            "error": self.error or None,
        }


def audit_trace(
    path: str | PathLike[str], model: Any, limits: Limits = DEFAULT_LIMITS
) -> TraceAudit:
    """Judge a file, or standard input for "-". It may be gzipped."""
    model, name = as_model(model), str(path)
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)
            if stream.peek(1)[:1] == b"\x1f":
                stream = io.BufferedReader(stack.enter_context(gzip.GzipFile(fileobj=stream)))
            return _audit(name, iter(partial(stream.readline, MAX_LINE), b""), model, limits)
    except _UNREADABLE as error:
        return TraceAudit(name, Outcome("unknown"), error=_describe(error))


def _audit(path: str, lines: Iterator[bytes], model: Model, limits: Limits) -> TraceAudit:
    content = ((n, line) for n, line in enumerate(lines, 1) if line.removeprefix(_BOM).strip())
    number, first = next(content, (0, b""))
    if not first:
        raise InputError("the file is empty")
    if first.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError("the file is UTF-16; save it as UTF-8")
    if b"\r" in first.strip() and not first.endswith(b"\n"):
        raise InputError("its lines end with CR alone; save it with LF or CRLF")
    first = first.removeprefix(_BOM)
    lines = chain([first], lines)
    if _EDN.match(first):
        return _audit_jepsen(path, jepsen.read_maps(_decode(lines, number)), model, limits)
    if first.lstrip().startswith((b"{", b"[{")):
        return _audit_json_lines(path, lines, number, model, limits)
    return _audit_jepsen(path, jepsen.read_log(_decode(lines, number)), model, limits)


def _audit_jepsen(
    path: str, history: Iterator[jepsen.Entry], model: Model, limits: Limits
) -> TraceAudit:
    room = int(min(limits.megabytes * 2**20 / _BYTES_PER_ENTRY, sys.maxsize - 1))
    entries = list(islice(history, room + 1))
    if len(entries) > room:
        reason = f"the history does not fit in the limit of {limits.megabytes:g} MB"
        return TraceAudit(path, Outcome("unknown", reason=reason))
    calls = jepsen.to_calls(entries)
    if not calls:
        raise InputError("line 1: not a JSON object, and the file has no Jepsen operations either")
    outcome = check_parts(calls, model, limits)
    return TraceAudit(
        path, _unless_blind(outcome, any(c.end is not None for _, c in calls)), len(calls)
    )


def _audit_json_lines(
    path: str, lines: Iterable[bytes], first: int, model: Model, limits: Limits
) -> TraceAudit:
    from .jsonl import Reader
    from .monitor import Monitor

    reader, problem = Reader(Monitor(model, limits)), ""
    try:
        reader.read(lines, first)
    except _UNREADABLE as error:
        problem = _describe(error)
    # A violation in what could be read stands, whatever follows it.
    outcome = reader.monitor.finish()
    if problem and outcome.verdict != "violation":
        outcome = Outcome("unknown")
    return TraceAudit(path, _unless_blind(outcome, reader.observed), reader.calls, problem)


def _unless_blind(outcome: Outcome, observed: bool) -> Outcome:
    if outcome.verdict == "ok" and not observed:
        return Outcome("unknown", reason="no call has a result that the model could check")
    return outcome


def _decode(lines: Iterable[bytes], first: int) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, first):
        if len(line) >= MAX_LINE:
            raise too_long(number)
        yield number, line.decode(errors="surrogateescape")


def _describe(error: Exception) -> str:
    if isinstance(error, EOFError | zlib.error | gzip.BadGzipFile):
        return f"the gzip data is cut short or damaged ({error})"
    return getattr(error, "strerror", None) or str(error)
