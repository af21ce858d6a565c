"""The blocking client's connection pool."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import httpcore2
import httpx2

from .routes import KEEPALIVE_SECONDS, Routes
from .settings import Settings
from .sockets import WatchedBackend
from .watch import Watch


class Pool:
    """Lends a transport to at most `size` calls. Unlike httpcore2's, its wait can be cancelled."""

    def __init__(self, transport: httpx2.BaseTransport, size: int) -> None:
        self._transport = transport
        self._size = size
        self._in_use = 0
        self._closed = False
        self._changed = threading.Condition()

    @contextmanager
    def borrow(self, watch: Watch) -> Iterator[httpx2.BaseTransport]:
        with watch.waking(self._wake_all), self._changed:
            while (seconds_left := watch.check()) and self._in_use == self._size:
                self._changed.wait(seconds_left)
            self._in_use += 1
        try:
            yield self._transport
        finally:
            with self._changed:
                self._in_use -= 1
                self._changed.notify_all()
                self._close_if_unused()

    def close(self) -> None:
        """Close the connections, now or when the last borrower leaves."""
        with self._changed:
            if not self._closed:
                self._closed = True
                self._close_if_unused()

    def _close_if_unused(self) -> None:
        if self._closed and not self._in_use:
            self._transport.close()

    def _wake_all(self) -> None:
        with self._changed:
            self._changed.notify_all()


class WatchedTransport(httpx2.BaseTransport):
    """HTTP/1.1 over watched sockets. `httpx2.HTTPTransport` takes no network backend."""

    def __init__(self, settings: Settings) -> None:
        self._routes = Routes(settings)
        self._connections = {
            proxy: httpcore2.ConnectionPool(
                ssl_context=self._routes.tls,
                proxy=_core_proxy(httpx2.Proxy(proxy)) if proxy else None,
                max_connections=settings.max_connections,
                keepalive_expiry=KEEPALIVE_SECONDS,
                network_backend=WatchedBackend(),
            )
            for proxy in self._routes.proxies
        }
        # A client that is dropped unclosed still gives its sockets back.
        self._closers = [weakref.finalize(self, each.close) for each in self._connections.values()]

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        response = self._connections[self._routes.proxy_of(request.url)].handle_request(
            httpcore2.Request(
                request.method,
                str(request.url),
                headers=request.headers.raw,
                content=request.content,
                extensions=request.extensions,
            )
        )
        return httpx2.Response(response.status, headers=response.headers, stream=_Body(response))

    def close(self) -> None:
        for close in self._closers:
            close()


class _Body(httpx2.SyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self._response = response

    def __iter__(self) -> Iterator[bytes]:
        return self._response.iter_stream()

    def close(self) -> None:
        self._response.close()


def _core_proxy(proxy: httpx2.Proxy) -> httpcore2.Proxy:
    return httpcore2.Proxy(str(proxy.url), auth=proxy.raw_auth)
