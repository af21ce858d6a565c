"""An asyncio program: a body for each task, all writing to one log."""

import ast
from dataclasses import dataclass, replace
from textwrap import dedent, indent

from .thread_program import with_less

HELPERS = """\
import asyncio, time
def work(steps):
    for step in steps:
        step() if callable(step) else time.sleep(step)
def after(delay):
    return asyncio.get_running_loop().time() + delay
def in_thread(*steps):
    return asyncio.get_running_loop().run_in_executor(None, work, steps)
"""
OBJECTS = """\
loop = asyncio.get_running_loop()
lock, event, cond = asyncio.Lock(), asyncio.Event(), asyncio.Condition()
sem, jobs = asyncio.Semaphore(2), asyncio.Queue(1)
log, timers, threads = new_log(), [], []
see = log.append
"""


@dataclass(frozen=True)
class TaskProgram:
    """Task n is `tasks[n]`. The outcome is all that was passed to `see` by the time they end.

    `in_thread` takes functions to call and lengths of time to sleep, and gives them to a thread.
    """

    bodies: tuple[str, ...]

    def source(self):
        main = [OBJECTS]
        for n, body in enumerate(self.bodies):
            main.append(f"async def run{n}():\n    pass")
            for statement in ast.parse(dedent(body)).body:
                main += ["    try:", indent(ast.unparse(statement), " " * 8)]
                main += [f"    except Exception as error: see(({n}, type(error).__name__))"]
        calls = ", ".join(f"run{n}()" for n in range(len(self.bodies)))
        main += [
            f"tasks = [asyncio.create_task(call) for call in [{calls}]]",
            "await asyncio.gather(*tasks, return_exceptions=True)",
            "for thread in threads: await thread",
            "record(tuple(log))",
        ]
        return f"{HELPERS}new_log = list\nasync def main():\n" + indent("\n".join(main), "    ")

    def smaller(self):
        if self.bodies and not self.bodies[-1]:
            yield replace(self, bodies=self.bodies[:-1])
        for n, body in enumerate(self.bodies):
            for less in with_less(body):
                yield replace(self, bodies=(*self.bodies[:n], less, *self.bodies[n + 1 :]))
