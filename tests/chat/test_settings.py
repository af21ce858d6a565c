import subprocess
import sys
import traceback

import pytest

from latchwork_chat import SettingsError, load_settings

URL = "http://llm.invalid/v1"
FILE = f"""\
server: {{port: 1}}
llm:
  primary:
    base-url: {URL}
    model: 模型
  fallback:
    base-url: {URL}
    model: spare
  timeouts:
    connect: 500ms
    gap: 5s
    total: 2m
  retry:
    max-attempts: 1
    base-delay: 250ms
"""


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "llm.yaml"
    path.write_text(FILE, "utf-8")
    return path


def test_defaults():
    settings = load_settings(base_url=URL, model="m")
    assert vars(settings.timeouts) == {"connect": 5, "ttfb": 15, "gap": 20, "total": 300}
    assert vars(settings.retry) == {"max_attempts": 2, "base_delay": 0.5}
    assert settings.api_key is settings.fallback is None


def test_arguments_beat_the_environment_which_beats_the_file(config, monkeypatch):
    for name, value in {
        "CONFIG": str(config),
        "TIMEOUTS_GAP": "6s",
        "TIMEOUTS_TOTAL": "7",
        "RETRY_MAX_ATTEMPTS": "0",
        "API_KEY": "sk-primary",
        "FALLBACK_API_KEY": "sk-spare",
    }.items():
        monkeypatch.setenv(f"LATCHWORK_LLM_{name}", value)
    settings = load_settings(timeouts={"total": 8}, api_key=None)
    assert (settings.base_url, settings.model, settings.fallback.model) == (URL, "模型", "spare")
    assert vars(settings.timeouts) == {"connect": 0.5, "ttfb": 15, "gap": 6, "total": 8}
    assert vars(settings.retry) == {"max_attempts": 0, "base_delay": 0.25}
    assert settings.api_key.get_secret_value() == "sk-primary"
    assert settings.fallback.api_key.get_secret_value() == "sk-spare"


@pytest.mark.parametrize(
    "saved",
    [
        FILE.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.replace("base-url", "Base_URL").replace("5s", "5 S").encode(),
        (FILE.replace("    gap: 5s\n", "") + "llm.timeouts.gap: 5s").encode(),
    ],
    ids=["BOM and CRLF", "UTF-16", "letter case", "dotted"],
)
def test_a_file_as_people_save_it(config, saved):
    clean = load_settings(config=config)
    config.write_bytes(saved)
    assert load_settings(config=config) == clean


def refusal(**arguments):
    with pytest.raises(SettingsError) as caught:
        load_settings(**arguments)
    assert "sk-secret" not in "".join(traceback.format_exception(caught.value, limit=0))
    assert caught.value.__context__ is None
    return str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"base_url": None}, "base_url is missing (pass it, or set LATCHWORK_LLM_BASE_URL)"),
        ({"base_url": "llm.invalid"}, "base_url: give an address"),
        ({"base_url": "http://me:sk-secret@llm.invalid"}, "base_url: an address must not"),
        ({"base_url": "http://llm..invalid"}, "base_url: the host or port"),
        ({"model": " "}, "model:"),
        ({"api_key": "sk-secret\nx"}, "api_key:"),
        ({"apikey": "sk-secret"}, "apikey: there is no such setting"),
        ({"timeouts": {"gap": "soon"}}, "timeouts.gap: give seconds"),
        ({"timeouts": {"gap": 0}}, "timeouts.gap:"),
        ({"timeouts": {"total": float("nan")}}, "timeouts.total:"),
        ({"timeouts": {"read": 1}}, "timeouts.read: there is no such setting"),
        ({"retry": {"max_attempts": -1}}, "retry.max_attempts:"),
        ({"fallback": {"model": "m", "api_key": "sk-secret"}}, "fallback.base_url is missing"),
    ],
)
def test_a_bad_setting_is_named(arguments, named):
    assert named in refusal(**{"base_url": URL, "model": "m"} | arguments)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("llm: {primary: {api-key: sk-secret}}", "llm.primary.api-key: a key is never read"),
        ("llm: {fallback: {api_key: sk-secret}}", "llm.fallback.api-key: a key is never read"),
        ("llm: {primary: {url: x}}", "llm.primary.url: there is no such setting"),
        ("llm:\n  x: sk-secret: y", "line 2 is not valid YAML"),
        (FILE.replace("5s", "5 fortnights"), "timeouts.gap: give seconds"),
        (FILE + "  timeouts:\n    ttfb: 1s", "line 16 repeats a key"),
        ("", "no settings under `llm`"),
        ("- " * 5000, "nested too deeply"),
        ("#" * 2**20 + "\n", "size limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_explained(config, text, named):
    config.write_text(text, "utf-8")
    assert named in refusal(config=config)


def test_a_missing_file_is_named(tmp_path):
    assert "absent.yaml: No such file" in refusal(config=tmp_path / "absent.yaml")


def test_only_the_client_needs_the_extra():
    program = (
        "import sys; sys.modules.update(httpx2=None, httpcore2=None, pydantic=None, yaml=None)\n"
        "from latchwork_chat import TicketedSession, StreamReader, LlmError, fault_server\n"
        "from latchwork_chat import LlmClient"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "LlmClient needs the chat extra" in run.stderr
