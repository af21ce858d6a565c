"""The real clock, out of reach of a test that patches or freezes `time`."""

import importlib.util
import time
from typing import Any

assert time.__spec__ is not None and time.__spec__.loader is not None
real: Any = importlib.util.module_from_spec(time.__spec__)
time.__spec__.loader.exec_module(real)
