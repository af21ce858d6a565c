"""An answer that arrives as server-sent events from memory, through the real reader."""

import json

from latchwork import unobserved
from latchwork_chat import LlmError, StreamReader

from . import steps
from .steps import Step


class AnswerStream:
    """Each method gives the callback that the bytes lead to. One worker owns it: unobserved."""

    @unobserved
    def __init__(self, request: str) -> None:
        self._request = request
        self._reader = StreamReader()

    @unobserved
    def read_to(self, text: str) -> Step:
        if not text.startswith(self._reader.text):
            self._reader = StreamReader()  # Another text can only come from a new connection.
        self._reader.feed(sse_chunk({"content": text.removeprefix(self._reader.text)}, None))
        return steps.preview(self._request, self._reader.text)

    @unobserved
    def read_all(self, answer: str) -> Step:
        self.read_to(answer)
        self._reader.feed(sse_chunk({}, "stop") + b"data: [DONE]\n\n")
        return self.end()

    @unobserved
    def end(self) -> Step:
        """The reader, not the scenario, decides whether this is an answer or an error."""
        reader, self._reader = self._reader, StreamReader()
        try:
            return steps.complete(self._request, reader.finish().text)
        except LlmError:
            return steps.fail(self._request)


def sse_chunk(delta: dict[str, str], finish_reason: str | None) -> bytes:
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}
    return f"data: {json.dumps(chunk)}\n\n".encode()
