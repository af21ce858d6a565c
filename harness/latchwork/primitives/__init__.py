"""Models of what the scheduler controls. Importing this package registers them.

Conditions, semaphores, barriers, queues and futures need none: the standard library's own code
runs, instrumented, on top of these.
"""

from latchwork.primitives import events, interpreter, locks, queues, threads, timing

__all__ = ["events", "interpreter", "locks", "queues", "threads", "timing"]
