"""The pytest plugin. Every pytest run loads this module, so it imports the rest only on demand."""

from collections.abc import Generator

import pytest

_PACKAGES = {"latchwork", "latchwork_audit", "latchwork_chat", "latchwork_scenarios"}


def _keep_installed_bytecode(pluginmanager: pytest.PytestPluginManager) -> None:
    """pytest recompiles all that ships with a plugin to rewrite its asserts, and does so on every
    run where it cannot cache the result. It has no public way to exempt a package.
    """
    getattr(pluginmanager.rewrite_hook, "_must_rewrite", set()).difference_update(_PACKAGES)


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    _keep_installed_bytecode(pluginmanager)  # in the earliest hook, before any conftest imports us
    group = parser.getgroup("latchwork", "exploring schedules with Latchwork")
    group.addoption(
        "--latchwork", action="store_true", help="Explore every test, as if it had the marker."
    )
    group.addoption(
        "--latchwork-budget", type=float, metavar="SECONDS", help="How long to search each test."
    )
    group.addoption("--latchwork-seed", type=int, metavar="N", help="The seed of each search.")
    group.addoption(
        "--latchwork-stall",
        type=float,
        metavar="SECONDS",
        help="The longest delay of runnable work in one schedule. 0 excuses tight timeouts.",
    )
    group.addoption(
        "--latchwork-replay",
        metavar="TOKEN",
        help="Run only the schedule that a failure printed. "
        "Example: pytest test_bank.py::test_deposit --latchwork-replay lw1.eNpL0jHQ",
    )
    group.addoption(
        "--latchwork-out",
        metavar="DIR",
        help="Write the explored tests as evidence, to a new folder that `latchwork audit` reads.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "latchwork(budget=10.0, seed=0, schedules=None, stall=0.5, reorder=False, "
        "require_proof=False, enabled=True): explore the schedules of this test.",
    )
    if config.getoption("latchwork_replay") is not None:
        from .options import check_token

        check_token(config.getoption("latchwork_replay"))
    if config.getoption("latchwork_out") is not None:
        from .evidence import EvidenceWriter

        config.pluginmanager.register(EvidenceWriter(config))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    if not (item.get_closest_marker("latchwork") or item.config.getoption("latchwork")):
        return (yield)
    from .takeover import taking_over

    with taking_over(item):
        return (yield)


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    reports = [report for kind in terminalreporter.stats.values() for report in kind]
    if explored := [report.latchwork for report in reports if hasattr(report, "latchwork")]:
        from .summary import summarise

        summarise(terminalreporter, explored)
