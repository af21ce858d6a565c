import asyncio
import os
import threading
from contextlib import ExitStack

import pytest

from latchwork_chat import AsyncLlmClient, LlmClient, LlmError


class Blocking(LlmClient):
    def failure(self, method="chat_stream", **options):
        with pytest.raises(LlmError) as caught:
            getattr(self, method)("hi", **options)
        return caught.value


class OnALoop(Blocking):
    """The async client behind the blocking one's methods, so that each test covers both."""

    def __init__(self, **settings):
        self._client = AsyncLlmClient(**settings)
        self.settings = self._client.settings
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    def chat(self, *arguments, **options):
        return self._run(self._client.chat(*arguments, **options))

    def chat_stream(self, *arguments, **options):
        return self._run(self._client.chat_stream(*arguments, **options))

    def complete(self, *arguments, **options):
        return self._run(self._client.complete(*arguments, **options))

    def close(self):
        self._run(self._client.aclose())

    def __exit__(self, *exception):
        self.close()
        self._run(self._loop.shutdown_asyncgens())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith("LATCHWORK_LLM_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture(params=[Blocking, OnALoop], ids=["blocking", "async"])
def connect(request, fault_server):
    """Makes clients of the fault server that retry without waiting."""
    defaults = {"base_url": fault_server.url, "model": "m", "retry": {"base_delay": 0}}
    with ExitStack() as clients:
        yield lambda **settings: clients.enter_context(request.param(**defaults | settings))
