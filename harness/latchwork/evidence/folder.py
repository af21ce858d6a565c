"""Writing a run's folder: whole or not at all, and never over an existing one."""

import hashlib
import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from .cases import Case, Verdict
from .sources import Source, loaded_sources

FORMAT = 1
_DEPENDENCIES = ("latchwork", "click", "hypothesis", "orjson", "pydantic", "pytest", "rich")


class EvidenceError(Exception):
    """The run cannot be written, for the reason in the message."""


class Written(NamedTuple):
    folder: Path
    digest: str
    source_roots: list[Path]
    """The folders outside the working directory in which the user's sources are."""

    def audit_command(self) -> str:
        """A command to paste that audits this run, however Latchwork was installed."""
        words = [sys.executable, "-m", "latchwork", "audit", _as_argument(self.folder)]
        for root in self.source_roots:
            words += ["--sources", str(root)]
        words += ["--expect-digest", self.digest]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def check_destination(out: Path) -> None:
    """Refuse a folder that cannot be made. Call it before long work; `write_run` does too."""
    if os.path.lexists(out):
        raise EvidenceError(f"{out} already exists, and evidence is never overwritten")
    parent = next(folder for folder in out.absolute().parents if os.path.lexists(folder))
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise EvidenceError(f"cannot make {out}: {parent} is not a folder that can be written to")


def write_run(
    out: Path,
    cases: Sequence[Case],
    *,
    groups: Mapping[str, Sequence[str]] | None = None,
    expected: Mapping[tuple[str, str], Verdict | None] | None = None,
    installed: Collection[str] = (),
    omitted: Mapping[str, str] | None = None,
) -> Written:
    """Write `cases` as a new run.

    `groups` gives the catalogue groups of each subject that has some, and `expected` the verdict
    that a control should get, by scenario and subject. `installed` names installed packages that
    are under test, and so count as sources. `omitted` says why a group could not be run.
    """
    files = {
        "plan.json": _encode(_plan(cases, groups or {}, expected or {}, omitted or {})),
        "results.json": _encode({"format": FORMAT, "cases": [case.to_json() for case in cases]}),
    }
    try:
        sources = set(loaded_sources(installed))
        manifest = _encode(_manifest(files, sources))
        _publish(out, {**files, "manifest.json": manifest})
    except OSError as error:
        raise EvidenceError(f"cannot write {out}: {error}") from error
    roots = sorted({source.root for source in sources if source.root})
    return Written(out, hashlib.sha256(manifest).hexdigest(), roots)


def _plan(
    cases: Sequence[Case],
    groups: Mapping[str, Sequence[str]],
    expected: Mapping[tuple[str, str], Verdict | None],
    omitted: Mapping[str, str],
) -> dict[str, Any]:
    if not cases:
        raise EvidenceError("there is no case to write")
    entries = {}
    for case in cases:
        name = case.scenario, case.subject
        if name in entries:
            raise EvidenceError(f"two cases are named {case.scenario!r} on {case.subject!r}")
        expect = expected.get(name) if case.control else "pass"
        entries[name] = {"scenario": case.scenario, "subject": case.subject, "expect": expect}
    subjects = dict.fromkeys(case.subject for case in cases)
    return {
        "format": FORMAT,
        "subjects": [{"name": name, "groups": list(groups.get(name, ()))} for name in subjects],
        "omitted": [{"group": group, "reason": reason} for group, reason in omitted.items()],
        "cases": list(entries.values()),
    }


def _manifest(files: Mapping[str, bytes], sources: Collection[Source]) -> dict[str, Any]:
    by_name: dict[str, Source] = {}
    for source in sources:
        other = by_name.setdefault(source.name, source)
        if other.file != source.file:
            raise EvidenceError(
                f"{other.file} and {source.file} would both be pinned as {source.name}: "
                "run from a folder that holds both"
            )
    return {
        "format": FORMAT,
        "files": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        "sources": {name: by_name[name].digest() for name in sorted(by_name)},
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "dependencies": {name: _version(name) for name in _DEPENDENCIES},
        "command": [Path(sys.argv[0]).name, *sys.argv[1:]],
        "commit": _commit(),
    }


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _commit() -> str | None:
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True)
    except OSError:
        return None
    return git.stdout.strip() if git.returncode == 0 else None


def _publish(out: Path, files: Mapping[str, bytes]) -> None:
    """Fill a hidden folder beside `out`, the manifest last, and rename it in one step."""
    check_destination(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".latchwork-partial-", dir=out.parent) as hidden:
        # A folder inside, because the temporary one is readable by its owner alone.
        staged = Path(hidden, "run")
        staged.mkdir()
        for name, data in files.items():
            with open(staged / name, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        check_destination(out)
        staged.rename(out)


def _encode(document: object) -> bytes:
    return (_layout(document, "") + "\n").encode(errors="replace")


def _layout(value: object, indent: str) -> str:
    """JSON with one event or step on each line, so that two runs can be compared with diff."""
    inner = indent + " "
    if _lists_records(value):
        assert isinstance(value, list)
        brackets, lines = "[]", [_layout(item, inner) for item in value]
    elif isinstance(value, dict) and (len(indent) < 2 or any(map(_lists_records, value.values()))):
        brackets = "{}"
        lines = [f"{_layout(key, '')}: {_layout(item, inner)}" for key, item in value.items()]
    else:
        return json.dumps(value, ensure_ascii=False)
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{brackets[1]}"


def _lists_records(value: object) -> bool:
    if not (isinstance(value, list) and value):
        return False
    return isinstance(value[0], dict) or _lists_records(value[0])


def _as_argument(path: Path) -> str:
    return f".{os.sep}{path}" if str(path).startswith("-") else str(path)
