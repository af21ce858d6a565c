"""Reading a run's folder, and checking its hashes."""

import importlib.util
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from ..calls import InputError, show
from .findings import Finding
from .schema import AnyShape, Case, Manifest, Plan, Results, parse

MANIFEST, PLAN, RESULTS = "manifest.json", "plan.json", "results.json"
MAX_BYTES = 256 * 2**20
_PACKAGES = ("latchwork", "latchwork_audit", "latchwork_chat", "latchwork_scenarios")


class Run(NamedTuple):
    path: Path
    files: dict[str, bytes]
    """Each file is read once, so the bytes that are hashed are the bytes that are judged."""
    manifest: Manifest
    plan: Plan
    cases: list[Case]

    @property
    def digest(self) -> str:
        return sha256(self.files[MANIFEST]).hexdigest()


def read_run(folder: Path) -> Run:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if not (folder / MANIFEST).exists():
        raise InputError(f"{folder}: it has no {MANIFEST}, so it is not a finished run")
    try:
        paths = dict(list_files(folder))
        if sum(path.stat().st_size for path in paths.values()) > MAX_BYTES:
            raise InputError(f"{folder}: it is larger than the limit of {MAX_BYTES >> 20} MB")
        files = {name: path.read_bytes() for name, path in paths.items()}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None

    def document(name: str, shape: type[AnyShape]) -> AnyShape:
        if name not in files:
            raise InputError(f"{folder / name} is missing")
        return parse(shape, _decode(files[name], folder / name), str(folder / name))

    manifest = document(MANIFEST, Manifest)
    for name in [*manifest.files, *manifest.sources]:
        parts = name.split("/")
        if {"", ".", ".."} & set(parts) or {"\\", "\0"} & set(name) or PureWindowsPath(name).drive:
            raise InputError(f"{folder / MANIFEST}: the path {show(name)} could leave its folder")
    for name in manifest.files.keys() - files.keys():
        raise InputError(f"{folder / name} is missing")
    return Run(folder, files, manifest, document(PLAN, Plan), document(RESULTS, Results).cases)


def list_files(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.is_dir(follow_symlinks=False):
                yield from list_files(Path(entry.path), f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                yield prefix + entry.name, Path(entry.path)
            else:
                raise InputError(f"{entry.path}: evidence cannot hold a link or a special file")


def _decode(content: bytes, path: Path) -> dict[str, Any]:
    # The standard parser, because it can refuse a repeated key, which two readers may read apart.
    try:
        data = json.loads(
            content.decode("utf-8-sig"), object_pairs_hook=_unique, parse_constant=_refuse
        )
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is truncated or is not valid JSON: {error}") from None
    if not isinstance(data, dict) or "format" not in data:
        raise InputError(f'{path}: malformed: it should be an object with a "format"')
    if type(data["format"]) is not int or data["format"] != 1:
        found = "(not a number)" if type(data["format"]) in (list, dict) else show(data["format"])
        raise InputError(f"{path}: unknown format {found}; this auditor reads 1")
    return data


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {show(repeated)} occurs twice in one object")
    return fields


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON number")


def check_hashes(run: Run, expected_digest: str | None = None) -> Iterator[Finding]:
    if expected_digest is not None and run.digest != expected_digest:
        yield Finding("tampering", f"the digest is {run.digest}, not {expected_digest}")
    for name, content in run.files.items():
        if name == MANIFEST:
            continue
        pinned = run.manifest.files.get(name)
        if pinned is None:
            yield Finding("tampering", f"{run.path / name} is not listed in the manifest")
        elif pinned != sha256(content).hexdigest():
            problem = f"{run.path / name} has changed: its SHA-256 is not the manifest's"
            if pinned == sha256(content.replace(b"\r\n", b"\n")).hexdigest():
                problem += " (its line ends became CRLF; mark it -text in .gitattributes)"
            yield Finding("tampering", problem)


def check_sources(run: Run, roots: Sequence[Path]) -> Iterator[Finding]:
    problems = [] if run.manifest.sources else ["the manifest lists none"]
    for name, pinned in run.manifest.sources.items():
        try:
            path = next(path for path in _places(name, roots) if path.is_file())
            if sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() != pinned:
                problems.append(f"{name} differs")
        except (StopIteration, OSError, ValueError):
            problems.append(f"{name} cannot be found")
    if problems:
        more = f" and {len(problems) - 5} more" if len(problems) > 5 else ""
        yield Finding(
            "source",
            f"the sources are not the run's: {', '.join(problems[:5])}{more}. Point to them with "
            "--sources DIR, or judge the evidence on its own with --archived",
        )


def _places(name: str, roots: Sequence[Path]) -> Iterator[Path]:
    yield from (root / name for root in roots)
    package, _, rest = name.partition("/")
    if package not in _PACKAGES:
        yield Path(name)
    elif spec := importlib.util.find_spec(package):
        yield from (Path(place, rest) for place in spec.submodule_search_locations or ())
