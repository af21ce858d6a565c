"""The fault server's command and the terminal example, as a user runs them."""

import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner

from latchwork_chat import LlmClient, LlmError
from latchwork_chat.fault_server import FAULTS
from latchwork_chat.fault_server.__main__ import main

ROOT = Path(__file__).parents[2]
TERMINAL_CHAT = [sys.executable, ROOT / "examples" / "terminal_chat.py"]


def test_the_command_serves_its_script_on_loopback():
    command = [sys.executable, "-m", "latchwork_chat.fault_server", "--pace", "0", "bad-key"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            with LlmClient(base_url=url, model="m") as client:
                with pytest.raises(LlmError, match="AUTH"):
                    client.chat("hi")
                assert client.chat_stream("你好") == "You said: 你好"
        finally:
            server.terminate()


def test_a_busy_port_is_unusable_input(fault_server):
    result = CliRunner().invoke(main, ["--port", str(fault_server.server_address[1])])
    assert result.exit_code == 2
    assert "--port" in result.output


def test_every_fault_is_in_the_help_and_the_manual():
    usage = CliRunner().invoke(main, ["--help"]).output
    manual = (ROOT / "docs" / "client.md").read_text("utf-8")
    assert [name for name in FAULTS if name not in usage or f"`{name}`" not in manual] == []


def test_a_malformed_request_or_unknown_fault_is_refused(fault_server):
    for body in (b"", b"[]", b'{"messages": []}', b'{"messages": [1]}'):
        assert httpx2.post(fault_server.url, content=body).status_code == 400
    with pytest.raises(ValueError, match="choose from ok"):
        fault_server.script("stal")


def test_sending_in_the_terminal_supersedes_a_streaming_answer(fault_server):
    command = [*TERMINAL_CHAT, "--base-url", fault_server.url, "--model", "m"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as chat:
        chat.stdout.readline()
        chat.stdin.write(b"!stall\n")
        chat.stdin.flush()
        assert chat.stdout.read(8) == b"Half an "
        rest, _ = chat.communicate(b"second\x07\n", timeout=30)
    assert rest.splitlines() == [b"", b"[stopped]", b"You said: second"]
    assert fault_server.requests[0].disconnected.wait(10)


def test_the_terminal_needs_no_settings():
    run = subprocess.run(TERMINAL_CHAT, input="!cut\n", capture_output=True, text=True, timeout=30)
    assert "Half an \n[TRUNCATED: " in run.stdout
    assert (run.returncode, run.stderr) == (0, "")
