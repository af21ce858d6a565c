"""A register with compare-and-set. It starts as null."""

from typing import Any, ClassVar

from ..calls import ANY, Call, InputError
from ..model import Model


class CasRegister(Model):
    operations: ClassVar = {"read": [0], "write": [1], "cas": [2]}

    def init(self) -> Any:
        return None

    def step(self, state: Any, call: Call) -> tuple[Any, Any]:
        if call.op == "read":
            return state, state
        if call.op == "write":
            return call.args[0], ANY
        if call.result is None or type(call.result) is str:
            raise InputError(f"{call.place}: the result of cas must be true or false")
        return (call.args[1], True) if state == call.args[0] else (state, False)

    def read_only(self, call: Call) -> bool:
        return call.op == "read" or (call.op == "cas" and call.result is False)
