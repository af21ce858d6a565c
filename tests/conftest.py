import sys
from pathlib import Path

import pytest

from latchwork.evidence import sources

ROOT = Path(__file__).parents[1]
SUBJECTS = str(ROOT / "tests" / "job" / "sessions.py")


@pytest.fixture
def suite_is_no_source(monkeypatch):
    """A command that runs in this process would otherwise pin the whole suite as its project."""
    suite = {
        name
        for name, module in list(sys.modules.items())
        if (file := str(getattr(module, "__dict__", {}).get("__file__"))).startswith(str(ROOT))
        and file != SUBJECTS
    }
    monkeypatch.setattr(sources, "_STARTUP_MODULES", {*sources._STARTUP_MODULES, *suite})


@pytest.fixture
def project(tmp_path, monkeypatch, suite_is_no_source):
    """An empty working directory with an awkward name. Its modules are forgotten afterwards."""
    folder = tmp_path / "我的 项目"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield folder
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
