"""Models of what the scheduler controls. Importing this package registers them.

Conditions, barriers, pools and the like need none: the standard library's own code runs,
instrumented, on top of these.
"""

from latchwork.primitives import (
    abstract_classes,
    conditions,
    events,
    interpreter,
    locks,
    outsiders,
    queues,
    signals,
    threads,
    timing,
)

__all__ = [
    "abstract_classes",
    "conditions",
    "events",
    "interpreter",
    "locks",
    "outsiders",
    "queues",
    "signals",
    "threads",
    "timing",
]
