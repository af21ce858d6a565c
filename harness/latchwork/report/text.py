"""An explanation as plain text, with one column for each thread or task."""

import os

from latchwork.report.explanation import Explanation, Line

_COLUMN = 20
_MAX_INDENT = 60
_MAX_SOURCE = 60
_MAX_MESSAGE_LINES = 20


def printable(text: str) -> str:
    """Users' text must not be able to drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _at(line: Line) -> str:
    source = (
        line.source if len(line.source) <= _MAX_SOURCE else line.source[: _MAX_SOURCE - 3] + "..."
    )
    return f"{os.path.basename(line.file)}:{line.line}  {source}" if line.file else ""


def _remark(line: Line) -> str:
    return "; ".join(part for part in (line.action, line.note) if part)


def _columns(steps: list[Line]) -> list[str]:
    lanes = list(dict.fromkeys(step.thread for step in steps))
    wanted = max(len(lane) + 2 for lane in lanes[:-1] or lanes)
    width = max(min(max(wanted, _COLUMN), _MAX_INDENT // max(len(lanes) - 1, 1)), 9)
    rows = ["".join(f"{lane[: width - 1]:<{width}}" for lane in lanes[:-1]) + lanes[-1]]
    for step in steps:
        margin = f"{'|':<{width}}" * lanes.index(step.thread)
        if step.note:
            place = f", before {_at(step)}" if step.file else ""
            rows.append(f"{margin}-- {step.note}{place}")
        if step.action:
            rows.append(f"{margin}{_at(step)}  [{step.action}]")
    return rows


def render(explanation: Explanation) -> str:
    message = explanation.message.splitlines()
    if len(message) > _MAX_MESSAGE_LINES:
        message[_MAX_MESSAGE_LINES:] = ["..."]
    is_hang = explanation.kind in ("deadlock", "livelock")
    parts = [[f"{explanation.kind.capitalize()}: {message[0]}"] if is_hang else message]
    if explanation.steps:
        parts.append([f"  {row}" for row in _columns(explanation.steps)])
    if is_hang:
        parts.append([])
        for line in explanation.where:
            parts[-1] += [
                f"{line.thread} {_remark(line)}",
                *([f"  {_at(line)}"] if line.file else []),
            ]
    elif explanation.where:
        parts.append([f"Raised in {explanation.where[0].thread}:"])
        parts[-1] += [f"  {_at(line)}" for line in explanation.where]
    parts += [[remark] for remark in explanation.remarks]
    return printable("\n\n".join("\n".join(part) for part in parts if part))
