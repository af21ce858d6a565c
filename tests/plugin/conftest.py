"""Each test runs pytest in a process of its own, on a copy of one of the suites."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


class Run:
    def __init__(self, process):
        self.code = process.returncode
        self.text = process.stdout + process.stderr
        found = re.findall(r"^(PASSED|FAILED|ERROR|XFAIL|XPASS) \S+?::(\S+)", self.text, re.M)
        self.outcomes = {name: outcome for outcome, name in found}
        self.verdicts = dict(re.findall(r"^\S+\.py::(\S+): (.*)", self.text, re.M))

    def having(self, outcome):
        return {name for name, found in self.outcomes.items() if found == outcome}

    def report(self, name):
        """What is printed for the test that failed."""
        return re.split(r"\n[_=]{3}", self.text.partition(f"_ {name} _")[2])[0]


class Project:
    def __init__(self, folder):
        self.folder = folder / "我的 项目"
        shutil.copytree(Path(__file__).parent / "suites", self.folder)

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def python(self, *arguments, stdin="", autoload=False):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "COV_"))}
        process = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env={**inherited, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "" if autoload else "1"},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        return Run(process)

    def pytest(self, *arguments, plugins=(), stdin=""):
        loaded = [f"-p{plugin}" for plugin in ("latchwork.pytest_plugin", *plugins)]
        return self.python("-m", "pytest", "-rpfExX", *loaded, *arguments, stdin=stdin)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project"))
