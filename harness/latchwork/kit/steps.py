"""The calls of the session protocol as data, with the catalogue's default arguments."""

from typing import NamedTuple


class Step(NamedTuple):
    op: str
    request: str | None
    args: dict[str, str]


def begin(request: str, id: str | None = None, question: str | None = None) -> Step:
    question = f"question-{request}" if question is None else question
    return Step("begin", request, {"id": request if id is None else id, "question": question})


def preview(request: str, text: str | None = None) -> Step:
    return Step("preview", request, {"text": answer_of(request) if text is None else text})


def complete(request: str, answer: str | None = None) -> Step:
    return Step("complete", request, {"answer": answer_of(request) if answer is None else answer})


def fail(request: str) -> Step:
    return Step("fail", request, {})


def context(request: str) -> Step:
    return Step("context", request, {})


def answer_of(request: str) -> str:
    return f"answer-{request}"


CANCEL = Step("cancel", None, {})
CLEAR = Step("clear", None, {})
SNAPSHOT = Step("snapshot", None, {})
