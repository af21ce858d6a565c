"""Signals are outside the model: no handler is installed, so none may be sent."""

import os
import signal
from collections.abc import Callable
from typing import Any

from latchwork.instrumentation.models import models_native
from latchwork.primitives.outsiders import leave_the_model
from latchwork.scheduler.strand import call_unobserved, current


@models_native("_signal.signal")
def _set_signal_handler(number: int, handler: object, /) -> Any:
    """No signal is delivered to an execution, so a handler has nothing to do."""
    if current().number:
        raise ValueError("signal only works in main thread of the main interpreter")
    return call_unobserved(signal.getsignal, number)


@models_native("_signal.set_wakeup_fd")
def _set_wakeup_fd(*args: Any, **kwargs: Any) -> None:
    leave_the_model("an event loop that waits for signals")


def _sending_signal(send: Callable[..., None], position: int) -> Callable[..., None]:
    """The code's own handler is not installed, so a signal to this process could end it."""

    def model(*args: Any) -> None:
        is_to_self = send is not os.kill or args[0] == os.getpid()
        if is_to_self and args[position] not in (0, signal.SIGINT if send in _SEND_NOW else 0):
            leave_the_model("a signal")
        return send(*args)

    return model


_SEND_NOW = (os.kill, signal.raise_signal, getattr(signal, "pthread_kill", None))
models_native(f"{os.name}.kill")(_sending_signal(os.kill, 1))
models_native("_signal.raise_signal")(_sending_signal(signal.raise_signal, 0))
for _name, _position in (("pthread_kill", 1), ("alarm", 0), ("setitimer", 1)):
    if hasattr(signal, _name):
        models_native(f"_signal.{_name}")(_sending_signal(getattr(signal, _name), _position))
