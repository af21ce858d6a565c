"""The client's scenarios, and mutants of the client that show that its model can fail."""

import asyncio
import json
from pathlib import Path

import pytest

from latchwork.cli import run as run_command
from latchwork_audit import judge_case
from latchwork_chat import AsyncLlmClient, CancelToken, LlmError
from latchwork_chat.client.call import Call
from latchwork_scenarios.client import BLOCKING_CLIENT, RACES, plan_client

QUICK = {planned.scenario: planned for planned in plan_client(seed=0, deep=False)}
ENDINGS = {
    "client-timeout-last-chunk": {"A answer", "A TIMEOUT_GAP"},
    "client-cancel-retry": {"A CANCELLED", "A UPSTREAM"},
    "client-cancel-completion": {"A CANCELLED", "A answer"},
    "client-two-calls": {"A answer", "B answer"},
    "client-two-failures": {"A UPSTREAM", "B NETWORK"},
}


def endings(case):
    events = [event for trace in (case.events, *case.others) for event in trace]
    outcomes = [event for event in events if event["op"] in ("answer", "error")]
    return {f"{event['request']} {event['args'].get('kind', 'answer')}" for event in outcomes}


@pytest.mark.parametrize("name", ENDINGS)
def test_the_default_search_reaches_both_ends_whatever_the_environment(name, monkeypatch):
    monkeypatch.setenv("LATCHWORK_LLM_FALLBACK_BASE_URL", "http://other.invalid")
    monkeypatch.setenv("LATCHWORK_LLM_FALLBACK_MODEL", "other")
    case = QUICK[name].run()
    assert (case.verdict, endings(case)) == ("pass", ENDINGS[name])


def test_the_deep_search_is_a_proof():
    assert next(plan_client(seed=0, deep=True)).run().search["claim"] == "proved"


@pytest.mark.parametrize("race", RACES, ids=lambda race: race.name)
def test_the_blocking_client_keeps_the_model(race):
    assert race.run(BLOCKING_CLIENT, schedules=15, seed=0).verdict == "pass"


def retries_after_text(patch):
    patch(LlmError, "retryable", property(lambda error: error.kind in ("NETWORK", "UPSTREAM")))


def retries_once_too_often(patch):
    init = Call.__init__

    def miscounting(call, *arguments):
        init(call, *arguments)
        call._attempts = -1

    patch(Call, "__init__", miscounting)


def ignores_a_cancel(patch):
    patch(CancelToken, "cancel", lambda token: None)


def returns_half_an_answer(patch):
    whole = AsyncLlmClient.chat_stream

    async def forgiving(client, *arguments, **options):
        try:
            return await whole(client, *arguments, **options)
        except LlmError as error:
            return error.partial_text

    patch(AsyncLlmClient, "chat_stream", forgiving)


def delivers_later(patch):
    prompt = AsyncLlmClient.chat_stream

    async def deferring(client, question, on_chunk, **options):
        loop = asyncio.get_running_loop()
        return await prompt(client, question, lambda p: loop.call_soon(on_chunk, p), **options)

    patch(AsyncLlmClient, "chat_stream", deferring)


@pytest.mark.parametrize(
    ("mutate", "name", "says"),
    [
        (retries_after_text, "client-two-failures", "call B is retried after a chunk"),
        (retries_once_too_often, "client-two-failures", "makes more than 2 attempts"),
        (ignores_a_cancel, "client-cancel-retry", "one more attempt after its cancel"),
        (ignores_a_cancel, "client-cancel-completion", "one more chunk after its cancel"),
        (returns_half_an_answer, "client-timeout-last-chunk", "not its whole answer"),
        (delivers_later, "client-timeout-last-chunk", "chunk of call A after its outcome"),
    ],
)
def test_the_default_search_catches_a_mutant(monkeypatch, mutate, name, says):
    mutate(monkeypatch.setattr)
    case = QUICK[name].run()
    assert case.verdict == "fail"
    assert says in "\n".join(map(str, judge_case(case.to_json()).findings))


def test_a_mutant_of_the_blocking_client_is_caught(monkeypatch):
    ignores_a_cancel(monkeypatch.setattr)
    assert RACES[2].run(BLOCKING_CLIENT, schedules=50, seed=0).verdict == "fail"


def test_without_the_extra_the_run_says_what_it_left_out(latchwork, monkeypatch):
    monkeypatch.setattr("latchwork_scenarios.client._EXTRA", ["not_installed"])
    monkeypatch.setattr(run_command, "plan_catalogue", lambda *_: [])
    result = latchwork("run", "--out", "out")
    assert result.exit_code == 0, result.output
    assert "The group client was not run: it needs the chat extra" in result.stdout
    plan = json.loads(Path("out/plan.json").read_bytes())
    assert [subject["name"] for subject in plan["subjects"]] == ["unguarded", "guarded"]
    assert [omitted["group"] for omitted in plan["omitted"]] == ["client"]
