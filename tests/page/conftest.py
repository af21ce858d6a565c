import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from latchwork.cli import main
from latchwork.evidence import Case, write_run

OWNERSHIP = {
    "name": "latest-wins",
    "strict": False,
    "results": False,
    "history_limit": None,
    "id_window": None,
}
QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Recording:
    """Writes a trace by hand, one call after another."""

    def __init__(self):
        self.events = []

    def add(self, thread, op, request, args, state, result=None):
        at = 4 * len(self.events)
        event = {"n": len(self.events) + 1, "thread": thread, "op": op, "request": request}
        event |= {"args": args, "result": result, "state": state}
        self.events.append(event | {"call": at + 1, "return": at + 2, "seen": [at + 3, at + 4]})

    def chat(self, thread, op, request=None, shows="", history=(), **args):
        state = {"preview": shows, "loading": False, "history": list(history)}
        self.add(thread, op, request, args, state, "STARTED" if op == "begin" else None)

    def case(self, verdict, **keys):
        usual = {"scenario": "mine", "subject": "Session", "kind": "scripted", "model": OWNERSHIP}
        return Case(verdict=verdict, events=self.events, **usual | keys)


@pytest.fixture
def recording():
    return Recording()


@pytest.fixture
def run_of(tmp_path):
    return lambda *cases: write_run(tmp_path / "证据 1", cases).folder


@pytest.fixture(scope="session")
def reference():
    return Path(__file__).resolve().parents[2] / "evidence" / "reference"


@pytest.fixture
def small_run(recording, run_of):
    recording.chat("main", "begin", "A", id="A", question="question-A")
    return run_of(recording.case("pass"))


@pytest.fixture(scope="session")
def report():
    """Runs `latchwork report`. A traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(main, ["report", *map(str, arguments)], catch_exceptions=False)

    return run


@pytest.fixture(scope="module")
def tab():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("there is no chromium on the PATH, and CHROMIUM names none")
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        yield browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)
        browser.close()


@pytest.fixture
def visit(tab):
    """Opens a page. Any error in it, and any request for another file, fails the test."""
    trouble, opened = [], set()
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": lambda message: trouble.append(message.text),
        "request": lambda request: request.url in opened or trouble.append(request.url),
    }

    def open_page(path, address=""):
        opened.add(path.as_uri())
        tab.goto("about:blank")
        tab.goto(path.as_uri() + address)
        return tab

    tab.set_default_timeout(10_000)
    for name, listener in listeners.items():
        tab.on(name, listener)
    yield open_page
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert not trouble


@pytest.fixture
def show(report, visit):
    """Reports on a run, expecting an exit code, and opens the page."""

    def run(folder, exit_code, *options):
        result = report(folder, "--archived", *options)
        assert result.exit_code == exit_code, result.output
        return visit(Path(f"{folder}.html"))

    return run
