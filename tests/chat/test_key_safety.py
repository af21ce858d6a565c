import json
import logging
import pickle
import traceback

import pytest

from latchwork_chat.fault_server import FaultServer, event, http_error, raw_body

KEY = "sk-0123456789/abcdef"
ECHO = json.dumps({"error": {"message": f"Bad key {KEY}.", "code": KEY}}).encode()


@pytest.mark.parametrize(
    "fault",
    [
        raw_body(ECHO, 401),
        raw_body(ECHO.replace(b"/", b"\\/")[:-1], 500),
        raw_body(b"data: " + ECHO + b"\n\n"),
        raw_body(b"x" * 475 + KEY.encode(), 400),
        raw_body(event(KEY) + event(finish_reason=KEY)),
        http_error(503, headers={"X-Echo": KEY}),
        http_error(503, headers={f"Not a header {KEY}": "x"}),
    ],
    ids=["body", "escaped", "event", "at the cut", "text", "header", "malformed header"],
)
def test_an_echoed_key_appears_nowhere(connect, fault_server, caplog, fault):
    caplog.set_level(logging.DEBUG)
    fault_server.default = fault
    client = connect(api_key=KEY)
    error = client.failure()
    shown = [error, vars(error), traceback.format_exception(error), pickle.dumps(error)]
    shown += [client, vars(client), client.settings.model_dump_json(), caplog.text]
    assert "receive_response_headers" in caplog.text
    assert KEY[:9] not in repr(shown)
    assert error.__context__ is error.__cause__ is None


def test_a_key_in_an_extra_header_is_hidden_too(connect, fault_server):
    fault_server.script(raw_body(ECHO, 401))
    error = connect().failure(extra_headers={"api-key": KEY})
    assert str(error) == "AUTH: HTTP 401: [key]: Bad key [key]."


def test_a_placeholder_key_does_not_mangle_words(connect, fault_server):
    fault_server.script(raw_body(b"key k is unknown\x1b[2J\n", 401))
    assert connect(api_key="k").failure().cause == "HTTP 401: key [key] is unknown\ufffd[2J"


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(connect, fault_server, status):
    with FaultServer() as elsewhere:
        fault_server.script(raw_body(b"", status, {"Location": elsewhere.url}))
        error = connect(api_key=KEY).failure()
        assert elsewhere.connections_accepted == 0
        assert (error.kind, error.status) == ("BAD_REQUEST", status)
        assert elsewhere.url in error.cause
