"""Evidence that a release wrote must open in every later one. Never rewrite these archives."""

import zipfile
from collections import Counter
from pathlib import Path

from latchwork_audit import audit_run


def test_format_1_opens_whole(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(tmp_path)
    report = audit_run(tmp_path, archived=True)
    assert (report.verdict, list(report.problems)) == ("ok", [])
    assert Counter(case.status for case in report.cases) == {"sound": 197, "caught": 46}
