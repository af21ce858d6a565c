"""Five faults of async chat applications, each followed by its repair."""

import asyncio
from typing import Any

from latchwork.kit.stage import Backend
from latchwork_chat import TicketedSession


class _Stoppable:
    """Keeps the task of the latest request as its abort handle."""

    def __init__(self) -> None:
        self.abort: asyncio.Task[Any] | None = None

    def stop(self) -> None:
        if self.abort:
            self.abort.cancel()
        self.abort = None


class AlwaysTidies(_Stoppable):
    """A stopped request's `finally` clears the flag and the handle of the next one."""

    def __init__(self) -> None:
        super().__init__()
        self.loading = False
        self.answers: list[str] = []

    async def send(self, request: str, backend: Backend) -> None:
        self.loading, self.abort = True, asyncio.current_task()
        try:
            self.answers.append(await backend.receive("answer"))
        finally:
            self.tidy()

    def tidy(self) -> None:
        self.loading, self.abort = False, None

    def stop(self) -> None:
        super().stop()
        self.loading = False

    def snapshot(self) -> object:
        abort = self.abort.get_name() if self.abort else None
        return {"loading": self.loading, "abort": abort, "answers": list(self.answers)}


class TidiesItsOwn(AlwaysTidies):
    def tidy(self) -> None:
        if self.abort is asyncio.current_task():
            super().tidy()


class TicketAfterSetUp:
    """During the set-up there is no ticket for `clear` to revoke."""

    def __init__(self) -> None:
        self.session = TicketedSession()

    async def send(self, request: str, backend: Backend) -> None:
        await backend.receive("set-up")
        if ticket := self.session.begin(request, f"question-{request}"):
            self.session.complete(ticket, await backend.receive("answer"))

    def clear(self) -> None:
        self.session.clear()

    def snapshot(self) -> object:
        return {"answers": [answer for _, answer in self.session.snapshot()["history"]]}


class TicketBeforeSetUp(TicketAfterSetUp):
    async def send(self, request: str, backend: Backend) -> None:
        if ticket := self.session.begin(request, f"question-{request}"):
            await backend.receive("set-up")
            self.session.complete(ticket, await backend.receive("answer"))


class AnswersWhereShown:
    """Looks up the conversation only when the answer is there."""

    def __init__(self) -> None:
        self.conversations: dict[str, list[str]] = {"first": []}
        self.shown = "first"

    async def send(self, request: str, backend: Backend) -> None:
        answer = await backend.receive("answer")
        self.conversations[self.shown].append(answer)

    def switch(self, to: str) -> None:
        self.conversations.setdefault(to, [])
        self.shown = to

    def snapshot(self) -> object:
        conversations = {name: list(answers) for name, answers in self.conversations.items()}
        return {"shown": self.shown, "conversations": conversations}


class AnswersWhereAsked(AnswersWhereShown):
    async def send(self, request: str, backend: Backend) -> None:
        conversation = self.conversations[self.shown]
        conversation.append(await backend.receive("answer"))


class LeavesToolCallOpen(_Stoppable):
    """A stop leaves a tool call with no result, and providers refuse such a history."""

    def __init__(self) -> None:
        super().__init__()
        self.history: list[str] = []

    async def send(self, request: str, backend: Backend) -> None:
        self.abort = asyncio.current_task()
        self.history.append(await backend.receive("tool-call"))
        await self.run_tool(backend)

    async def run_tool(self, backend: Backend) -> None:
        self.history.append(await backend.receive("tool-result"))

    def snapshot(self) -> object:
        return {"history": list(self.history)}


class ClosesToolCall(LeavesToolCallOpen):
    async def run_tool(self, backend: Backend) -> None:
        try:
            await super().run_tool(backend)
        except asyncio.CancelledError:
            self.history.append("cancelled")
            raise


class EmptiesQueue(_Stoppable):
    """An interrupt drops the speech that is queued, but not what is still to come."""

    def __init__(self) -> None:
        super().__init__()
        self.queue: list[str] = []
        self.played: list[str] = []

    async def send(self, request: str, backend: Backend) -> None:
        self.abort = asyncio.current_task()
        while piece := await backend.receive("piece"):
            self.queue.append(piece)

    def play(self) -> None:
        if self.queue:
            self.played.append(self.queue.pop(0))

    def interrupt(self) -> None:
        self.queue.clear()

    def snapshot(self) -> object:
        return {"queue": list(self.queue), "played": list(self.played)}


class StopsProducer(EmptiesQueue):
    def interrupt(self) -> None:
        self.stop()
        super().interrupt()
