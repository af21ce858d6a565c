import os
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
def subjects(project):
    """A fresh copy of the programs under test, in the working directory."""
    file = project / "racing.py"
    file.write_text(Path(__file__).with_name("racing.py").read_text())
    module = load_file(file)
    (project / "caller").write_text(str(os.getpid()))
    return module
