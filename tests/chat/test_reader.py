import json
import random
from codecs import BOM_UTF8
from pathlib import Path

import pytest

from latchwork_chat import LlmError, StreamReader, ToolCall, read_stream
from latchwork_chat.sse import MAX_EVENT_BYTES, EventFramer

STREAMS = json.loads(Path(__file__).with_name("streams.json").read_text())


def event(value):
    return f"data: {json.dumps(value)}\n\n".encode()


def delta(finish_reason=None, **fields):
    return event({"choices": [{"delta": fields, "finish_reason": finish_reason}]})


DONE = b"data: [DONE]\n\n"
END = delta("stop") + DONE


def outcome(chunks):
    pieces = []
    try:
        completion = read_stream(chunks, pieces.append)
    except LlmError as error:
        assert error.partial_text == "".join(pieces)
        return {"error": error.kind.name}, pieces
    assert completion.text == "".join(pieces)
    return {"text": completion.text}, pieces


@pytest.mark.parametrize("case", STREAMS, ids=lambda case: case["name"])
def test_every_sample_at_every_chunk_boundary(case):
    body = case["body"].encode()
    whole = outcome([body])
    assert whole[0] == case["expect"]
    assert outcome(body[at : at + 1] for at in range(len(body))) == whole
    for at in range(len(body)):
        assert outcome([body[:at], b"", body[at:]]) == whole


def test_framing_does_not_depend_on_the_chunks():
    rng = random.Random(0)
    parts = [b"data: a\n\n", b"data: ", b"data", b"event: e", b":", b"\n", b"\n\n", b"\r", BOM_UTF8]
    for _ in range(5000):
        chunks = [b"".join(rng.choices(parts, k=rng.randint(0, 3))) for _ in range(6)]
        framer = EventFramer()
        events = [each for chunk in chunks for each in framer.feed(chunk)]
        assert events == EventFramer().feed(b"".join(chunks))


def test_no_prefix_of_a_good_stream_is_an_answer():
    body = delta(content="Hello") + END
    for at in range(len(body)):
        assert outcome([body[:at]])[0] == {"error": "TRUNCATED"}


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (event({"error": "Something broke."}) + END, "UPSTREAM"),
        (b'{"error": "Something broke."}', "UPSTREAM"),
        (b'\xef\xbb\xbf{\r\n "error": {"code": "InvalidApiKey"}\r\n}\r\n\r\n', "AUTH"),
        (b'[{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED"}}]', "RATE_LIMITED"),
        (event({"error": {"code": "401"}}), "AUTH"),
        (event({"error": {"code": "Throttling.RateQuota"}}), "RATE_LIMITED"),
        (event({"error": {"code": "new", "type": "invalid_request_error"}}), "BAD_REQUEST"),
        (event({"error": {"code": [], "type": {}}}), "UPSTREAM"),
        (event({"object": "error", "code": 400}) + END, "BAD_REQUEST"),
        (b"event: error\n" + event({"code": "rate_limit_exceeded"}) + END, "RATE_LIMITED"),
        (b"event: error\ndata: overloaded\n\n" + END, "UPSTREAM"),
        (event([1]) + END, "UPSTREAM"),
        (event({"choices": "x"}) + END, "UPSTREAM"),
        (event({"choices": [{"delta": "x"}]}) + END, "UPSTREAM"),
        (delta(content=0) + END, "UPSTREAM"),
        (delta(tool_calls=[{"index": []}]) + END, "UPSTREAM"),
        (b'data: {"choices":[{"delta":{"content":"\xff"}}]}\n\n' + END, "UPSTREAM"),
        (b"data: " + b"[" * 100_000 + b"\n\n" + END, "UPSTREAM"),
        (b'data: {"error":' + b"[" * 1020 + b"]" * 1020 + b"}\n\n" + END, "UPSTREAM"),
        (delta("length") + END, "TRUNCATED"),
        (delta("eos") + DONE, "TRUNCATED"),
        (delta("content_filter"), "CONTENT_FILTER"),
        (b"<html>Welcome</html>", "TRUNCATED"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_other_faults(body, kind):
    assert outcome([body])[0] == {"error": kind}


def test_an_empty_event_and_other_choices_add_no_text():
    second = event({"choices": [{"index": 1, "delta": {"content": "b"}, "finish_reason": "x"}]})
    assert read_stream([b"data:\n\n", delta(content="a"), second, END]).text == "a"


def test_quota_is_a_throttle_at_dashscope():
    reader = StreamReader("dashscope")
    reader.feed(event({"error": {"code": "insufficient_quota"}}))
    with pytest.raises(LlmError, match="RATE_LIMITED"):
        reader.finish()


def call(arguments, name=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


@pytest.mark.parametrize(
    "fragments",
    [
        [call("[", "f", id="a", index=0), call("{}", "g", id="b", index=1), call("]", index=0)],
        [call("[", "f", id="a"), call("]", "f", id="a"), call("{}", "g", id="b")],
    ],
    ids=["interleaved", "without indexes"],
)
def test_tool_calls_are_joined(fragments):
    usage = event({"choices": [], "usage": {"total_tokens": 5}})
    completion = read_stream([*fragments, delta("tool_calls"), usage, DONE])
    assert completion.tool_calls == (ToolCall("a", "f", "[]"), ToolCall("b", "g", "{}"))
    assert (completion.finish_reason, completion.usage) == ("tool_calls", {"total_tokens": 5})


def test_a_refusal_is_kept_apart_from_the_text():
    completion = read_stream([delta(refusal="N"), delta(refusal="o"), END])
    assert (completion.text, completion.refusal) == ("", "No")


@pytest.mark.parametrize(
    "repeated",
    [b"x" * 2**16, b"data: " + b"x" * 2**16 + b"\n", delta(content="x" * 2**16)],
    ids=["line", "event", "answer"],
)
def test_endless_input_hits_the_size_limit(repeated):
    chunks = iter([repeated] * (2 * MAX_EVENT_BYTES // len(repeated)))
    with pytest.raises(LlmError, match=r"UPSTREAM: .* size limit"):
        read_stream(chunks)
    assert next(chunks)
