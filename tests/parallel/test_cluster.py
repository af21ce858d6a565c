import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import latchwork
from latchwork.cli import main
from latchwork.cli.targets import load_target
from latchwork.parallel import coordinator, remote
from latchwork.parallel.unit import Size

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as started:
        yield started


@pytest.fixture
def address(cluster, tiny_units, monkeypatch):
    monkeypatch.setattr(coordinator, "UNIT", Size(0, 4))
    return cluster.scheduler_address


@pytest.fixture
def on_workers(address):
    """Runs a statement in every Dask worker."""
    with distributed.Client(address, set_as_default=False) as client:
        yield lambda statement: client.run(exec, f"import sys; {statement}", {})


def test_dasks_threads_do_not_excuse_a_deadlock(subjects, address):
    ran = CliRunner().invoke(main, ["explore", "racing.py:deadlocks", "--cluster", address])
    assert ran.exit_code == 1
    assert "deadlock" in ran.output.lower()


def test_nested_functions_arrive_as_the_same_program(subjects, address):
    failure = latchwork.explore(subjects.nested(), None, check=False, cluster=address).failure
    assert failure.explanation.remarks == []
    assert latchwork.replay(subjects.nested(), failure.token, check=False).verdict == "failed"


def test_a_module_that_no_worker_could_import_is_sent_whole(subjects, address):
    Path("queue.py").write_text("SEEN = []\ndef add(): SEEN.append(1)\ndef main(): add(); SEEN[0]")
    function = load_target("queue.py:main")
    Path("queue.py").unlink()
    assert latchwork.explore(function, None, cluster=address).verdict == "proved"


@pytest.mark.parametrize("whose", ["racing.py", "latchwork"])
def test_a_worker_with_other_sources_is_refused(subjects, address, on_workers, tmp_path, whose):
    if whose == "latchwork":
        shutil.copytree(Path(latchwork.__file__).parent, tmp_path / whose)
        changed, module = tmp_path / "latchwork/strategies/dpor.py", "latchwork.strategies.dpor"
    else:
        changed, module = Path(shutil.copy(whose, tmp_path)), "racing"
    changed.write_text(changed.read_text() + "CHANGED = True\n")
    on_workers(f"sys.path.insert(0, {str(tmp_path)!r})")
    try:
        with pytest.raises(latchwork.WorkerError, match=f"refused, because its {module} "):
            latchwork.explore(subjects.every_order, cluster=address)
    finally:
        on_workers("del sys.path[0]")


def test_another_python_is_refused(subjects, address, monkeypatch):
    monkeypatch.setattr(remote, "PYTHON", "CPython 3.99.0")
    ran = CliRunner().invoke(main, ["explore", "racing.py:every_order", "--cluster", address])
    assert ran.exit_code == 2
    assert f"it runs CPython {sys.version.split()[0]}, not CPython 3.99.0" in ran.output


def test_run_writes_the_same_bytes(subjects, address):
    Path("own.py").write_text(
        "from latchwork.kit import scenario\n"
        "@scenario\ndef fails(script): assert 1 == 2\n"
        "@scenario\ndef answered(chat): chat.begin('A').complete()\n"
    )
    for out, options in (("alone", []), ("spread", ["--cluster", address])):
        ran = CliRunner().invoke(main, ["run", "--scenarios", "own.py", "--out", out, *options])
        assert ran.exit_code == 1, ran.output
    assert Path("alone/results.json").read_bytes() == Path("spread/results.json").read_bytes()


def test_a_killed_dask_worker_loses_nothing(subjects, address):
    result = latchwork.explore(subjects.kills_a_dask_worker, None, cluster=address)
    pids, orders = subjects.noted()
    assert (result.verdict, len(orders), os.getpid() in pids) == ("proved", 24, False)
    assert Path("killed").exists()


def test_code_that_cannot_be_sent_is_named(subjects):
    lock = subjects.LOCK
    with pytest.raises(latchwork.WorkerError, match="top level of a module"):
        latchwork.explore(lambda: lock, cluster="inproc://unused")
