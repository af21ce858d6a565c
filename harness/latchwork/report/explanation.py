"""A failure as plain data, from which every form of report is made."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Line:
    """What a thread or task did, or waits for, at one line of source."""

    thread: str
    file: str
    line: int
    source: str
    action: str
    note: str = ""


@dataclass(frozen=True)
class Explanation:
    kind: str
    message: str
    steps: list[Line] = field(default_factory=list)  # the steps that matter, in order
    where: list[Line] = field(default_factory=list)  # the traceback, or who waits for what
    remarks: list[str] = field(default_factory=list)
