"""Joins a client and a session."""

import asyncio
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar, Unpack

from ..cancel import CancelToken
from ..completion import Completion
from ..errors import ErrorKind, LlmError
from ..sessions import History, Result, SerialSession, Session, Ticket, TicketedSession
from .asynchronous import AsyncLlmClient
from .blocking import LlmClient, OnChunk
from .request import Prompt, RequestOptions

_Client = TypeVar("_Client", LlmClient, AsyncLlmClient)


@dataclass(frozen=True, eq=False)
class Turn:
    """A question that has begun, to be passed to `answer` once."""

    ticket: Ticket
    connection: CancelToken = field(default_factory=CancelToken, repr=False)


class _Conversation(Generic[_Client]):
    """Cancelling a connection only saves work. The ticket is what protects the session."""

    def __init__(
        self, client: _Client, session: Session | None = None, *, system: str | None = None
    ) -> None:
        self.client: _Client = client
        self.session = TicketedSession() if session is None else session
        self._system = system
        self._lock = threading.Lock()
        self._turns: list[Turn] = []

    def begin(self, question: str, request_id: str | None = None) -> Turn:
        """Start a request without waiting, and cancel the connection of any that it supersedes."""
        ticket = self.session.begin(
            uuid.uuid4().hex if request_id is None else request_id, question
        )
        if ticket is None:
            raise ValueError(f"the request id {request_id!r} was used recently")
        turn = Turn(ticket)
        with self._lock:
            self._turns.append(turn)
        self._cancel_stale_connections()
        return turn

    def cancel(self) -> None:
        """Revoke every live request and cancel its connection."""
        self.session.cancel()
        self._cancel_stale_connections()

    def clear(self) -> None:
        """As `cancel`, and empty the history."""
        self.session.clear()
        self._cancel_stale_connections()

    def _cancel_stale_connections(self) -> None:
        with self._lock:
            stale = [turn for turn in self._turns if not self.session.is_live(turn.ticket)]
            self._turns = [turn for turn in self._turns if turn not in stale]
        for turn in stale:
            turn.connection.cancel()

    @contextmanager
    def _ending(self, turn: Turn) -> Iterator[None]:
        try:
            yield
        finally:
            self.session.fail(turn.ticket)  # Stale, and so harmless, after a commit.
            self._cancel_stale_connections()

    def _prompt(self, turn: Turn, history: History | None) -> Prompt:
        if history is None:
            raise _revoked()
        messages: list[dict[str, str]] = []
        if self._system:
            messages.append({"role": "system", "content": self._system})
        for question, answer in history:
            messages.append({"role": "user", "content": question})
            messages.append({"role": "assistant", "content": answer})
        return [*messages, {"role": "user", "content": turn.ticket.question}]

    def _previewer(self, turn: Turn, on_chunk: OnChunk | None) -> OnChunk:
        text = ""

        def preview(piece: str) -> object:
            nonlocal text
            text += piece
            if self.session.preview(turn.ticket, text) is not Result.ACCEPTED:
                turn.connection.cancel()
            elif on_chunk is not None:
                return on_chunk(piece)
            return None

        return preview

    def _commit(self, turn: Turn, completion: Completion) -> Completion:
        if completion.finish_reason == "stop":
            result = self.session.complete(turn.ticket, completion.text)
        else:
            result = self.session.fail(turn.ticket)
        if result is Result.STALE:
            raise _revoked()
        return completion


class Conversation(_Conversation[LlmClient]):
    """Asks a blocking client on behalf of a session. Safe to share between threads."""

    def ask(
        self, question: str, on_chunk: OnChunk | None = None, **options: Unpack[RequestOptions]
    ) -> Completion:
        """`begin`, then `answer`."""
        return self.answer(self.begin(question), on_chunk, **options)

    def answer(
        self, turn: Turn, on_chunk: OnChunk | None = None, **options: Unpack[RequestOptions]
    ) -> Completion:
        """Stream the answer into the session. Raises `LlmError`, `CANCELLED` if it is revoked."""
        with self._ending(turn):
            prompt = self._prompt(turn, self.session.context(turn.ticket))
            preview = self._previewer(turn, on_chunk)
            completion = self.client.complete(prompt, preview, cancel=turn.connection, **options)
            return self._commit(turn, completion)


class AsyncConversation(_Conversation[AsyncLlmClient]):
    """`Conversation` for asyncio. `begin`, `cancel` and `clear` work from any thread."""

    async def ask(
        self, question: str, on_chunk: OnChunk | None = None, **options: Unpack[RequestOptions]
    ) -> Completion:
        """See `Conversation.ask`."""
        return await self.answer(self.begin(question), on_chunk, **options)

    async def answer(
        self, turn: Turn, on_chunk: OnChunk | None = None, **options: Unpack[RequestOptions]
    ) -> Completion:
        """See `Conversation.answer`."""
        with self._ending(turn):
            prompt = self._prompt(turn, await self._context(turn.ticket))
            preview = self._previewer(turn, on_chunk)
            call = self.client.complete(prompt, preview, cancel=turn.connection, **options)
            return self._commit(turn, await call)

    async def _context(self, ticket: Ticket) -> History | None:
        if not isinstance(self.session, SerialSession):
            return self.session.context(ticket)
        # In the loop's shared executor, a long queue would starve the request that it waits for.
        with ThreadPoolExecutor(1) as waiter:
            try:
                return await asyncio.wrap_future(waiter.submit(self.session.context, ticket))
            except BaseException:
                self.session.fail(ticket)  # Wakes the thread, so that it can be joined.
                raise


def _revoked() -> LlmError:
    return LlmError(ErrorKind.CANCELLED, "the request was cancelled or superseded")
