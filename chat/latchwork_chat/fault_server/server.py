"""The fault server's sockets and threads."""

import socket
import socketserver
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

import orjson

from .exchange import Exchange
from .faults import FAULTS, Fault

MAX_REQUEST_BYTES = 64 * 2**20
REQUESTS_KEPT = 10_000


class FaultServer(socketserver.ThreadingTCPServer):
    """Serves on 127.0.0.1 inside a `with` block, and leaves no thread or socket after it.

    A request gets the next fault of the script, else the one that its question names
    (`!stall ...`), else `default`.
    """

    allow_reuse_address = True
    request_queue_size = 1024

    def __init__(self, default: str | Fault = "ok", *, port: int = 0, pace: float = 0) -> None:
        self.default = _resolve(default)
        self.pace = pace
        self.requests: deque[Exchange] = deque(maxlen=REQUESTS_KEPT)
        self.connections_accepted = 0
        self._script: deque[Fault] = deque()
        self._sockets: set[socket.socket] = set()
        self._changed = threading.Condition()
        self._acceptor = threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True)
        super().__init__(("127.0.0.1", port), _Handler)

    @property
    def url(self) -> str:
        """The base URL to give a client."""
        return f"http://127.0.0.1:{self.server_address[1]}/v1"

    def script(self, *faults: str | Fault) -> None:
        """Answer the coming requests with these faults, one each."""
        self._script.extend([_resolve(fault) for fault in faults])

    def wait_for_request(self, number: int = 1, timeout: float = 10) -> Exchange:
        """The request with this number, counted from 1, once it has arrived."""
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.requests) >= number, timeout):
                raise TimeoutError(f"request {number} did not arrive within {timeout:g} s")
            return self.requests[number - 1]

    def wait_until_idle(self, timeout: float = 10) -> None:
        """Wait until every connection has been closed."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._sockets, timeout):
                raise TimeoutError(f"{len(self._sockets)} connections are still open")

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self._acceptor.join()
        with self._changed:
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._changed:
            self.connections_accepted += 1
            self._sockets.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        # The default sends a FIN first, which would hide a reset.
        with self._changed:
            request.close()
            self._sockets.discard(request)
            self._changed.notify_all()

    def _admit(self, exchange: Exchange) -> Fault:
        with self._changed:
            self.requests.append(exchange)
            self._changed.notify_all()
            if self._script:
                return self._script.popleft()
        word = exchange.question.partition(" ")[0]
        return FAULTS.get(word[1:], self.default) if word.startswith("!") else self.default


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FaultServer

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def do_POST(self) -> None:
        try:
            size = int(self.headers["Content-Length"])
            if not 0 <= size <= MAX_REQUEST_BYTES:
                self.send_error(413)
                return
            exchange = Exchange(self, orjson.loads(self.rfile.read(size)), self.server.pace)
        except (ValueError, TypeError, LookupError, AttributeError):
            self.send_error(400, "The body must be JSON with a list of messages")
            return
        try:
            self.server._admit(exchange)(exchange)
            exchange.end()
        except OSError:
            exchange.disconnected.set()
            raise

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the requests are in `FaultServer.requests`."""


def _resolve(fault: str | Fault) -> Fault:
    if not isinstance(fault, str):
        return fault
    if fault not in FAULTS:
        raise ValueError(f"there is no fault {fault!r}; choose from {', '.join(FAULTS)}")
    return FAULTS[fault]
