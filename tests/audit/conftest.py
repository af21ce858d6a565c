import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from latchwork.cli import main


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def audit():
    """Runs `latchwork audit`. A traceback fails the test."""

    def run(*arguments, stdin=None):
        command = ["audit", *map(str, arguments)]
        return CliRunner().invoke(main, command, input=stdin, catch_exceptions=False)

    return run


@pytest.fixture
def judge_text(audit, tmp_path):
    """The exit code and the JSON report for a trace: text, bytes or a list of lines."""

    def run(trace, model="latest-wins", *options):
        if isinstance(trace, list):
            trace = "".join(json.dumps(line) + "\n" for line in trace)
        path = tmp_path / "追踪 trace"
        path.write_bytes(trace if isinstance(trace, bytes) else trace.encode())
        result = audit(path, "--model", model, "--json", *options)
        return result.exit_code, json.loads(result.stdout)

    return run
