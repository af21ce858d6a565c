import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from latchwork.cli.targets import load_file

SHOWN = Path(__file__).with_name("shown.py")


@pytest.fixture(scope="session")
def shown():
    return load_file(SHOWN)


@pytest.fixture
def project(tmp_path):
    """A user's folder, with an awkward name, that holds a copy of the programs."""
    folder = tmp_path / "my 项目"
    folder.mkdir()
    shutil.copy(SHOWN, folder / "聊天 app.py")
    return folder


@pytest.fixture
def command(project):
    def run(*arguments, **options):
        words = [sys.executable, "-m", "latchwork", *arguments]
        return subprocess.run(words, cwd=project, capture_output=True, text=True, **options)

    return run
