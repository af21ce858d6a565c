"""Reuse, TLS, proxies, and leaks under load."""

import asyncio
import gc
import os
import random
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from latchwork_chat import AsyncLlmClient, CancelToken, LlmClient, LlmError, SettingsError
from latchwork_chat.client import routes
from latchwork_chat.fault_server import FaultServer


def test_100_calls_reuse_one_connection(connect, fault_server):
    client = connect()
    fault_server.script("server-error")
    for number in range(100):
        method = client.chat_stream if number % 4 else client.chat
        assert method(str(number)) == f"You said: {number}"
    assert fault_server.connections_accepted == 1
    client.close()
    fault_server.wait_until_idle()


def test_a_connection_that_the_server_closed_costs_no_attempt(connect, fault_server):
    fault_server.script(lambda each: (each.send_answer(), each.end(), each.hang_up()))
    client = connect()
    client.chat("first")
    fault_server.wait_until_idle()
    assert client.chat("hi", idempotent=False) == "You said: hi"


def test_a_dropped_client_closes_its_connections(fault_server):
    assert LlmClient(base_url=fault_server.url, model="m").chat("hi") == "You said: hi"
    gc.collect()
    fault_server.wait_until_idle()


class TlsServer(FaultServer):
    def __init__(self, authority):
        super().__init__()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)


def test_tls_is_verified_reused_and_cancellable(connect, tmp_path, monkeypatch):
    authority, token = trustme.CA(), CancelToken()
    with TlsServer(authority) as server, ThreadPoolExecutor() as pool:
        url = server.url.replace("http", "https")
        assert "CERTIFICATE_VERIFY_FAILED" in connect(base_url=url).failure().cause
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        client = connect(base_url=url)
        assert client.chat("hi") == client.chat_stream("hi") == "You said: hi"
        server.script("stall")
        failure = pool.submit(client.failure, cancel=token)
        request = server.wait_for_request(3)
        token.cancel()
        assert failure.result(10).kind == "CANCELLED"
        assert request.disconnected.wait(10)
        assert server.connections_accepted == 1


def test_the_environments_proxy_is_used_except_for_loopback(connect, fault_server, monkeypatch):
    with FaultServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        connect().chat("direct")
        monkeypatch.setattr(routes, "_is_loopback", lambda host: False)
        connect().chat("proxied")
        assert [request.question for request in fault_server.requests] == ["direct"]
        assert [each.path for each in proxy.requests] == [f"{fault_server.url}/chat/completions"]
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http", "socks5"))
        with pytest.raises(SettingsError, match="HTTP_PROXY"):
            connect()


def test_an_async_client_names_a_second_loop(fault_server):
    client = AsyncLlmClient(base_url=fault_server.url, model="m")
    with asyncio.Runner() as first:
        first.run(client.chat("hi"))
        with pytest.raises(RuntimeError, match="another event loop"):
            asyncio.run(client.chat("hi"))
        first.run(client.aclose())


KIND_OF = {
    "ok": None,
    "cut": "TRUNCATED",
    "reset": "NETWORK",
    "reset-after-text": "NETWORK",
    "server-error": "UPSTREAM",
    "error-in-200": "UPSTREAM",
    "bad-key": "AUTH",
    "stall": "CANCELLED",
    "comments-only": "CANCELLED",
    "slow-first-byte": "CANCELLED",
}


class Stream:
    """One of many calls. It is cancelled if nothing else would end it, and sometimes anyway."""

    def __init__(self, number, rng):
        self.fault = rng.choice([*KIND_OF, "ok", "ok", "ok"])
        self.question = f"!{self.fault} stream {number} of many"
        self.to_cancel = KIND_OF[self.fault] == "CANCELLED" or rng.random() < 0.3
        self.token, self.pieces = CancelToken(), []

    def start(self, client):
        return client.chat_stream(self.question, self.pieces.append, cancel=self.token)

    def check(self, outcome):
        text, answer = "".join(self.pieces), f"You said: {self.question}"
        if isinstance(outcome, str):
            assert (self.fault, outcome, text) == ("ok", answer, answer)
        else:
            assert isinstance(outcome, LlmError)
            assert outcome.kind in (KIND_OF[self.fault], self.to_cancel and "CANCELLED")
            assert outcome.partial_text == text
            assert (answer if self.fault == "ok" else "Half an ").startswith(text)


def run_in_threads(streams, settings):
    with LlmClient(**settings) as client, ThreadPoolExecutor(len(streams)) as pool:
        futures = [pool.submit(stream.start, client) for stream in streams]
        return [future.exception(30) or future.result() for future in futures]


def run_in_tasks(streams, settings):
    async def main():
        async with AsyncLlmClient(**settings) as client:
            calls = (stream.start(client) for stream in streams)
            outcomes = await asyncio.gather(*calls, return_exceptions=True)
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return outcomes

    return asyncio.run(main())


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd to count sockets")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("run", [run_in_threads, run_in_tasks])
def test_200_streams_with_faults_and_cancels_leak_nothing(run):
    def cancel_as_requests_arrive():
        for number, stream in enumerate(rng.sample(streams, len(streams))):
            server.wait_for_request(number // 2 + 1)
            if stream.to_cancel:
                stream.token.cancel()

    gc.collect()
    threads, descriptors = set(threading.enumerate()), len(os.listdir("/dev/fd"))
    rng = random.Random(0)
    streams = [Stream(number, rng) for number in range(200)]
    with FaultServer(pace=0.005) as server, ThreadPoolExecutor() as pool:
        settings = {"base_url": server.url, "model": "m", "retry": {"base_delay": 0.01}}
        canceller = pool.submit(cancel_as_requests_arrive)
        outcomes = run(streams, settings | {"max_connections": 200})
        canceller.result()
        server.wait_until_idle()
    for stream, outcome in zip(streams, outcomes, strict=True):
        stream.check(outcome)
    assert sum(isinstance(outcome, str) for outcome in outcomes) > 20
    assert set(threading.enumerate()) <= threads
    assert len(os.listdir("/dev/fd")) <= descriptors
    gc.collect()
