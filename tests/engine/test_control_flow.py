import pytest

from latchwork.instrumentation import control_flow
from latchwork.instrumentation.bytecode import decode

BODIES = {
    "with a: b()\nc()": False,
    "try: a()\nexcept KeyError: pass\nb()": False,
    "while a(): b()": True,
    "while True:\n try: return a()\n except KeyError: pass": True,
    "while True:\n with a: b()\n try: return c()\n except KeyError: continue": True,
}


@pytest.mark.parametrize(("body", "is_loop"), BODIES.items())
def test_a_jump_back_is_a_loop_only_if_it_can_come_round(body, is_loop):
    namespace = {}
    exec("def function():\n " + body.replace("\n", "\n "), namespace)
    instructions, _ = decode(namespace["function"].__code__)
    assert bool(control_flow.loops(instructions)) == is_loop
