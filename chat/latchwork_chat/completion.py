"""Builds one answer from the JSON objects of a chat completion, streamed or whole."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from .errors import ErrorKind, LlmError

MAX_ANSWER_CHARS = 16 * 2**20

_WHOLE = ("stop", "tool_calls")
_T = TypeVar("_T")


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Completion:
    """A whole answer."""

    text: str
    finish_reason: str
    tool_calls: tuple[ToolCall, ...] = ()
    usage: dict[str, Any] | None = None
    refusal: str = ""


@dataclass
class _OpenToolCall:
    id: str
    name: str
    arguments: list[str] = field(default_factory=list)


class CompletionBuilder:
    """Gathers the first choice, whose content is under `delta` in a stream, else `message`."""

    def __init__(self, content_key: Literal["delta", "message"]) -> None:
        self.finish_reason: str | None = None
        self._content_key = content_key
        self._pieces: list[str] = []
        self._refusal: list[str] = []
        self._tool_calls: list[_OpenToolCall] = []
        self._tool_call_at: dict[int, _OpenToolCall] = {}
        self._usage: dict[str, Any] | None = None
        self._size = 0

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def add(self, body: Any) -> str:
        """Take in one object, and return the text that it adds."""
        if type(body) is not dict:
            raise LlmError(ErrorKind.UPSTREAM, "the response holds JSON that is not an object")
        if usage := body.get("usage"):
            self._usage = _typed(usage, dict, "usage")
        piece = ""
        for choice in _typed(body.get("choices"), list, "choices"):
            choice = _typed(choice, dict, "a choice")
            if not choice.get("index"):
                piece += self._add_choice(choice)
        if piece:
            self._pieces.append(self._counted(piece))
        return piece

    def build(self) -> Completion:
        """The answer, if its finish reason says that it is whole."""
        reason = self.finish_reason
        if reason == "content_filter":
            raise LlmError(ErrorKind.CONTENT_FILTER, "the provider's filter stopped the answer")
        if reason is None:
            raise LlmError(ErrorKind.TRUNCATED, "the response ended without a finish reason")
        if reason not in _WHOLE:
            raise LlmError(ErrorKind.TRUNCATED, f"the answer ended with finish reason {reason}")
        calls = tuple(ToolCall(c.id, c.name, "".join(c.arguments)) for c in self._tool_calls)
        return Completion(self.text, reason, calls, self._usage, "".join(self._refusal))

    def _add_choice(self, choice: dict[str, Any]) -> str:
        reason = choice.get("finish_reason")
        # A later verdict can spoil a whole answer, but cannot mend a spoilt one.
        if reason and (self.finish_reason in (None, *_WHOLE) or reason == "content_filter"):
            self.finish_reason = _typed(reason, str, "finish_reason")
        content = _typed(choice.get(self._content_key), dict, self._content_key)
        if refusal := content.get("refusal"):
            self._refusal.append(self._counted(_typed(refusal, str, "refusal")))
        if tool_calls := content.get("tool_calls"):
            for fragment in _typed(tool_calls, list, "tool_calls"):
                self._add_tool_call(_typed(fragment, dict, "a tool call"))
        return _typed(content.get("content"), str, "content")

    def _add_tool_call(self, fragment: dict[str, Any]) -> None:
        index = _typed(fragment.get("index"), int, "a tool call's index")
        call_id = _typed(fragment.get("id"), str, "a tool call's id")
        function = _typed(fragment.get("function"), dict, "a tool call's function")
        name = _typed(function.get("name"), str, "a tool call's name")
        arguments = _typed(function.get("arguments"), str, "a tool call's arguments")
        call = self._tool_call_at.get(index)
        # Where calls carry no index, only a new id and name mark the start of the next.
        is_next = call and name and call.name and call_id not in ("", call.id)
        if call is None or is_next or self._content_key == "message":
            call = self._tool_call_at[index] = _OpenToolCall("", "")
            self._tool_calls.append(call)
        call.id = call.id or self._counted(call_id)
        call.name = call.name or self._counted(name)
        call.arguments.append(self._counted(arguments))

    def _counted(self, text: str) -> str:
        self._size += len(text) or 1
        if self._size > MAX_ANSWER_CHARS:
            cause = f"the answer is over the size limit of {MAX_ANSWER_CHARS:,} characters"
            raise LlmError(ErrorKind.UPSTREAM, cause)
        return text


def _typed(value: object, expected: type[_T], what: str) -> _T:
    """`value`, with null read as empty. Another type is a fault: skipping it could lose text."""
    if isinstance(value, expected):
        return value
    if value is None:
        return expected()
    cause = f"{what} in the response is {type(value).__name__}, not {expected.__name__}"
    raise LlmError(ErrorKind.UPSTREAM, cause)
