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


@pytest.mark.parametrize("name", ["exploring", "scripts", "asyncio", "sessions"])
def test_a_page_runs_from_top_to_bottom(name, tmp_path):
    code = blocks(ROOT / "docs" / f"{name}.md", "python")
    assert code
    (tmp_path / "page.py").write_text("\n".join(code))
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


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
