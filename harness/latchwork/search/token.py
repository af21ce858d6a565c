"""A token: all that is needed to run one schedule again, as text that is safe in a shell."""

import base64
import sys
import zlib
from dataclasses import dataclass
from typing import Self

from latchwork.errors import ReplayError
from latchwork.scheduler.execution import Execution
from latchwork.strategies.replay import Departure

PREFIX = "lw1."
_MAX_BYTES = 10_000_000


def fingerprint(execution: Execution) -> int:
    """Sums up the synchronisation of an execution, which any change to it is likely to alter."""
    actions = [(step.number, step.action) for step in execution.steps if step.site is None]
    return zlib.crc32(repr(actions).encode()) & 0xFFFF


@dataclass(frozen=True)
class Token:
    departures: tuple[Departure, ...]
    seed: int
    stall: float
    reorder: bool
    exact_waits: bool
    fingerprint: int
    python: int = sys.version_info[1]

    def __str__(self) -> str:
        numbers = [self.python, self.seed, round(self.stall * 1e6), self.reorder]
        numbers += [self.exact_waits, self.fingerprint]
        numbers += [number for departure in self.departures for number in departure]
        text = ",".join(f"{number:x}" for number in numbers)
        packed = zlib.compress(text.encode(), 9)
        return PREFIX + base64.urlsafe_b64encode(packed).decode().rstrip("=")

    @classmethod
    def parse(cls, text: str) -> Self:
        text = "".join(str(text).split())  # a terminal may have wrapped it
        if not text.startswith(PREFIX):
            raise ReplayError(f"this is not a token of this release: it should start with {PREFIX}")
        try:
            unpacker = zlib.decompressobj()
            plain = unpacker.decompress(base64.urlsafe_b64decode(text[4:] + "==="), _MAX_BYTES)
            python, seed, stall, reorder, exact, mark, *rest = (
                int(n, 16) for n in plain.split(b",")
            )
            rows = list(zip(*[iter(rest)] * 5, strict=True))
            if not unpacker.eof or min(stall, *rest, 0) < 0:
                raise ValueError
        except (ValueError, zlib.error):
            raise ReplayError("the token is damaged or cut short: copy all of it") from None
        departures = tuple(Departure(a, b, c, bool(d), e) for a, b, c, d, e in rows)
        return cls(departures, seed, stall / 1e6, bool(reorder), bool(exact), mark, python)
