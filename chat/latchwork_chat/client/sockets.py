"""Blocking sockets whose every wait obeys the current call's watch, with no helper thread.

httpcore2's own have one read timeout, which a keep-alive comment resets, and cannot be woken.
"""

import selectors
import socket
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import httpcore2

from .watch import Watch

_current_watch: ContextVar[Watch] = ContextVar("current_watch")


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Make this thread's socket operations obey `watch`."""
    token = _current_watch.set(watch)
    try:
        yield
    finally:
        _current_watch.reset(token)


@contextmanager
def _watched(sock: socket.socket, share_of_time: float = 1) -> Iterator[None]:
    def wake() -> None:
        # Closing would not wake a blocked read. SSLSocket's override would drop the TLS layer
        # under the thread that is using it.
        with suppress(OSError):
            socket.socket.shutdown(sock, socket.SHUT_RDWR)

    watch = _current_watch.get()
    with watch.waking(wake):
        sock.settimeout(watch.check() * share_of_time)
        yield
    if watch.cancelled:
        # The socket may have been shut down, so it must not go back to the pool.
        raise watch.interruption()


class WatchedStream(httpcore2.NetworkStream):
    def __init__(self, sock: socket.socket) -> None:
        self._sock = sock

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with _watched(self._sock):
            return self._sock.recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        try:
            with _watched(self._sock):
                self._sock.sendall(buffer)
        except OSError as error:
            # On this error httpcore2 still reads: the server may have refused early, with a reason.
            raise httpcore2.WriteError(error) from error

    def close(self) -> None:
        self._sock.close()

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore2.NetworkStream:
        try:
            # Wrapping detaches the plain socket, so a twin is needed to wake the handshake.
            with self._sock.dup() as twin, _watched(twin):
                self._sock.settimeout(twin.gettimeout())
                self._sock = ssl_context.wrap_socket(self._sock, server_hostname=server_hostname)
        except BaseException:
            self.close()
            raise
        return self

    def get_extra_info(self, info: str) -> Any:
        if info != "is_readable":
            return None
        if self._sock.fileno() < 0:
            return True
        with selectors.DefaultSelector() as selector:
            selector.register(self._sock, selectors.EVENT_READ)
            return bool(selector.select(0))


class WatchedBackend(httpcore2.NetworkBackend):
    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.NetworkStream:
        *earlier, last = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        for family, _, _, _, address in earlier:
            # An address that never answers must leave time for the others.
            with suppress(OSError):
                return _connect(family, address, share_of_time=0.5)
        return _connect(last[0], last[4], share_of_time=1)


def _connect(family: socket.AddressFamily, address: Any, share_of_time: float) -> WatchedStream:
    sock = socket.socket(family)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with _watched(sock, share_of_time):
            sock.connect(address)
    except BaseException:
        sock.close()
        raise
    return WatchedStream(sock)
