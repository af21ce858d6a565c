"""The asyncio client."""

import asyncio
import inspect
from collections.abc import Mapping
from contextlib import aclosing
from typing import Any, Self, Unpack

import httpx2

from ..cancel import CancelToken
from ..completion import Completion
from .alarm import obeying
from .blocking import OnChunk, discard
from .call import Call
from .request import CallOptions, Prompt
from .routes import KEEPALIVE_SECONDS, Routes
from .settings import Settings, SettingsArguments, settings_from


class AsyncLlmClient:
    """`LlmClient` for one asyncio event loop. `on_chunk` may be `def` or `async def`."""

    def __init__(
        self,
        *,
        settings: Settings | None = None,
        transport: httpx2.AsyncBaseTransport | None = None,
        **arguments: Unpack[SettingsArguments],
    ) -> None:
        self.settings = settings = settings_from(settings, arguments)
        self._closed = CancelToken()
        self._transport = transport or _RoutedTransport(settings)
        self._free_connections = asyncio.Semaphore(settings.max_connections)
        self._loop: asyncio.AbstractEventLoop | None = None

    async def chat(self, prompt: Prompt, **options: Unpack[CallOptions]) -> str:
        """See `LlmClient.chat`."""
        return (await self.complete(prompt, **options)).text

    async def chat_stream(
        self, prompt: Prompt, on_chunk: OnChunk = discard, **options: Unpack[CallOptions]
    ) -> str:
        """See `LlmClient.chat_stream`."""
        return (await self.complete(prompt, on_chunk, **options)).text

    async def complete(
        self, prompt: Prompt, on_chunk: OnChunk | None = None, **options: Unpack[CallOptions]
    ) -> Completion:
        """See `LlmClient.complete`."""
        self._loop = self._loop or asyncio.get_running_loop()
        if self._loop is not asyncio.get_running_loop():
            raise RuntimeError("this client's connections belong to another event loop")
        call = Call(self.settings, prompt, on_chunk is not None, options, self._closed)
        while call.outcome is None:
            with call.attempt():
                async with obeying(call.watch):
                    if call.delay:
                        await asyncio.sleep(call.delay)
                    async with self._free_connections:
                        await self._exchange(call, on_chunk)
        return call.result()

    async def aclose(self) -> None:
        """Cancel the calls in flight and close every connection."""
        self._closed.cancel()
        await self._transport.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def _exchange(self, call: Call, on_chunk: OnChunk | None) -> None:
        async def trace(event: str, info: Mapping[str, Any]) -> None:
            call.trace(event, info)

        response = await self._transport.handle_async_request(call.start(trace=trace))
        body = response.aiter_bytes()
        async with aclosing(response), aclosing(body):
            call.open(response)
            async for data in body:
                for piece in call.feed(data):
                    assert on_chunk is not None
                    if (returned := on_chunk(piece)) is not None and inspect.isawaitable(returned):
                        call.watch.enter(None)
                        await returned
                if call.gave_up:
                    break


class _RoutedTransport(httpx2.AsyncBaseTransport):
    def __init__(self, settings: Settings) -> None:
        self._routes = Routes(settings)
        size = settings.max_connections
        limits = httpx2.Limits(
            max_connections=size, max_keepalive_connections=size, keepalive_expiry=KEEPALIVE_SECONDS
        )
        self._transports = {
            proxy: httpx2.AsyncHTTPTransport(verify=self._routes.tls, limits=limits, proxy=proxy)
            for proxy in self._routes.proxies
        }

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        transport = self._transports[self._routes.proxy_of(request.url)]
        return await transport.handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
