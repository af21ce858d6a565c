import os
import sys
from pathlib import Path

import pytest

from latchwork.cli.targets import load_file
from latchwork.parallel import coordinator
from latchwork.parallel.unit import Size


@pytest.fixture
def tiny_units(monkeypatch):
    """Fan out at once, and hand over after every schedule."""
    monkeypatch.setattr(coordinator, "ALONE", Size(0, 0))
    monkeypatch.setattr(coordinator, "UNIT", Size(0, 1))
    monkeypatch.setattr(coordinator, "UNIT_SHARE", 0)
    monkeypatch.setattr(coordinator, "SAMPLES", Size(0, 0))


@pytest.fixture
def subjects(tmp_path, monkeypatch, suite_is_no_source):
    """A fresh copy of the programs under test, in a working directory with an awkward name."""
    folder = tmp_path / "我的 项目"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path[:])
    file = folder / "racing.py"
    file.write_text(Path(__file__).with_name("racing.py").read_text())
    module = load_file(file)
    (folder / "caller").write_text(str(os.getpid()))
    yield module
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]
