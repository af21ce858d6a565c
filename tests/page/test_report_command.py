import re
from pathlib import Path

import pytest

from latchwork.page import build_page, cases
from latchwork_audit import audit_run
from latchwork_audit.report import _STATUSES


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("spelling", ["{}", "{}/", "."])
def test_the_page_goes_beside_the_folder(report, small_run, spelling, monkeypatch):
    monkeypatch.chdir(small_run)
    before = contents(small_run)
    result = report(spelling.format(small_run), "--archived")
    page = Path(f"{small_run}.html")
    assert result.exit_code == 0
    assert f"Open it: {page.as_uri()}\n" in result.stdout
    assert sorted(small_run.parent.iterdir()) == [small_run, page]
    assert contents(small_run) == before


def test_the_page_is_never_written_into_a_run(report, small_run, tmp_path):
    (tmp_path / "link").symlink_to(small_run)
    before = contents(small_run)
    for out in (small_run / "page.html", small_run / "a/b.html", tmp_path / "link/page.html"):
        result = report(small_run, "--out", out)
        assert result.exit_code == 2
        assert "whose manifest would then be wrong" in result.stderr
    assert contents(small_run) == before


def test_only_a_report_is_replaced(report, small_run, tmp_path):
    out = tmp_path / "new folder" / "page.html"
    assert report(small_run, "--archived", "--out", out).exit_code == 0
    first = out.read_bytes()
    assert report(small_run, "--archived", "--out", out).exit_code == 0
    assert out.read_bytes() == first
    out.write_text("<!doctype html>my own page")
    result = report(small_run, "--archived", "--out", out)
    assert (result.exit_code, out.read_text()) == (2, "<!doctype html>my own page")
    assert "is not a report" in result.stderr


def test_a_place_that_cannot_be_written_is_named(report, small_run, tmp_path):
    (tmp_path / "file").touch()
    result = report(small_run, "--archived", "--out", tmp_path / "file" / "page.html")
    assert result.exit_code == 2
    assert "cannot write" in result.stderr


@pytest.mark.parametrize("name", ["nothing", "证据 1/results.json", "."])
def test_what_is_no_run_gets_no_page(report, small_run, tmp_path, name):
    result = report(tmp_path / name, "--out", tmp_path / "page.html")
    assert result.exit_code == 2
    assert "is not a run's folder" in result.stderr
    assert not (tmp_path / "page.html").exists()


def test_the_options_of_the_audit_apply(report, small_run):
    digest = audit_run(small_run, archived=True).run.digest
    assert report(small_run, "--archived", "--expect-digest", digest).exit_code == 0
    assert "tampered" in report(small_run, "--archived", "--expect-digest", "0" * 64).stdout
    assert "Nothing is worse" in report(small_run, "--archived", "--baseline", small_run).stdout


def test_sources_are_compared_unless_archived(report, small_run):
    manifest = small_run / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"latchwork/__init__.py", b"gone.py"))
    result = report(small_run)
    assert result.exit_code == 1
    assert "gone.py cannot be found" in result.stdout


def test_a_trace_past_the_limit_is_refused(report, small_run, monkeypatch):
    monkeypatch.setattr(cases, "MAX_EVENTS", 0)
    result = report(small_run, "--archived")
    assert result.exit_code == 2
    assert "mine on Session: a page shows at most 0 events" in result.stderr


def test_the_page_knows_each_status_of_the_auditor(small_run):
    known = re.findall(r'(\w+): \["(?:good|warn|open|bad)"', build_page(small_run).html)
    assert sorted(known) == sorted(_STATUSES)


def test_help_has_an_example(report):
    assert "latchwork report evidence/my-run" in report("--help").stdout
