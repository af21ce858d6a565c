"""The manual's code runs as shown. Pages whose code needs a server or a file are tested by area."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def run_page(name, folder, *runner):
    code = blocks(ROOT / "docs" / f"{name}.md", "python")
    assert code
    (folder / "page.py").write_text("\n".join(code))
    words = [sys.executable, *runner, "page.py"]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["exploring", "scripts", "asyncio", "sessions", "workers"])
def test_a_page_runs_from_top_to_bottom(name, tmp_path):
    done = run_page(name, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "failing", "passing"),
    [
        ("pytest", {"test_no_lost_update", "test_every_example", "test_drawn_together"}, set()),
        ("linearizability", {"test_account", "test_no_overdraft"}, {"test_queue"}),
    ],
)
def test_the_tests_on_a_page_find_the_bugs_that_it_shows(name, failing, passing, tmp_path):
    output = run_page(name, tmp_path, "-m", "pytest", "-rfp", "--hypothesis-seed=0").stdout
    assert set(re.findall(r"^FAILED page.py::(\w+)", output, re.M)) == failing
    assert set(re.findall(r"^PASSED page.py::(\w+)", output, re.M)) == passing
    assert output.count("failed after") >= len(failing)


def test_the_readme_shows_real_output(tmp_path):
    (tmp_path / "race.py").write_text(blocks(PAGES[0], "python")[0])
    command, _, shown = blocks(PAGES[0], "console")[0].partition("\n")
    words = [sys.executable, "-m", *command.split()[1:]]
    printed = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True).stdout

    def steady(text):
        """Without the time taken, and what depends on the version of Python."""
        return re.sub(r"\d+ schedules \(.*\)|lw1\.\S+", "", text)

    assert steady(printed) == steady(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
