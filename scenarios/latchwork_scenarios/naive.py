"""The control: a session with no idea of ownership."""

import threading

from latchwork_chat import Result


class NaiveSession:
    """Lets any callback write. Each call is atomic, which shows that a lock alone is no cure."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._preview = ""
        self._loading = False
        self._history: list[tuple[str, str]] = []

    def begin(self, request_id: str, question: str) -> str:
        with self._lock:
            self._preview, self._loading = "", True
        return question

    def preview(self, ticket: str, text: str) -> Result:
        with self._lock:
            self._preview = text
        return Result.ACCEPTED

    def complete(self, ticket: str, answer: str) -> Result:
        with self._lock:
            self._history.append((ticket, answer))
            self._stop()
        return Result.COMMITTED

    def fail(self, ticket: str) -> Result:
        with self._lock:
            self._stop()
        return Result.FAILED

    def cancel(self) -> Result:
        with self._lock:
            self._stop()
        return Result.INVALIDATED

    def clear(self) -> Result:
        with self._lock:
            self._history = []
            self._stop()
        return Result.INVALIDATED

    def snapshot(self) -> dict[str, object]:
        with self._lock:
            history = [list(pair) for pair in self._history]
            return {"preview": self._preview, "loading": self._loading, "history": history}

    def _stop(self) -> None:
        self._preview, self._loading = "", False
