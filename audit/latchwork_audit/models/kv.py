"""A key-value store. Each key is a part of its own, and its value starts as the empty string."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from ..calls import ANY, DIGEST, Call, InputError, Raised
from ..model import Model, Simplifier

_READS = {"get", "getitem"}
_DELETES = {"delete", "delitem"}
_MISSING = (None, Raised("KeyError"))
_NEVER_READ = object()


class KeyValue(Model):
    operations: ClassVar = {
        **dict.fromkeys(["get", "getitem", "delete", "delitem"], (1,)),
        **dict.fromkeys(["put", "set", "setitem", "append"], (2,)),
    }

    def init(self) -> Any:
        return ""

    def step(self, state: Any, call: Call) -> tuple[Any, Any]:
        if call.op == "append":
            return (state + call.args[1] if type(state) is str else state), ANY
        if call.op in _READS:
            return state, call.result if state == "" and call.result in _MISSING else state
        if call.op in _DELETES:
            return "", call.result if state == "" and call.result in _MISSING else ANY
        return call.args[1], ANY

    def partition(self, call: Call) -> Hashable:
        key: Hashable = call.args[0]
        return key

    def read_only(self, call: Call) -> bool:
        return call.op in _READS

    def foresee(self, states: Sequence[Any], calls: Sequence[Call]) -> Simplifier:
        """Appends only lengthen a text, so one that no read begins with will never be read."""
        read = sorted({c.result for c in calls if c.op in _READS and type(c.result) is str})

        def simplify(state: Any) -> Any:
            if type(state) is not str or not state:
                return state
            index = bisect_left(read, state)
            return state if index < len(read) and read[index].startswith(state) else _NEVER_READ

        return simplify

    def admit(self, call: Call) -> None:
        super().admit(call)
        if call.op == "append" and (type(call.args[1]) is not str or DIGEST in call.args[1]):
            raise InputError(
                f"{call.place}: append takes plain text (digests cannot be joined: "
                "record with plain_text=True)"
            )
