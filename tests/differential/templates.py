"""Makes random statements from menus of templates.

In a template, N is a fresh number, T a length of time, K a key, PEER the number of another thread
or task, and BODY further statements.
"""

import itertools
import re
from textwrap import indent


def seen(expressions):
    return [f"see({expression})" for expression in expressions.split("; ")]


class Writer:
    def __init__(self, draw, menus, lengths):
        self.draw, self.menus, self.lengths = draw, menus, lengths
        self.numbers = itertools.count(1)

    def block(self, length, peers, depth=0):
        return "\n".join(self._statement(peers, depth) for _ in range(length))

    def _statement(self, peers, depth):
        choice = self.draw.choice
        template = choice(choice(self.menus))
        if ("BODY" in template and depth > 1) or ("PEER" in template and not peers):
            return self._statement(peers, depth)
        peer = choice(peers or [None])
        fillers = {
            "N": lambda: next(self.numbers),
            "T": lambda: choice(self.lengths),
            "K": lambda: choice("abc"),
            "PEER": lambda: peer,
            "BODY": lambda: indent("\n" + self.block(choice([1, 1, 2]), peers, depth + 1), "    "),
        }
        return re.sub(r"BODY|PEER|\b[NTK]\b", lambda found: str(fillers[found[0]]()), template)
