"""The chat client on loopback: streaming beside the openai SDK, and how soon a cancel acts.

The server runs in another process and sends each event as its own HTTP chunk.
"""

import asyncio
import multiprocessing
import statistics
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import openai

from benchmarks.processes import BenchmarkError
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Ratio, Table, duration, number, within
from latchwork_chat import (
    AsyncLlmClient,
    CancelToken,
    Conversation,
    LlmClient,
    LlmError,
    read_stream,
)
from latchwork_chat.fault_server import FaultServer, event

CHUNKS = 20_000
EVENTS = [*[event("word ")] * CHUNKS, event(finish_reason="stop"), b"data: [DONE]\n\n"]
WAITS = {"blocked read": "!stall", "headers": "!slow-first-byte", "backoff": "!rate-limit"}


def serve(parent: Connection) -> None:
    with FaultServer(lambda exchange: exchange.send(*EVENTS)) as server:
        parent.send(server.url)
        parent.recv()


@contextmanager
def server_process() -> Iterator[str]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=[theirs], daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send("stop")
        process.join()


def sdk_stream(sdk: openai.OpenAI) -> str:
    messages: list[Any] = [{"role": "user", "content": "hi"}]
    chunks = sdk.chat.completions.create(model="m", messages=messages, stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


async def async_sdk_stream(sdk: openai.AsyncOpenAI) -> str:
    messages: list[Any] = [{"role": "user", "content": "hi"}]
    chunks = await sdk.chat.completions.create(model="m", messages=messages, stream=True)
    return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])


def seconds_for(stream: Callable[[], str]) -> float:
    start = time.perf_counter()
    text = stream()
    elapsed = time.perf_counter() - start
    if text != "word " * CHUNKS:
        raise BenchmarkError("a stream gave the wrong text")
    return elapsed


def throughput(rounds: int, streams: dict[str, Callable[[], str]]) -> Findings:
    """The contestants take turns, so that other load on the machine falls on all alike."""
    times = [{name: seconds_for(stream) for name, stream in streams.items()} for _ in range(rounds)]
    rates = {name: CHUNKS / statistics.median(each[name] for each in times) for name in streams}
    rows = [[name, number(rate)] for name, rate in rates.items()]
    yield Table(f"Streaming {CHUNKS:,} chunks", ["Client", "Chunks a second"], rows)
    for ours, sdk in {"LlmClient": "openai.OpenAI", "AsyncLlmClient": "openai.AsyncOpenAI"}.items():
        yield Ratio(rates[ours] / rates[sdk]).at_least(f"Chunks a second, {ours} against {sdk}", 2)


def cancel_delay(call: Callable[[str, CancelToken], object], question: str) -> float:
    """From `cancel()` in another thread until the waiting call has raised."""
    token, cancelled_at = CancelToken(), []

    def cancel() -> None:
        cancelled_at.append(time.perf_counter())
        token.cancel()

    timer = threading.Timer(0.03, cancel)
    timer.start()
    with suppress(LlmError):
        call(question, token)
    elapsed = time.perf_counter() - cancelled_at[0]
    timer.join()
    return elapsed


def latency(count: int, calls: dict[str, Callable[[str, CancelToken], object]]) -> Findings:
    cancels, answers = {}, {}
    for name, call in calls.items():
        for wait, question in WAITS.items():
            cancels[f"{name}: cancel, {wait}"] = [
                cancel_delay(call, question) for _ in range(count)
            ]
        answer = partial(call, "!ok", CancelToken())
        answers[f"{name}: short answer"] = timeit.repeat(answer, repeat=count, number=1)
    rows = [
        [name, duration(statistics.median(times)), duration(max(times))]
        for name, times in (cancels | answers).items()
    ]
    yield Table(f"Client latency, {count} calls each", ["Call", "Median", "Worst"], rows)
    yield within("A cancel takes effect: worst", max(map(max, cancels.values())), 0.05)


def run(settings: Settings) -> Findings:
    with server_process() as url, asyncio.Runner() as loop:
        address: dict[str, Any] = {"base_url": url, "api_key": "unused"}
        client, sdk = LlmClient(model="m", **address), openai.OpenAI(**address)
        async_client = AsyncLlmClient(model="m", **address)
        async_sdk = openai.AsyncOpenAI(**address)
        yield from throughput(
            settings.repeats,
            {
                "openai.OpenAI": lambda: sdk_stream(sdk),
                "openai.AsyncOpenAI": lambda: loop.run(async_sdk_stream(async_sdk)),
                "LlmClient": lambda: client.chat_stream("hi"),
                "AsyncLlmClient": lambda: loop.run(async_client.chat_stream("hi")),
                "Conversation": lambda: Conversation(client).ask("hi").text,
                "read_stream, no HTTP": lambda: read_stream(EVENTS).text,
            },
        )
        yield from latency(
            settings.pick(20, quick=2),
            {
                "blocking": lambda prompt, token: client.chat_stream(prompt, cancel=token),
                "async": lambda prompt, token: loop.run(
                    async_client.chat_stream(prompt, cancel=token)
                ),
            },
        )
        client.close()
        sdk.close()
        loop.run(async_client.aclose())
        loop.run(async_sdk.close())
