import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from latchwork.cli import main
from latchwork.cli.targets import load_file


@pytest.fixture(scope="session")
def sessions():
    return load_file(Path(__file__).with_name("sessions.py"))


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


@pytest.fixture
def latchwork(project):
    return lambda *words: CliRunner().invoke(main, words, catch_exceptions=False)


@pytest.fixture(scope="session")
def read_cases():
    def read(folder):
        cases = json.loads(Path(folder, "results.json").read_bytes())["cases"]
        return {(case["scenario"], case["subject"]): case for case in cases}

    return read
