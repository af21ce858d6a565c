"""What the recorder writes, judged by the auditor."""

import asyncio
import dataclasses
import io
import json
import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pytest

from latchwork_audit import Recorder, audit_trace
from latchwork_chat import SerialSession, TicketedSession, VersionedSession


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.jsonl"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("kind", [TicketedSession, VersionedSession, SerialSession])
def test_sessions_under_real_threads(kind, path):
    with Recorder(path) as recorder, ThreadPoolExecutor(4) as pool:
        sessions = [recorder.wrap(kind(), observe="snapshot") for _ in range(2)]

        def turn(n):
            session = sessions[n % 2]
            ticket = session.begin(f"secret-{n}", question=f"secret question {n}")
            session.context(ticket)
            session.preview(ticket, f"secret {n}")
            session.cancel() if n % 7 == 0 else session.complete(ticket, f"secret answer {n}")

        list(pool.map(turn, range(100)))
    assert audit_trace(path, kind.policy).verdict == "ok"
    assert "secret" not in path.read_text()


class Careless:
    def __init__(self):
        self.history = []

    def begin(self, request_id, question):
        return Ticket(question)

    def complete(self, ticket, answer):
        ticket.done = True
        self.history.append([ticket.question, answer])

    def snapshot(self):
        return {"preview": "", "loading": False, "history": self.history}


@dataclasses.dataclass
class Ticket:
    question: str
    done: bool = False


def test_a_stale_write_shows_through_digests(path):
    with Recorder(path) as recorder:
        session = recorder.wrap(Careless(), "conversation", observe="snapshot")
        old, new = session.begin("A", "first"), session.begin("B", "second")
        session.complete(new, "b")
        assert audit_trace(path, "latest-wins").verdict == "ok"
        session.complete(old, "a")
    assert audit_trace(path, "latest-wins").outcome.witness.part == recorder.encode("conversation")


@pytest.mark.parametrize(("kind", "verdict"), [(queue.Queue, "ok"), (queue.LifoQueue, "violation")])
def test_a_queue_into_a_gzipped_file(tmp_path, kind, verdict):
    with Recorder(tmp_path / "trace.gz") as recorder:
        jobs = recorder.wrap(kind(), methods=["put", "get"])
        for job in (object(), "two", 3.5):
            jobs.put(job)
        with suppress(queue.Empty):
            while jobs.get(block=False):
                jobs.task_done()
    assert audit_trace(tmp_path / "trace.gz", "queue").verdict == verdict


def test_built_in_containers_keep_their_syntax(path):
    with Recorder(path, plain_text=True) as recorder:
        store = recorder.wrap({}, "store")
        store["k"] = "v"
        assert (store["k"], len(store), list(store)) == ("v", 1, ["k"])
        del store["k"]
        with pytest.raises(KeyError):
            store["k"]
    assert lines(path)[0] == {"call": 1, "object": "store", "op": "setitem", "args": ["k", "v"]}
    assert audit_trace(path, "kv").verdict == "ok"


def test_a_call_that_is_cancelled_or_times_out_never_returns(path):
    class Remote:
        async def read(self):
            return 1

        async def write(self, value):
            raise TimeoutError if value else asyncio.CancelledError

    async def use(remote):
        for value in (0, 1):
            with pytest.raises((TimeoutError, asyncio.CancelledError)):
                await remote.write(value)
        assert await remote.read() == 1

    with Recorder(path) as recorder:
        asyncio.run(use(recorder.wrap(Remote())))
    assert [line.get("op") for line in lines(path)] == ["write", "write", "read", None]
    assert audit_trace(path, "cas-register").verdict == "ok"


def test_what_a_with_block_is_given_is_recorded_too(path):
    class Remote(nullcontext):
        def __init__(self):
            super().__init__(self)

        def read(self): ...

    async def use(remote):
        with remote as entered:
            entered.read()
        async with remote as entered:
            entered.read()

    with Recorder(path) as recorder:
        asyncio.run(use(recorder.wrap(Remote())))
    assert [line.get("op") for line in lines(path)] == ["read", None] * 2


def test_no_text_gets_out_and_digests_depend_on_the_key():
    @dataclasses.dataclass(frozen=True)
    class Frozen:
        text: str

    loop = ["secret"]
    loop += [loop, loop]
    values = [{"secret": {"secret"}}, b"secret", "secret\ud800", Frozen("secret"), loop, 10**30]
    one, same, other = (Recorder(io.BytesIO(), key=key).encode for key in (b"1", b"1", None))
    assert "secret" not in json.dumps(one(values))
    assert one(Frozen("a")) == same(Frozen("a")) != other(Frozen("a"))


def test_digests_are_not_mistaken_for_text_that_can_be_joined(path):
    class Store:
        def append(self, key, text): ...

    with Recorder(path) as recorder:
        recorder.wrap(Store()).append("k", "text")
    assert "plain_text=True" in audit_trace(path, "kv").error


def test_a_broken_file_disturbs_no_call_and_is_not_hidden():
    file = io.BytesIO()
    recorder = Recorder(file)
    file.close()
    assert recorder.wrap({"k": 1}).get("k") == 1
    with pytest.raises(ValueError, match="closed"):
        recorder.close()


def test_an_existing_file_is_not_overwritten(path):
    path.write_text("precious")
    with pytest.raises(FileExistsError):
        Recorder(path)
