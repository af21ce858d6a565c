"""The JSON Lines trace format of docs/traces.md."""

from collections.abc import Iterable
from typing import Any

import orjson

from ..calls import ANY, Call, InputError, Raised, freeze, show
from ..checker import part_name
from ..model import Model
from . import MAX_LINE, too_long
from .monitor import Conversation, Monitor

_SCALARS = frozenset([str, int, float, bool, type(None)])
_NO_ARGS: list[Any] = []
_IDS = frozenset([str, int])


class Reader:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self.calls = 0
        self.observed = False
        """Whether any result could have disagreed with the model."""

    def read(self, lines: Iterable[bytes], first: int = 1) -> None:
        """This loop runs once for each event, so the usual line passes few tests and calls."""
        monitor, model, loads = self.monitor, self.monitor.model, orjson.loads
        partitioned = getattr(model.partition, "__func__", None) is not Model.partition
        admitted: dict[str, int] = {}
        part: Conversation | None
        opened: dict[Any, tuple[Conversation, Call]] = {}
        next_sweep, observed = monitor.interval, False
        for number, text in enumerate(lines, first):
            try:
                line = loads(text)
            except orjson.JSONDecodeError as error:
                if (line := _retry(text, number, error)) is ANY:
                    continue
            if type(line) is not dict:
                raise InputError(f"line {number}: it should be a JSON object, one to a line")
            if number > next_sweep:
                monitor.sweep(number)
                next_sweep = number + monitor.interval
            if "return" in line:
                if type(line["return"]) not in _IDS or line["return"] not in opened:
                    raise InputError(f"line {number}: a return with no call")
                part, call = opened.pop(line["return"])
            else:
                op, args, name = line.get("op"), line.get("args", _NO_ARGS), line.get("object")
                if type(op) is not str or type(args) is not list:
                    raise InputError(f"line {number}: {_misshapen(line)}")
                if type(name) is not str and type(name) not in _SCALARS:
                    raise InputError(f"line {number}: {_misshapen(line)}")
                args = tuple(args)
                for value in args:
                    if type(value) is not str and type(value) not in _SCALARS:
                        args = _freeze(args, number)
                        break
                part, call = None, Call(op, args, ANY, number, None, number)
                if partitioned:
                    model.admit(call)
                    name = part_name(name, model.partition(call))
                elif admitted.get(op) != len(args):
                    model.admit(call)
                    admitted[op] = len(args)
                self.calls += 1
                if "call" in line:
                    if type(line["call"]) not in _IDS or line["call"] in opened or "result" in line:
                        raise InputError(f"line {number}: {_misshapen(line)}")
                    opened[line["call"]] = monitor.called(name, call), call
                    continue
            result = line["result"] if "result" in line else model.implied.get(call.op)
            if "raised" in line and line["raised"] is not None:
                if type(line["raised"]) is not str:
                    raise InputError(f'line {number}: "raised" should be the name of an exception')
                result = Raised(line["raised"])
            elif type(result) is not str and type(result) not in _SCALARS:
                result = _freeze(result, number)
            call.result, call.end = result, number
            if not observed:
                observed = self.observed = model.observes(call)
            if part is None:
                monitor.happened(name, call)
            else:
                monitor.returned(part, call)


def _retry(text: bytes, number: int, error: orjson.JSONDecodeError) -> Any:
    """ANY for a blank line. Files that were joined may have a BOM on any line."""
    if len(text) >= MAX_LINE:
        raise too_long(number)
    bare = text.removeprefix(b"\xef\xbb\xbf")
    try:
        return orjson.loads(bare) if bare.strip() else ANY
    except orjson.JSONDecodeError:
        cut = "" if text.endswith(b"\n") else "the last line is cut short, or "
        raise InputError(f"line {number}: {cut}it is not valid JSON ({error.msg})") from None


def _freeze(value: Any, number: int) -> Any:
    try:
        return freeze(value)
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None


def _misshapen(line: dict[str, Any]) -> str:
    if type(line.get("op")) is not str:
        return 'it needs an "op" that is a string, or a "return"'
    if type(line.get("args", [])) is not list:
        return '"args" should be a list'
    if type(line.get("object")) not in _SCALARS:
        return '"object" should be a string or a number'
    if type(line["call"]) not in _IDS:
        return '"call" should be a string or an integer'
    if "result" in line:
        return 'a line with "call" has no "result": that goes on its "return" line'
    return f"the call {show(line['call'])} is already open"
