"""A hook that keeps each report, and fails a test for what was collected during it."""

import pytest

COLLECTED = []
REPORTS = pytest.StashKey[dict]()


@pytest.fixture
def cleared():
    yield COLLECTED
    COLLECTED.clear()


@pytest.fixture
def soft():
    return []


@pytest.fixture
def outcome(request):
    yield
    assert request.node.stash[REPORTS]["call"] is request.node.rep_call
    file = request.config.invocation_params.dir / f"{request.node.name}.outcome"
    file.write_text(request.node.rep_call.outcome)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    setattr(item, f"rep_{report.when}", report)
    item.stash.setdefault(REPORTS, {})[report.when] = report
    found = COLLECTED + item.funcargs.get("soft", [])
    found += getattr(item.instance, "soft", []) + getattr(item, "soft", [])
    if "duration" in item.name and call.duration:
        found.append("too slow")
    if call.when == "call" and found:
        report.outcome, report.longrepr = "failed", str(found)
