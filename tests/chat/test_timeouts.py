"""Each timeout fires for its own cause alone. The others stay at lengths that no test reaches."""

import asyncio
import socket
import threading

import httpx2
import pytest

from latchwork_chat import AsyncLlmClient, LlmClient, LlmError
from latchwork_chat.fault_server import FAULTS, event

SHORT = 0.05


def comments_after_text(exchange):
    exchange.send(event("Half"))
    FAULTS["comments-only"](exchange)


def endless_text(exchange):
    while True:
        exchange.send(event("more "))
        exchange.pause(0.01)


def late_by(seconds):
    return lambda exchange: (exchange.pause(seconds), exchange.send_answer())


@pytest.mark.parametrize(
    ("timeout", "fault", "kind", "attempts"),
    [
        ("ttfb", FAULTS["slow-first-byte"], "TIMEOUT_TTFB", 3),
        ("ttfb", FAULTS["comments-only"], "TIMEOUT_TTFB", 3),
        ("gap", FAULTS["stall"], "TIMEOUT_GAP", 1),
        ("gap", comments_after_text, "TIMEOUT_GAP", 1),
        ("gap", lambda exchange: (exchange.send(event()), exchange.pause()), "TIMEOUT_GAP", 1),
    ],
)
def test_a_silent_server(connect, fault_server, timeout, fault, kind, attempts):
    fault_server.default = fault
    error = connect(timeouts={timeout: SHORT}).failure()
    assert (error.kind, error.attempts) == (kind, attempts)
    assert f"timeouts.{timeout}" in error.cause
    fault_server.wait_until_idle()


@pytest.mark.parametrize(
    ("method", "fault"), [("chat_stream", endless_text), ("chat", "slow-first-byte")]
)
def test_total(connect, fault_server, method, fault):
    fault_server.script(fault)
    error = connect(timeouts={"total": 0.3}).failure(method)
    assert (error.kind, error.attempts) == ("TIMEOUT_TOTAL", 1)


def test_connect_covers_the_tls_handshake_and_ttfb_does_not(connect):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"https://127.0.0.1:{mute.getsockname()[1]}"
        error = connect(base_url=url, timeouts={"connect": 2 * SHORT, "ttfb": SHORT}).failure()
    assert (error.kind, error.attempts) == ("NETWORK", 3)
    assert "timeouts.connect" in error.cause


def test_gap_does_not_cut_the_wait_for_the_first_event(connect, fault_server):
    whole = event("a", "stop") + b"data: [DONE]\n\n"
    fault_server.script(lambda exchange: (exchange.pause(3 * SHORT), exchange.send(whole)))
    assert connect(timeouts={"gap": SHORT}).chat_stream("hi") == "a"


def test_only_total_cuts_a_call_that_does_not_stream(connect, fault_server):
    fault_server.script(late_by(3 * SHORT))
    assert connect(timeouts={"ttfb": SHORT, "gap": SHORT}).chat("hi") == "You said: hi"
    assert len(fault_server.requests) == 1


def test_a_slow_but_steady_stream_outlasts_the_other_timeouts(connect, fault_server):
    fault_server.pace = 0.03
    client = connect(timeouts={"connect": 0.6, "ttfb": 0.6, "gap": 0.6})
    assert client.chat_stream("word " * 25) == "You said: " + "word " * 25


def test_a_slow_callback_is_not_a_gap(connect, fault_server):
    def dawdle(piece):
        if piece == "You ":
            threading.Event().wait(0.5)

    assert connect(timeouts={"gap": 0.4}).chat_stream("hi", dawdle) == "You said: hi"


def test_a_slow_async_callback_is_not_a_gap(fault_server):
    async def dawdle(piece):
        await asyncio.sleep(0.5 if piece == "said: " else 0)

    async def main():
        settings = {"base_url": fault_server.url, "model": "m", "timeouts": {"gap": 0.4}}
        async with AsyncLlmClient(**settings) as client:
            return await client.chat_stream("hi", dawdle)

    assert asyncio.run(main()) == "You said: hi"


def test_a_blocking_transport_can_wait_on_the_watch():
    transport = httpx2.MockTransport(lambda request: request.extensions["watch"].sleep(60))
    settings = {"base_url": "http://llm.invalid", "model": "m", "retry": {"max_attempts": 0}}
    client = LlmClient(**settings, timeouts={"ttfb": SHORT}, transport=transport)
    with pytest.raises(LlmError, match="TIMEOUT_TTFB"):
        client.chat_stream("hi")


def test_a_server_that_stays_on_after_done_does_not_hold_the_answer(connect, fault_server):
    fault_server.script(lambda exchange: (exchange.send_answer(), exchange.pause()))
    assert connect().chat_stream("hi") == "You said: hi"
    assert fault_server.requests[0].disconnected.wait(10)
