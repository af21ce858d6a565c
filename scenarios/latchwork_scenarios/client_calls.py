"""Recorded calls on a real client, whose server is in memory."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from latchwork.evidence import Case, Trace
from latchwork.kit.events import EventLog
from latchwork.kit.searching import Search
from latchwork.kit.steps import Step
from latchwork.kit.subject import Role
from latchwork_chat import AsyncLlmClient, CancelToken, LlmClient, LlmError
from latchwork_chat.client.settings import Retry, Settings, Timeouts

from .client import ASYNC_CLIENT, ATTEMPTS, ClientRace
from .client_server import Server

_BACKOFF = 0.1
_CANCEL_AT = 0.05
"""Sooner than any other timer, since a stall can only delay it."""


def explore_calls(race: ClientRace, role: Role, schedules: int, seed: int) -> Case:
    program = _Program(race, role)
    function = program.with_tasks if role.name == ASYNC_CLIENT.name else program.with_threads
    return program.search.run(race.name, function, schedules, seed, {})


class _Program:
    """What the explorer runs again and again."""

    def __init__(self, race: ClientRace, role: Role) -> None:
        self._race = race
        self._log = EventLog()
        self.search = Search(role, self._log.trace, _outcomes)
        # Not load_settings, which would let the environment add a fallback.
        self._settings = Settings.model_construct(
            base_url="http://llm.invalid",
            model="model",
            timeouts=Timeouts(gap=race.gap),
            retry=Retry(max_attempts=ATTEMPTS - 1, base_delay=_BACKOFF),
            max_connections=1,
        )

    def with_threads(self) -> None:
        client = LlmClient(settings=self._settings, transport=self._new_server())
        tokens = {request: CancelToken() for request in self._race.replies}

        def call(request: str) -> None:
            with self._recorded(request):
                on_chunk = partial(self._note, "chunk", request)
                self._answered(
                    request, client.chat_stream(request, on_chunk, cancel=tokens[request])
                )

        threads = [
            threading.Thread(target=call, args=[request], name=f"caller-{request}")
            for request in tokens
        ]
        if self._race.cancel:
            threads.append(threading.Timer(_CANCEL_AT, self._cancel, [tokens["A"]]))
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        client.close()
        self._end()

    async def with_tasks(self) -> None:
        client = AsyncLlmClient(settings=self._settings, transport=self._new_server())
        tokens = {request: CancelToken() for request in self._race.replies}

        async def call(request: str) -> None:
            with self._recorded(request):
                on_chunk = partial(self._note, "chunk", request)
                text = await client.chat_stream(request, on_chunk, cancel=tokens[request])
                self._answered(request, text)

        async def cancel() -> None:
            await asyncio.sleep(_CANCEL_AT)
            self._cancel(tokens["A"])

        await asyncio.gather(*map(call, tokens), *([cancel()] if self._race.cancel else []))
        await client.aclose()
        self._end()

    def _new_server(self) -> Server:
        self._log.reset()
        return Server(self._race.replies, partial(self._note, "attempt"))

    @contextmanager
    def _recorded(self, request: str) -> Iterator[None]:
        self._note("start", request)
        try:
            yield
        except LlmError as error:
            args = {"kind": error.kind.name, "text": error.partial_text}
            self._log.note(f"caller-{request}", Step("error", request, args))

    def _answered(self, request: str, text: str) -> None:
        self._note("answer", request, text)

    def _note(self, op: str, request: str, text: str | None = None) -> None:
        args = {} if text is None else {"text": text}
        self._log.note(f"caller-{request}", Step(op, request, args))

    def _cancel(self, token: CancelToken) -> None:
        event = self._log.calling("canceller", Step("cancel", "A", {}))
        token.cancel()
        self._log.returned(event)

    def _end(self) -> None:
        self._log.note("main", Step("end", None, {}))
        self.search.judge()


def _outcomes(trace: Trace) -> tuple[str, ...]:
    """What happened, in no order, so that the evidence has one trace for each way to end."""
    return tuple(sorted(f"{event['op']} {event['request']} {event['args']}" for event in trace))
