"""Puts the data, the style and the script into one file that loads nothing else."""

import html
import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from latchwork_audit import InputError, audit_run
from latchwork_audit.calls import printable

from .overview import overview, unusable

_STYLES = ("base", "layout", "lanes", "values")
_SCRIPTS = ("dom", "values", "matrix", "lanes", "findings", "failure", "panel", "viewer", "main")
_SIGNATURE = b"<!doctype html><!-- latchwork report -->"


class Page(NamedTuple):
    html: str
    verdict: str
    """The audit's `ok`, `violation` or `unknown`, or else `unusable`."""
    headline: str
    problems: list[str]
    """What is wrong with the evidence itself, or makes it unusable."""


def build_page(folder: str | PathLike[str], **options: Any) -> Page:
    """Audit a run, with the options of `audit_run`, and show what the audit concludes."""
    try:
        data = overview(audit_run(folder, **options), options)
    except InputError as error:
        data = unusable(str(folder), str(error))
    problems = [problem["text"] for problem in data["problems"]]
    return Page(_render(data), data["verdict"], data["headline"], problems)


def is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def _render(data: dict[str, Any]) -> str:
    style = "\n".join(_asset(f"{name}.css") for name in _STYLES)
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return _SIGNATURE.decode() + Template(_asset("page.html")).substitute(
        name=html.escape(printable(data["name"])),
        headline=html.escape(data["headline"]),
        # With no "<" in it, no text can end the element that holds the data.
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
