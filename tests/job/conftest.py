import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from latchwork.cli import main
from latchwork.cli.targets import load_file


@pytest.fixture(scope="session")
def sessions():
    return load_file(Path(__file__).with_name("sessions.py"))


@pytest.fixture
def latchwork(project):
    return lambda *words: CliRunner().invoke(main, words, catch_exceptions=False)


@pytest.fixture(scope="session")
def read_cases():
    def read(folder):
        cases = json.loads(Path(folder, "results.json").read_bytes())["cases"]
        return {(case["scenario"], case["subject"]): case for case in cases}

    return read
