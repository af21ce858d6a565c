import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from latchwork_chat import (
    AsyncConversation,
    AsyncLlmClient,
    CancelToken,
    Conversation,
    LlmError,
    SerialSession,
    VersionedSession,
)
from latchwork_chat.fault_server import event, raw_body

DONE = b"data: [DONE]\n\n"


def settled(*questions):
    history = [[question, f"You said: {question}"] for question in questions]
    return {"preview": "", "loading": False, "history": history}


def contents(request):
    return [message["content"] for message in request.body["messages"]]


def test_previews_grow_and_the_next_question_carries_the_history(connect, fault_server):
    chat, previews = Conversation(connect(), system="Be brief."), []
    chat.ask("A", lambda piece: previews.append(chat.session.snapshot()["preview"]))
    assert previews == ["You ", "You said: ", "You said: A"]
    assert chat.ask("B").text == "You said: B"
    assert contents(fault_server.requests[1]) == ["Be brief.", "A", "You said: A", "B"]
    assert chat.session.snapshot() == settled("A", "B")


def test_only_stop_reaches_the_history(connect, fault_server):
    chat = Conversation(connect())
    for fault in ("cut", "length", "bad-key"):
        with pytest.raises(LlmError):
            chat.ask(f"!{fault}")
        assert chat.session.snapshot() == settled()
    fault_server.script(raw_body(event("Let me look.", "tool_calls") + DONE))
    assert chat.ask("A").finish_reason == "tool_calls"
    assert chat.session.snapshot() == settled()


@pytest.mark.parametrize(
    ("session", "revoke", "history"),
    [
        (lambda: None, lambda chat: chat.ask("B"), ["0", "B"]),
        (VersionedSession, lambda chat: chat.ask("B"), ["0", "B"]),
        (SerialSession, Conversation.cancel, ["0"]),
        (lambda: None, Conversation.clear, []),
    ],
)
def test_revoking_a_request_cancels_its_connection(connect, fault_server, session, revoke, history):
    chat = Conversation(connect(), session())
    chat.ask("0")
    with ThreadPoolExecutor() as pool:
        old = pool.submit(chat.ask, "!stall")
        request = fault_server.wait_for_request(2)
        revoke(chat)
        assert old.exception(10).kind == "CANCELLED"
    assert request.disconnected.wait(10)
    assert chat.session.snapshot() == settled(*history)


def test_the_ticket_protects_the_session_when_the_cancel_fails(connect, fault_server, monkeypatch):
    monkeypatch.setattr(CancelToken, "cancel", lambda token: None)
    release, late_pieces = threading.Event(), []
    fault_server.script(lambda exchange: (release.wait(10), exchange.send_answer()))
    chat = Conversation(connect())
    with ThreadPoolExecutor() as pool:
        old = pool.submit(chat.ask, "A", late_pieces.append)
        request = fault_server.wait_for_request()
        new = chat.begin("B")
        release.set()
        assert old.exception(10).kind == "CANCELLED"
    assert not request.disconnected.is_set()
    assert late_pieces == []
    assert chat.session.snapshot() == {"preview": "", "loading": True, "history": []}
    chat.answer(new)
    assert chat.session.snapshot() == settled("B")


def test_a_turn_superseded_before_it_is_sent_sends_nothing(connect, fault_server):
    chat = Conversation(connect())
    old = chat.begin("A", "id-1")
    with pytest.raises(ValueError, match="id-1"):
        chat.begin("A", "id-1")
    chat.begin("B")
    with pytest.raises(LlmError, match="CANCELLED"):
        chat.answer(old)
    assert not fault_server.requests


def test_async_supersede_and_task_cancel(fault_server):
    async def main():
        async with AsyncLlmClient(base_url=fault_server.url, model="m") as client:
            chat, pieces = AsyncConversation(client), asyncio.Queue()
            old = asyncio.create_task(chat.ask("!stall", pieces.put))
            await pieces.get()
            await chat.ask("B")
            with pytest.raises(LlmError, match="CANCELLED"):
                await old
            dropped = asyncio.create_task(chat.ask("!stall", pieces.put))
            await pieces.get()
            dropped.cancel()
            await asyncio.wait([dropped])
            return chat.session.snapshot()

    assert asyncio.run(main()) == settled("B")


def test_async_serial_questions_queue_without_blocking_the_loop(fault_server):
    async def main():
        async with AsyncLlmClient(base_url=fault_server.url, model="m") as client:
            chat = AsyncConversation(client, SerialSession())
            a, b, c = (chat.begin(question) for question in "ABC")
            dropped, last = (asyncio.create_task(chat.answer(turn)) for turn in (b, c))
            await asyncio.sleep(0)
            dropped.cancel()
            await asyncio.gather(chat.answer(a), last)
            return chat.session.snapshot()

    assert asyncio.run(main()) == settled("A", "C")
    assert contents(fault_server.requests[1]) == ["A", "You said: A", "C"]
