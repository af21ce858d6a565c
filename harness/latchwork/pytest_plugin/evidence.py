"""`--latchwork-out`: the explored tests as a run that the auditor can compare with a baseline."""

import dataclasses
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from latchwork.evidence import Case, EvidenceError, check_destination, explored_case, write_run
from latchwork.evidence.sources import loaded_sources
from latchwork.result import Result

from .options import Options


def case_fields(item: pytest.Item, result: Result, options: Options) -> dict[str, Any]:
    file, _, name = item.nodeid.partition("::")
    return dataclasses.asdict(explored_case(name, file, result, options.for_explore()))


class EvidenceWriter:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._out = Path(config.getoption("latchwork_out"))
        self._cases: dict[str, Case] = {}
        self._workers_files: set[str] = set()
        self._message = ""
        try:
            check_destination(self._out)
        except EvidenceError as error:
            raise pytest.UsageError(f"--latchwork-out: {error}") from None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if fields := getattr(report, "latchwork", {}).get("case"):
            self._cases[report.nodeid] = Case(**fields)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._workers_files.update(getattr(node, "workeroutput", {}).get("latchwork_files", ()))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self._config.invocation_params.dir)
            if hasattr(self._config, "workeroutput"):
                files = [str(source.file) for source in loaded_sources()]
                self._config.workeroutput["latchwork_files"] = files
                return
            # Under xdist the tests were loaded elsewhere, and evidence pins the loaded modules.
            for number, file in enumerate(self._workers_files):
                module: Any = SimpleNamespace(__file__=file)
                patch.setitem(sys.modules, f"loaded by a worker {number}", module)
            self._write(session)

    def _write(self, session: pytest.Session) -> None:
        try:
            if session.exitstatus == pytest.ExitCode.INTERRUPTED:
                raise EvidenceError("the run was interrupted")
            if not self._cases:
                raise EvidenceError("no test was explored; add the marker or --latchwork")
            written = write_run(self._out, [self._cases[name] for name in sorted(self._cases)])
        except EvidenceError as error:
            self._message = f"No evidence was written: {error}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
        else:
            self._message = f"Evidence: {self._out}\nAudit it: {written.audit_command()}"

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        terminalreporter.line(self._message)
