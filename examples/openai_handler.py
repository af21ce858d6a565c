"""A chat handler on the official `openai` SDK, with a stale write and without.

The user asks a question and, while its answer streams, asks another. Explore both handlers:

    latchwork explore examples/openai_handler.py:plain_chat
    latchwork explore examples/openai_handler.py:ticketed_chat

The SDK talks to a mock transport, so this needs no key and sends nothing.
"""

import asyncio
import json
from collections.abc import AsyncIterator

import httpx2
from openai import AsyncOpenAI

from latchwork_chat import TicketedSession

FIRST, SECOND = "Capital of Peru?", "Capital of Chile?"
ANSWERS = {FIRST: ["It is ", "Lima"], SECOND: ["Santiago"]}


async def words_of(question: str) -> AsyncIterator[bytes]:
    for word in ANSWERS[question]:
        await asyncio.sleep(0.1)
        chunk = {"choices": [{"index": 0, "delta": {"content": word}}]}
        yield f"data: {json.dumps(chunk)}\n\n".encode()
    yield b"data: [DONE]\n\n"


def mock_model(request: httpx2.Request) -> httpx2.Response:
    question = json.loads(request.content)["messages"][-1]["content"]
    headers = {"content-type": "text/event-stream"}
    return httpx2.Response(200, headers=headers, content=words_of(question))


CLIENT = AsyncOpenAI(
    api_key="unused",
    base_url="http://model.invalid/v1",
    http_client=httpx2.AsyncClient(transport=httpx2.MockTransport(mock_model)),
)


async def stream_answer(question: str) -> AsyncIterator[str]:
    """Yields the answer so far, each time that it grows."""
    stream = await CLIENT.chat.completions.create(
        model="mock", messages=[{"role": "user", "content": question}], stream=True
    )
    answer = ""
    async for chunk in stream:
        answer += chunk.choices[0].delta.content or ""
        yield answer


class PlainHandler:
    """Right as long as answers end in the order in which they were asked for."""

    def __init__(self) -> None:
        self.preview = ""
        self.history: list[list[str]] = []

    async def ask(self, question: str) -> None:
        answer = ""
        async for answer in stream_answer(question):
            self.preview = answer
        self.history.append([question, answer])
        self.preview = ""


class TicketedHandler:
    """Each write shows a ticket, and a newer question revokes the older one's."""

    def __init__(self) -> None:
        self.session = TicketedSession()

    @property
    def history(self) -> list[list[str]]:
        return self.session.snapshot()["history"]

    async def ask(self, question: str) -> None:
        ticket = self.session.begin(request_id=question, question=question)
        if ticket is None:
            return  # sent twice
        answer = ""
        async for answer in stream_answer(question):
            self.session.preview(ticket, answer)
        self.session.complete(ticket, answer)


async def ask_twice(handler: PlainHandler | TicketedHandler) -> None:
    first = asyncio.create_task(handler.ask(FIRST))
    await asyncio.sleep(0.15)
    await handler.ask(SECOND)
    await first
    assert handler.history[-1] == [SECOND, "Santiago"], f"stale write: {handler.history}"


async def plain_chat() -> None:
    await ask_twice(PlainHandler())


async def ticketed_chat() -> None:
    await ask_twice(TicketedHandler())
