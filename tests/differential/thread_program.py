"""A threaded program: a body for each thread, over a fixed cast of shared objects."""

import ast
import re
from dataclasses import dataclass, replace
from textwrap import dedent, indent

CLASSES = """\
class Box:
    shared = 0
class Slotted:
    __slots__ = ("a", "b")
"""
MEMORY = {
    "box": "box = Box(); box.a = box.b = 0",
    "slot": "slot = Slotted(); slot.a = slot.b = 0",
    "Box": "",
    "total": "total = 0",
    "cell": "cell = 0",
    "items": "items = [0]",
    "table": "table = {'a': 0}",
    "bag": "bag = {0}",
    "ring": "ring = collections.deque([0])",
    "recent": "recent = collections.OrderedDict(a=0, b=0)",
    "counts": "counts = collections.defaultdict(int)",
    "data": "data = bytearray(1)",
    "cursor": "feed = [0]; cursor = iter(feed)",
    "feed": "feed = [0]; cursor = iter(feed)",
    "live": "viewed = {'a': 0}; live = viewed.items()",
    "viewed": "viewed = {'a': 0}; live = viewed.items()",
    "shelf": "shelf = Box(); shelf.held = [0]",
}
PRIMITIVES = {
    "lock": "threading.Lock",
    "other": "threading.Lock",
    "rlock": "threading.RLock",
    "cond": "threading.Condition",
    "event": "threading.Event",
    "sem": "threading.Semaphore",
    "jobs": "queue.Queue",
    "simple": "queue.SimpleQueue",
    "barrier": "threading.Barrier",
    "pool": "futures.ThreadPoolExecutor",
    "pair": "futures.ThreadPoolExecutor",
}
WORKERS = {"pool": 1, "pair": 2}
SIZES = {"jobs": 1, "barrier": 2, **WORKERS}
IMPORTS = "import collections, heapq, queue, threading, time\nfrom concurrent import futures\n"


@dataclass(frozen=True)
class ThreadProgram:
    """Thread n is `tn`, and the first body is the main thread's.

    A body reports with `see(value)`. An exception ends its top-level statement, and is reported
    too. The main thread starts whichever threads no body starts, and joins all but the daemons.
    The outcome is what each thread other than a daemon saw.
    """

    bodies: tuple[str, ...]
    finally_sees: str = ""  # run by the main thread after its joins
    daemons: tuple[int, ...] = ()
    at_import: bool = False  # the shared objects are made at module level

    @property
    def names(self):
        return set(re.findall(r"\w+", " ".join((*self.bodies, self.finally_sees))))

    def statements(self, number):
        body = dedent(self.bodies[number])
        if number == 0:
            others = range(1, len(self.bodies))
            starts = [f"t{n}.start()" for n in others if f"t{n}.start()" not in str(self.bodies)]
            joins = [f"t{n}.join()" for n in others if n not in self.daemons]
            body = "\n".join([*starts, body, *joins, self.finally_sees])
        return ast.parse(body).body

    def source(self):
        used = self.names - {"total", "cell"}
        made = [*dict.fromkeys(code for name, code in MEMORY.items() if name in used)]
        for name, kind in PRIMITIVES.items():
            made += [f"{name} = {kind}({SIZES.get(name, '')})"] * (name in self.names)
        numbers = range(len(self.bodies))
        main = ["global total", "cell = 0", *([] if self.at_import else made)]
        if "tenths" in self.names:
            main += ["began = time.monotonic()"]
            main += ["tenths = lambda: round((time.monotonic() - began) * 10)"]
        main += [f"log{n} = []" for n in numbers]
        for n in numbers[1:]:
            body = ["global total", "nonlocal cell", *self._guarded(n)]
            main += [f"def run{n}():", _block(body)]
            main += [f"t{n} = threading.Thread(target=run{n}, daemon={n in self.daemons})"]
        logs = "".join(f"tuple(log{n}), " for n in numbers if n not in self.daemons)
        main += [*self._guarded(0), f"record(({logs}))"]
        module = [IMPORTS + CLASSES + "total = 0", *(made if self.at_import else [])]
        return "\n".join([*module, "def main():", _block(main), ""])

    def _guarded(self, number):
        yield f"see, v = log{number}.append, None"
        for statement in self.statements(number):
            yield from ("try:", _block([ast.unparse(statement)]))
            yield "except Exception as error: see(type(error).__name__)"

    def smaller(self):
        if self.at_import:
            yield replace(self, at_import=False)
        if self.daemons:
            yield replace(self, daemons=())
        for n, body in enumerate(self.bodies):
            if n and not body and not self.names & {f"t{m}" for m in range(n, len(self.bodies))}:
                daemons = tuple(d - (d > n) for d in self.daemons if d != n)
                yield replace(self, bodies=self.bodies[:n] + self.bodies[n + 1 :], daemons=daemons)
            for less in with_less(body):
                yield replace(self, bodies=(*self.bodies[:n], less, *self.bodies[n + 1 :]))
        for less in with_less(self.finally_sees):
            yield replace(self, finally_sees=less)


def _block(lines):
    return indent("\n".join(lines), "    ")


def with_less(body):
    """The body with one statement removed, or replaced by the statements inside it."""

    def variants(block):
        for at, statement in enumerate(block):
            yield block[:at] + block[at + 1 :]
            if inner := getattr(statement, "body", None):
                yield block[:at] + inner + block[at + 1 :]
                for statement.body in filter(None, variants(inner)):
                    yield block
                statement.body = inner

    for block in variants(ast.parse(dedent(body)).body):
        yield "\n".join(map(ast.unparse, block))
