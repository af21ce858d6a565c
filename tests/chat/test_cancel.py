import asyncio
import gc
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from latchwork_chat import AsyncLlmClient, CancelToken, LlmError
from latchwork_chat.client import call
from latchwork_chat.fault_server import event, raw_body

# Longer than any test waits, so only a cancel can end a call.
NEVER = {"connect": 60, "ttfb": 60, "gap": 60}


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


@pytest.mark.parametrize("reused", [False, True], ids=["new connection", "reused connection"])
@pytest.mark.parametrize("method", ["chat", "chat_stream"])
def test_cancel_ends_a_wait_for_headers(connect, fault_server, background, method, reused):
    client, token = connect(timeouts=NEVER), CancelToken()
    if reused:
        client.chat("warm")
    fault_server.script(lambda exchange: exchange.pause())
    failure = background(client.failure, method, cancel=token)
    request = fault_server.wait_for_request(1 + reused)
    token.cancel()
    assert (failure.result(10).kind, failure.result().attempts) == ("CANCELLED", 1)
    assert request.disconnected.wait(10)
    assert client.chat("hi") == "You said: hi"


@pytest.mark.parametrize("by_closing", [False, True], ids=["token", "close"])
def test_cancel_ends_a_blocked_read(connect, fault_server, background, by_closing):
    client, token, streaming = connect(timeouts=NEVER), CancelToken(), threading.Event()
    fault_server.script("stall")
    failure = background(client.failure, on_chunk=lambda piece: streaming.set(), cancel=token)
    assert streaming.wait(10)
    client.close() if by_closing else token.cancel()
    assert (failure.result(10).kind, failure.result().partial_text) == ("CANCELLED", "Half an ")
    assert fault_server.requests[0].disconnected.wait(10)


def test_cancel_ends_a_backoff(connect, fault_server, background, monkeypatch):
    token, planned = CancelToken(), threading.Event()
    monkeypatch.setattr(call, "backoff", lambda *given: planned.set() or 60)
    fault_server.script("server-error")
    failure = background(connect().failure, cancel=token)
    assert planned.wait(10)
    token.cancel()
    assert (failure.result(10).kind, len(fault_server.requests)) == ("CANCELLED", 1)


def test_cancel_ends_a_tls_handshake(connect, background):
    token = CancelToken()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        client = connect(base_url=f"https://127.0.0.1:{mute.getsockname()[1]}", timeouts=NEVER)
        failure = background(client.failure, cancel=token)
        with mute.accept()[0] as connection:
            assert connection.recv(1)
            token.cancel()
            assert failure.result(10).kind == "CANCELLED"


@pytest.mark.skipif(
    sys.platform != "linux", reason="needs a full backlog to leave connects waiting"
)
def test_connect_times_out_or_is_cancelled(connect, background):
    token = CancelToken()
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full:
        url = f"http://127.0.0.1:{full.getsockname()[1]}"
        with socket.create_connection(full.getsockname()):
            patient = background(connect(base_url=url, timeouts=NEVER).failure, cancel=token)
            hasty = connect(base_url=url, timeouts={"connect": 0.05}).failure()
            token.cancel()
            assert patient.result(10).kind == "CANCELLED"
    assert (hasty.kind, hasty.attempts) == ("NETWORK", 3)
    assert "timeouts.connect" in hasty.cause


def test_a_full_pool_makes_calls_wait(connect, fault_server, background):
    client = connect(max_connections=1, timeouts=NEVER)
    holder, waiter = CancelToken(), CancelToken()
    fault_server.script("stall")
    held = background(client.failure, cancel=holder)
    fault_server.wait_for_request()
    waiting, enrol = threading.Event(), waiter.waking
    waiter.waking = lambda wake: waiting.set() or enrol(wake)
    cancelled, patient = background(client.failure, cancel=waiter), background(client.chat, "hi")
    assert waiting.wait(10)
    waiter.cancel()
    assert (cancelled.result(10).kind, cancelled.result().attempts) == ("CANCELLED", 0)
    assert len(fault_server.requests) == 1
    holder.cancel()
    assert (held.result(10).kind, patient.result(10)) == ("CANCELLED", "You said: hi")


def test_nothing_follows_a_cancel_in_the_callback(connect, fault_server):
    token, pieces = CancelToken(), []
    fault_server.script(raw_body(event("a") + event("b", "stop") + b"data: [DONE]\n\n"))
    client = connect()
    error = client.failure(on_chunk=lambda p: (pieces.append(p), token.cancel()), cancel=token)
    assert (error.kind, error.partial_text, pieces) == ("CANCELLED", "a", ["a"])
    assert client.failure(cancel=token).attempts == 0
    assert len(fault_server.requests) == 1


def test_cancel_interrupts_an_async_callback(fault_server):
    token = CancelToken()

    async def stuck(piece):
        token.cancel()
        await asyncio.Event().wait()

    async def main():
        async with AsyncLlmClient(base_url=fault_server.url, model="m") as client:
            with pytest.raises(LlmError, match="CANCELLED"):
                await client.chat_stream("hi", stuck, cancel=token)
            assert asyncio.current_task().cancelling() == 0

    asyncio.run(main())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("how", ["token", "task", "close"])
def test_an_async_cancel_at_every_loop_iteration_leaves_nothing(fault_server, how):
    async def cancel_after(iterations):
        async with AsyncLlmClient(base_url=fault_server.url, model="m", timeouts=NEVER) as client:
            token = CancelToken()
            task = asyncio.create_task(client.chat_stream("!stall", cancel=token))
            for _ in range(iterations):
                await asyncio.sleep(0)
            if how == "close":
                await client.aclose()
            else:
                (token if how == "token" else task).cancel()
            await asyncio.wait([task], timeout=10)
            assert task.cancelled() if how == "task" else task.exception().kind == "CANCELLED"
            await asyncio.sleep(0)
            fault_server.wait_until_idle()
        assert asyncio.all_tasks() == {asyncio.current_task()}

    for iterations in range(30):
        asyncio.run(cancel_after(iterations))
    gc.collect()
