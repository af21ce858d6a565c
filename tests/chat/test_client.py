"""Answers, error kinds and retries, over real sockets."""

import json
import socket
import time
from email.utils import formatdate
from pathlib import Path

import httpx2
import pytest

from latchwork_chat import ErrorKind, LlmError, ToolCall
from latchwork_chat.client import backoff, call
from latchwork_chat.fault_server import FaultServer, event, http_error, raw_body

STREAMS = json.loads(Path(__file__).with_name("streams.json").read_text())
ANSWER = "You said: hi"


def whole(message, finish_reason="stop", **rest):
    choice = {"message": message, "finish_reason": finish_reason}
    return raw_body(json.dumps({"choices": [choice], **rest}).encode())


@pytest.mark.parametrize("content_type", ["text/event-stream", "application/json"])
def test_every_sample_stream(connect, fault_server, content_type):
    client = connect()
    for case in STREAMS:
        fault_server.default = raw_body(case["body"].encode(), 200, {"Content-Type": content_type})
        pieces = []
        try:
            assert {"text": client.chat_stream("hi", pieces.append)} == case["expect"], case["name"]
            assert "".join(pieces) == case["expect"]["text"]
        except LlmError as error:
            assert {"error": error.kind.name} == case["expect"], case["name"]
            assert error.partial_text == "".join(pieces)


def test_options_reach_the_server(connect, fault_server):
    client = connect(api_key=" sk-padded\n", base_url=f"{fault_server.url}/?api-version=1")
    messages = [{"role": "system", "content": "简短"}, {"role": "user", "content": "hi"}]
    options = {"model": "other", "temperature": 0, "max_tokens": 5, "usage": True}
    extras = {"extra_body": {"top_k": 1}, "extra_headers": {"X-Trace": "t"}}
    assert client.chat_stream(messages, **options, **extras) == ANSWER
    assert client.chat("hi") == ANSWER
    streamed, plain = fault_server.requests
    assert streamed.path == "/v1/chat/completions?api-version=1"
    assert streamed.headers["Authorization"] == "Bearer sk-padded"
    assert streamed.headers["X-Trace"] == "t"
    assert streamed.body == {
        "model": "other",
        "messages": messages,
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": 0,
        "max_tokens": 5,
        "top_k": 1,
    }
    assert plain.body == {"model": "m", "messages": messages[1:], "stream": False}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"temprature": 1}, "temprature"),
        ({"extra_body": {"stream": False}}, "stream"),
        ({"extra_headers": {"X-A": "1\r\nX-B: 2"}}, "X-A"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_sent(connect, fault_server, options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        connect().chat("hi", **options)
    assert not fault_server.requests


def test_tool_calls_and_usage_of_a_whole_answer(connect, fault_server):
    calls = [{"id": id, "function": {"name": "f", "arguments": "{}"}} for id in "ab"]
    fault_server.script(whole({"tool_calls": calls}, "tool_calls", usage={"total_tokens": 3}))
    completion = connect().complete("hi")
    assert completion.tool_calls == (ToolCall("a", "f", "{}"), ToolCall("b", "f", "{}"))
    assert (completion.finish_reason, completion.usage) == ("tool_calls", {"total_tokens": 3})


def test_a_whole_answer_cut_by_the_token_limit_is_an_error(connect, fault_server):
    fault_server.script(whole({"content": "Half"}, "length"))
    error = connect().failure("chat")
    assert (error.kind, error.partial_text, error.finish_reason) == ("TRUNCATED", "Half", "length")


@pytest.mark.parametrize("method", ["chat", "chat_stream"])
def test_each_refusal_has_its_kind_and_attempts(connect, fault_server, method):
    client = connect()
    for fault, kind, attempts in [
        ("reset", "NETWORK", 3),
        (http_error(429), "RATE_LIMITED", 3),
        ("server-error", "UPSTREAM", 3),
        (raw_body(b"<html>Bad gateway</html>", 502), "UPSTREAM", 3),
        (http_error(408), "UPSTREAM", 3),
        ("error-in-200", "UPSTREAM", 3),
        ("endless-line", "UPSTREAM", 3),
        ("bad-key", "AUTH", 1),
        (raw_body(b"", 403), "AUTH", 1),
        (http_error(402), "AUTH", 1),
        (http_error(429, "insufficient_quota"), "AUTH", 1),
        (http_error(400, "Arrearage"), "AUTH", 1),
        (http_error(404), "BAD_REQUEST", 1),
        (http_error(400, "content_filter"), "CONTENT_FILTER", 1),
        (lambda exchange: (exchange.start(401), exchange.hang_up()), "AUTH", 1),
    ]:
        fault_server.requests.clear()
        fault_server.script(*[fault] * attempts)
        error = client.failure(method)
        assert (error.kind, error.attempts, error.retryable) == (kind, attempts, attempts > 1)
        assert len(fault_server.requests) == attempts


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("cut", "TRUNCATED"),
        ("length", "TRUNCATED"),
        ("reset-after-text", "NETWORK"),
        (raw_body(event("Half an ") + b'data: {"error": "broke"}\n\n'), "UPSTREAM"),
    ],
)
def test_no_retry_or_fallback_once_text_was_delivered(connect, fault_server, fault, kind):
    fault_server.script(fault)
    error = connect(fallback={"base_url": fault_server.url, "model": "spare"}).failure()
    assert (error.kind, error.partial_text, error.retryable) == (kind, "Half an ", False)
    assert error.attempts == len(fault_server.requests) == 1


def test_a_refused_connection_is_retried(connect):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        error = connect(base_url=f"http://127.0.0.1:{not_listening.getsockname()[1]}").failure()
    assert (error.kind, error.attempts) == (ErrorKind.NETWORK, 3)


def test_a_retry_delivers_the_answer_once(connect, fault_server):
    fault_server.script("reset", raw_body(event("") + b'data: {"error": "broke"}\n\n'))
    pieces = []
    assert connect().chat_stream("hi", pieces.append) == "".join(pieces) == ANSWER


def test_a_call_that_is_not_idempotent_gets_one_attempt(connect, fault_server):
    fault_server.script("server-error")
    client = connect(fallback={"base_url": fault_server.url, "model": "spare"})
    assert client.failure(idempotent=False).attempts == len(fault_server.requests) == 1


def test_quota_is_a_throttle_at_dashscope(connect, fault_server):
    fault_server.script(http_error(429, "insufficient_quota"))
    assert connect(provider="dashscope").chat("hi") == ANSWER
    quota = {"error": {"code": "insufficient_quota"}}
    in_memory = httpx2.MockTransport(lambda request: httpx2.Response(429, json=quota))
    by_host = connect(base_url="https://dashscope.aliyuncs.com/v1", transport=in_memory)
    assert by_host.failure().kind == "RATE_LIMITED"


def test_the_fallback_gets_one_attempt_with_its_own_model_and_key(connect, fault_server):
    fault_server.default = http_error(503)
    with FaultServer() as spare:
        fallback = {"base_url": spare.url, "model": "spare", "api_key": "sk-spare"}
        client = connect(api_key="sk-primary", fallback=fallback)
        assert client.chat("hi", model="other", extra_headers={"api-key": "sk-extra"}) == ANSWER
        assert len(fault_server.requests) == 3
        (request,) = spare.requests
        assert request.body["model"] == "spare"
        assert request.headers["Authorization"] == "Bearer sk-spare"
        assert "api-key" not in request.headers
        spare.script("reset")
        error = client.failure()
        assert (error.kind, error.attempts, len(spare.requests)) == ("NETWORK", 4, 2)
        fault_server.script("bad-key")
        assert client.failure().attempts == 1


def test_a_wait_past_total_is_not_begun(connect, fault_server):
    fault_server.script(*[http_error(429, headers={"Retry-After": "3600"})] * 2)
    error = connect().failure()
    assert (error.kind, error.attempts, error.retry_after) == ("RATE_LIMITED", 1, 3600)
    assert connect(fallback={"base_url": fault_server.url, "model": "spare"}).chat("hi") == ANSWER


def test_waits_double_unless_the_server_names_one(connect, fault_server, monkeypatch):
    waits = []
    monkeypatch.setattr(backoff.random, "random", lambda: 1.0)
    monkeypatch.setattr(call, "backoff", lambda *given: waits.append(backoff.backoff(*given)) or 0)
    fault_server.script("reset", "server-error", "rate-limit", "reset")
    assert connect(retry={"base_delay": 2, "max_attempts": 4}).chat("hi") == ANSWER
    assert waits == [2 * 1.5, 4 * 1.5, 1 * 1.5, 16 * 1.5]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "Retry-After": "9"}, 0.25),
        ({"retry-after-ms": "soon", "Retry-After": "1.5"}, 1.5),
        ({"Retry-After": "0"}, 0),
        ({"Retry-After": formatdate(1030, usegmt=True)}, 30),
        ({"Retry-After": formatdate(900, usegmt=True)}, 0),
        ({"Retry-After": "-1"}, None),
        ({"Retry-After": "nan"}, None),
        ({"Retry-After": "Mon, 01 Jan 99999 00:00:00 GMT"}, None),
        ({}, None),
    ],
)
def test_retry_after(monkeypatch, headers, seconds):
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert backoff.retry_after(httpx2.Headers(headers)) == seconds


@pytest.mark.parametrize(
    "raised", [BrokenPipeError(), TimeoutError(), LlmError(ErrorKind.NETWORK, "another call's")]
)
def test_the_callbacks_own_exception_passes_through(connect, fault_server, raised):
    def on_chunk(piece):
        raise raised

    fault_server.script("stall")
    with pytest.raises(type(raised)) as caught:
        connect().chat_stream("hi", on_chunk)
    assert caught.value.args == raised.args
    assert fault_server.requests[0].disconnected.wait(10)
