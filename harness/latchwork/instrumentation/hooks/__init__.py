"""The functions that rewritten code calls. Each factory makes the hook for one instruction.

Rewritten code may also run outside the scheduler, where every hook does nothing.
"""

from collections.abc import Callable
from typing import Any

Hook = Callable[..., Any]
