"""The chat client on loopback: streaming beside the openai SDK, and how soon a cancel acts.

The server runs in another process and sends each event as its own HTTP chunk.
"""

import asyncio
import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

import openai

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
ROUNDS = 5
CANCELS = 30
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
    messages = [{"role": "user", "content": "hi"}]
    chunks = sdk.chat.completions.create(model="m", messages=messages, stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


async def async_sdk_stream(sdk: openai.AsyncOpenAI) -> str:
    messages = [{"role": "user", "content": "hi"}]
    chunks = await sdk.chat.completions.create(model="m", messages=messages, stream=True)
    return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])


def seconds_for(stream: Callable[[], str]) -> float:
    start = time.perf_counter()
    text = stream()
    elapsed = time.perf_counter() - start
    assert text == "word " * CHUNKS
    return elapsed


def print_throughput(streams: dict[str, Callable[[], str]]) -> None:
    """The contestants take turns, so that other load on the machine falls on all alike."""
    rounds = [{name: seconds_for(run) for name, run in streams.items()} for _ in range(ROUNDS)]
    rates = {name: CHUNKS / statistics.median(each[name] for each in rounds) for name in streams}
    print(f"{f'{CHUNKS:,} chunks, median of {ROUNDS}':32}{'chunks/s':>10}{'x SDK':>8}")
    for name, rate in rates.items():
        print(f"{name:32}{rate:10,.0f}{rate / rates['openai.OpenAI']:8.1f}")


def cancel_ms(call: Callable[[str, CancelToken], object], question: str) -> float:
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
    return elapsed * 1000


def print_latency(calls: dict[str, Callable[[str, CancelToken], object]]) -> None:
    print(f"\n{f'ms, {CANCELS} calls each':32}{'median':>10}{'worst':>8}")
    for name, call in calls.items():
        rows = {
            f"cancel, {wait}": [cancel_ms(call, question) for _ in range(CANCELS)]
            for wait, question in WAITS.items()
        }
        rows["short answer"] = []
        for _ in range(CANCELS):
            start = time.perf_counter()
            call("!ok", CancelToken())
            rows["short answer"].append((time.perf_counter() - start) * 1000)
        for row, times in rows.items():
            print(f"{f'{name}: {row}':32}{statistics.median(times):10.2f}{max(times):8.2f}")


def main() -> None:
    with server_process() as url, asyncio.Runner() as loop:
        address = {"base_url": url, "api_key": "unused"}
        client, sdk = LlmClient(model="m", **address), openai.OpenAI(**address)
        async_client = AsyncLlmClient(model="m", **address)
        async_sdk = openai.AsyncOpenAI(**address)
        print_throughput(
            {
                "openai.OpenAI": lambda: sdk_stream(sdk),
                "openai.AsyncOpenAI": lambda: loop.run(async_sdk_stream(async_sdk)),
                "LlmClient": lambda: client.chat_stream("hi"),
                "AsyncLlmClient": lambda: loop.run(async_client.chat_stream("hi")),
                "Conversation": lambda: Conversation(client).ask("hi").text,
                "read_stream, no HTTP": lambda: read_stream(EVENTS).text,
            }
        )
        print_latency(
            {
                "blocking": lambda prompt, token: client.chat_stream(prompt, cancel=token),
                "async": lambda prompt, token: loop.run(
                    async_client.chat_stream(prompt, cancel=token)
                ),
            }
        )
        client.close()
        sdk.close()
        loop.run(async_client.aclose())
        loop.run(async_sdk.close())


if __name__ == "__main__":
    main()
