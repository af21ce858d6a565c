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
_IDS = frozenset([str, int])


class Reader:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self.calls = 0
        self.observed = False
        """Whether any result could have disagreed with the model."""

    def read(self, lines: Iterable[bytes], first: int = 1) -> None:
        """This loop runs once for each event, which is why it is one function."""
        monitor, model = self.monitor, self.monitor.model
        loads, called, returned, implied = (
            orjson.loads,
            monitor.called,
            monitor.returned,
            model.implied,
        )
        partitioned = getattr(model.partition, "__func__", None) is not Model.partition
        admitted: set[tuple[str, int]] = set()
        opened: dict[Any, tuple[Conversation, Call]] = {}
        for number, text in enumerate(lines, first):
            try:
                line = loads(text)
            except orjson.JSONDecodeError as error:
                if (line := _retry(text, number, error)) is ANY:
                    continue
            if type(line) is not dict:
                raise InputError(f"line {number}: it should be a JSON object")
            if number > monitor.next_sweep:
                monitor.sweep(number)
            if "return" in line:
                if type(line["return"]) not in _IDS or line["return"] not in opened:
                    raise InputError(
                        f"line {number}: a return with no call: {show(line['return'])}"
                    )
                part, call = opened.pop(line["return"])
            else:
                op, args, name = line.get("op"), line.get("args", []), line.get("object")
                if type(op) is not str or type(args) is not list or type(name) not in _SCALARS:
                    raise InputError(f"line {number}: {_misshapen(line)}")
                args = tuple(args)
                for value in args:
                    if type(value) not in _SCALARS:
                        args = _freeze(args, number)
                        break
                call = Call(op, args, ANY, number, None, number)
                if partitioned or (op, len(args)) not in admitted:
                    model.admit(call)
                    admitted.add((op, len(args)))
                if partitioned:
                    name = part_name(name, model.partition(call))
                self.calls += 1
                if "call" in line:
                    if type(line["call"]) not in _IDS or line["call"] in opened or "result" in line:
                        raise InputError(f"line {number}: {_misshapen(line)}")
                    opened[line["call"]] = called(name, call), call
                    continue
                part = called(name, call)
            result = line["result"] if "result" in line else implied.get(call.op)
            if "raised" in line and line["raised"] is not None:
                if type(line["raised"]) is not str:
                    raise InputError(f'line {number}: "raised" should be the name of an exception')
                result = Raised(line["raised"])
            elif type(result) not in _SCALARS:
                result = _freeze(result, number)
            call.result, call.end = result, number
            if not self.observed:
                self.observed = model.observes(call)
            returned(part, call)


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
    except RecursionError:
        raise InputError(f"line {number}: a value is nested too deeply") from None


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
