"""One request to the fault server, and the means of answering it well or badly."""

import re
import socket
import struct
import threading
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

import orjson

DONE = b"data: [DONE]\n\n"


def event(text: str | None = None, finish_reason: str | None = None) -> bytes:
    """One chunk of a streamed answer, as a server-sent event."""
    delta = {} if text is None else {"content": text}
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return b"data: %s\n\n" % orjson.dumps(_envelope("chat.completion.chunk", choice))


def _envelope(kind: str, choice: dict[str, Any]) -> dict[str, Any]:
    return {"id": "chatcmpl-0", "object": kind, "created": 0, "model": "fault", "choices": [choice]}


class Exchange:
    """Sending or pausing raises `OSError` once the client has gone, which ends the fault."""

    def __init__(self, handler: BaseHTTPRequestHandler, body: dict[str, Any], pace: float) -> None:
        self.path = handler.path
        self.headers = handler.headers
        self.body = body
        self.question = str(body["messages"][-1].get("content"))
        self.answer = f"You said: {self.question}"
        self.disconnected = threading.Event()
        self._handler = handler
        self._socket: socket.socket = handler.connection
        self._pace = pace
        self._started = False
        self._broken = False

    def start(self, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        """Send the status and headers. `send` does so if this was not called."""
        is_stream = status == 200 and self.body.get("stream")
        defaults = {
            "Content-Type": "text/event-stream" if is_stream else "application/json",
            "Transfer-Encoding": "chunked",
        }
        self._handler.send_response(status)
        for name, value in {**defaults, **(headers or {})}.items():
            self._handler.send_header(name, value)
        self._handler.end_headers()
        self._started = True

    def send(self, *chunks: bytes) -> None:
        """Send each as one HTTP chunk, all in one write."""
        if not self._started:
            self.start()
        self._socket.sendall(b"".join(b"%x\r\n%s\r\n" % (len(c), c) for c in chunks if c))

    def send_answer(self) -> None:
        """Send `answer` properly: word by word if a stream was asked for, else whole."""
        if not self.body.get("stream"):
            message = {"role": "assistant", "content": self.answer}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self.send(orjson.dumps(_envelope("chat.completion", choice)))
            return
        for word in re.findall(r"\S+\s*|\s+", self.answer):
            self.send(event(word))
            self.pause(self._pace)
        self.send(event(finish_reason="stop"), DONE)

    def pause(self, seconds: float | None = None) -> None:
        """Send nothing for `seconds`, or with None, until the client hangs up."""
        if seconds == 0:
            return
        self._socket.settimeout(seconds)
        try:
            with suppress(TimeoutError):
                self._socket.recv(1)
                raise ConnectionAbortedError("the client hung up")
        finally:
            self._socket.settimeout(None)

    def reset(self) -> None:
        """Abort the connection with a TCP reset."""
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.hang_up()

    def hang_up(self) -> None:
        """Close the connection without ending the HTTP response."""
        self._broken = self._handler.close_connection = True

    def end(self) -> None:
        """End the response. The server calls this when the fault returns."""
        if not self._broken:
            self.send()
            self._socket.sendall(b"0\r\n\r\n")
