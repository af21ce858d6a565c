"""Each family of programs: its generator, and the brute force that judges it."""

from . import random_loops, random_tasks, random_threads, stock_loop, thread_interpreter

FAMILIES = {
    "memory": (random_threads.with_memory, thread_interpreter),
    "primitives": (random_threads.with_primitives, thread_interpreter),
    "timers": (random_threads.with_timers, thread_interpreter),
    "barrier": (random_threads.with_barrier, thread_interpreter),
    "pool": (random_threads.with_pool, thread_interpreter),
    "loops": (random_loops.spinning, thread_interpreter),
    "polls": (random_loops.polling, thread_interpreter),
    "tasks": (random_tasks.generate, stock_loop),
    "task-loops": (random_tasks.generate_with_loops, stock_loop),
    "mixed": (random_tasks.generate_with_thread, stock_loop),
}
