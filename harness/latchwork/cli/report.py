"""`latchwork report`: one HTML page for a run."""

import os
import tempfile
from pathlib import Path
from typing import Any

import click

from latchwork.page import build_page, is_page
from latchwork_audit import Limits
from latchwork_audit.calls import printable
from latchwork_audit.evidence.folder import MANIFEST, PLAN, RESULTS

from . import audit

_FROM_AUDIT = ("expect_digest", "sources", "archived", "baseline", "time_limit", "memory_limit")
_PROBLEMS_SHOWN = 3


class Unusable(click.ClickException):
    exit_code = audit.UNUSABLE

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


@click.command(
    "report",
    context_settings={"help_option_names": ["-h", "--help"]},
    params=[option for option in audit.command.params if option.name in _FROM_AUDIT],
)
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--out",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the page.  [default: RUN.html, beside the folder]",
)
def command(
    run: Path, out: Path | None, time_limit: float, memory_limit: float, **options: Any
) -> None:
    """Audit the evidence in the folder RUN, and show it as one HTML page that works offline.

    Exit codes are the audit's: 0 sound, 1 a finding, 2 unusable input, 3 undecided. The page is
    written whatever the audit concludes, and says so.

    \b
    Examples:
      latchwork report evidence/my-run
      latchwork report evidence/reference --archived --out report.html
    """
    out = out or Path(f"{os.path.abspath(run)}.html")
    try:
        if not _is_run(run):
            raise Unusable(f"{run} is not a run's folder, which holds {MANIFEST} and {RESULTS}")
        target = _destination(out)
        page = build_page(run, limits=Limits(time_limit, memory_limit), **options)
        _write(target, page.html)
    except OSError as error:
        raise Unusable(f"cannot write {out}: {error.strerror}") from None
    click.echo(f"Report: {printable(str(out))}\nOpen it: {target.as_uri()}")
    if page.verdict == "unusable":
        raise Unusable(page.problems[0])
    for problem in page.problems[:_PROBLEMS_SHOWN]:
        click.echo(f"Problem: {problem}")
    click.echo(printable(f"{run}: {page.verdict}. {page.headline}."))
    raise SystemExit(audit.EXIT_CODES[page.verdict])


def _is_run(folder: Path) -> bool:
    """Whole or damaged. One of these names alone is common in other folders."""
    return sum(os.path.lexists(folder / name) for name in (MANIFEST, PLAN, RESULTS)) > 1


def _destination(out: Path) -> Path:
    target = Path(os.path.realpath(out))
    for folder in filter(_is_run, target.parents):
        raise Unusable(f"{out} is inside the run {folder}, whose manifest would then be wrong")
    if target.exists() and not (
        target.is_file() and (not target.stat().st_size or is_page(target))
    ):
        raise Unusable(f"{out} exists and is not a report: name another file with --out")
    return target


def _write(target: Path, html: str) -> None:
    """Whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".latchwork-partial-", dir=target.parent) as hidden:
        staged = Path(hidden, "page")
        staged.write_bytes(html.encode())
        staged.replace(target)
