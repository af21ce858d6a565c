"""Replacing the baseline with an accepted run."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from ..calls import InputError
from .folder import MANIFEST, PLAN, RESULTS, Run, list_files, read_run


def replace_baseline(run: Run, baseline: Path) -> None:
    """Write the very bytes that were audited. Nothing but old evidence is ever deleted."""
    baseline, source = baseline.resolve(), run.path.resolve()
    if baseline.is_relative_to(source) or source.is_relative_to(baseline):
        raise InputError(f"{baseline}: the run and the baseline must be separate folders")
    try:
        if baseline.exists():
            _refuse_other_files(baseline)
        baseline.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{baseline.name}-", dir=baseline.parent))
        new, old = scratch / "new", scratch / "old"
        try:
            for name, content in sorted(run.files.items(), key=lambda file: file[0] == MANIFEST):
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).write_bytes(content)
            if baseline.exists():
                baseline.rename(old)
            new.rename(baseline)
        finally:
            if old.exists() and not baseline.exists():
                old.rename(baseline)
            shutil.rmtree(scratch)
    except OSError as error:
        raise InputError(f"cannot replace {baseline}: {error.strerror}") from None


def _refuse_other_files(baseline: Path) -> None:
    evidence: set[str] = set()
    if (baseline / MANIFEST).exists():
        evidence = {MANIFEST, PLAN, RESULTS}
        with suppress(InputError):  # a damaged baseline may be replaced too
            evidence.update(read_run(baseline).manifest.files)
    for name, _ in list_files(baseline):
        if name not in evidence:
            raise InputError(f"{baseline} is not replaced: it holds {name}, which is not evidence")
