"""Which source files a run depends on, and the names that they have on any machine."""

import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

_PACKAGES = ("latchwork", "latchwork_audit", "latchwork_chat", "latchwork_scenarios")
_STARTUP_MODULES = ("__main__", "__mp_main__", "sitecustomize", "usercustomize")


class Source(NamedTuple):
    file: Path
    name: str
    root: Path | None
    """The folder that `audit --sources` must be given, if it cannot find the file unaided."""

    def digest(self) -> str:
        return hashlib.sha256(self.file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def loaded_sources(installed: Collection[str] = ()) -> Iterator[Source]:
    """All of Latchwork, and the loaded modules of the user's project.

    Installed packages are dependencies, except for the top-level ones named in `installed`.
    """
    for folder in _package_folders():
        for file in folder.rglob("*.py"):
            yield _locate(file)
    for name, module in list(sys.modules.items()):
        # Not getattr: that would wake lazy modules.
        path = getattr(module, "__dict__", {}).get("__file__")
        package = name.partition(".")[0]
        if not isinstance(path, str) or package in _PACKAGES or name in _STARTUP_MODULES:
            continue
        if (package in installed or not _is_library(Path(path))) and Path(path).is_file():
            yield _locate(Path(path).resolve())


def short_name(file: str) -> str:
    """A name for a source file that says nothing of this machine."""
    return _locate(Path(file).resolve()).name if Path(file).is_absolute() else file


def _locate(file: Path) -> Source:
    for folder in _package_folders():
        if file.is_relative_to(folder):
            return Source(file, file.relative_to(folder.parent).as_posix(), None)
    root = here = Path.cwd()
    if _is_library(file) or not file.is_relative_to(here):
        # The entry of sys.path that it was imported through, the nearest if there are several.
        entries = {Path(entry).resolve() for entry in sys.path}
        root = next((folder for folder in file.parents if folder in entries), file.parent)
    name = file.relative_to(root)
    found_unaided = root == here and name.parts[0] not in _PACKAGES
    return Source(file, name.as_posix(), None if found_unaided else root)


def _is_library(file: Path) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return installed or any(file.is_relative_to(folder) for folder in _standard_library())


@cache
def _standard_library() -> set[Path]:
    folders = {Path(sysconfig.get_path("stdlib")), Path(sys.base_exec_prefix, "DLLs")}
    if extensions := sysconfig.get_config_var("DESTSHARED"):
        folders.add(Path(extensions))
    return folders | {folder.resolve() for folder in folders}


@cache
def _package_folders() -> list[Path]:
    specs = map(importlib.util.find_spec, _PACKAGES)
    return [Path(spec.origin).resolve().parent for spec in specs if spec and spec.origin]
