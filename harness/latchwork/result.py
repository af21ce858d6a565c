"""What a search, a replay or a script returns."""

from dataclasses import dataclass, field
from typing import Literal

from latchwork.report.explanation import Explanation
from latchwork.report.text import printable, render


@dataclass(frozen=True)
class Failure:
    explanation: Explanation
    token: str  # empty for a script, which is its own replay
    exception: BaseException | None = field(default=None, repr=False)
    script: str | None = None  # source code that forces the same failure
    replay: str = ""  # a command or call to paste

    @property
    def kind(self) -> str:
        """One of "exception", "deadlock", "livelock" and "violation"."""
        return self.explanation.kind

    @property
    def message(self) -> str:
        return self.explanation.message

    def __str__(self) -> str:
        parts = [render(self.explanation)]
        if self.script:
            indented = "\n".join(f"  {line}".rstrip() for line in self.script.splitlines())
            parts.append(f"As a regression test:\n{printable(indented)}")
        if self.replay:
            parts.append(f"Replay:\n  {printable(self.replay)}")
        return "\n\n".join(parts)


@dataclass(frozen=True)
class Result:
    verdict: Literal["failed", "proved", "sampled"]
    schedules: int
    failure: Failure | None = None
    reason: str = ""  # why a search is no proof

    def __str__(self) -> str:
        count = f"{self.schedules} schedule{'s' * (self.schedules != 1)}"
        if self.failure is not None:
            return f"failed after {count}\n\n{self.failure}"
        if self.verdict == "proved":
            return f"proved in {count}"
        return f"sampled {count}, not a proof: {printable(self.reason)}"

    def checked(self, check: bool) -> "Result":
        __tracebackhide__ = True
        if check and self.failure is not None:
            raise AssertionError(str(self))
        return self
