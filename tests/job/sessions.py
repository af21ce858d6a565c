"""Sessions under test: a sound one that shares no code with the built-in ones, and mutants."""

import asyncio
import itertools
import queue
import threading
import time

from latchwork_chat import Result, Ticket, TicketedSession


class Different:
    """Sound, with its own habits: numbers as tickets, a short history, text left on screen."""

    def __init__(self):
        self.lock = threading.RLock()
        self.serial, self.open, self.text, self.log = 0, {}, "Ask me anything", ()

    def begin(self, request_id, question):
        with self.lock:
            self.open = {self.serial: question}
            self.serial += 1
            return self.serial - 1

    def preview(self, ticket, text):
        with self.lock:
            if ticket in self.open:
                self.text = text
        return object()

    def complete(self, ticket, answer):
        with self.lock:
            if ticket in self.open:
                self.log = (*self.log[-2:], (self.open.pop(ticket), answer))

    def fail(self, ticket):
        with self.lock:
            if self.open.pop(ticket, None) is not None:
                self.text = "Sorry, that failed"

    def cancel(self):
        with self.lock:
            self.open.clear()

    def clear(self):
        with self.lock:
            self.cancel()
            self.log = ()

    def snapshot(self):
        with self.lock:
            return {"preview": self.text, "loading": bool(self.open), "history": self.log, "x": 1}


class PreviewUnguarded(TicketedSession):
    def preview(self, ticket, text):
        with self._lock:
            self._preview = text


class CompleteUnguarded(TicketedSession):
    def complete(self, ticket, answer):
        with self._lock:
            self._append(ticket, answer)
            self._spend()


class FailUnguarded(TicketedSession):
    def fail(self, ticket):
        with self._lock:
            self._spend()


class CancelDoesNotRevoke(TicketedSession):
    def cancel(self):
        with self._lock:
            self._preview = ""


class ClearDoesNotRevoke(TicketedSession):
    def clear(self):
        with self._lock:
            self._preview, self._history = "", []


class ClearKeepsHistory(TicketedSession):
    clear = TicketedSession.cancel


class BeginDoesNotRevoke(TicketedSession):
    def _admit(self, ticket):
        self._live.append(ticket)

    def _holds(self, ticket):
        return ticket in self._live


class EpochAlone(TicketedSession):
    """Its tickets are never spent."""

    def _holds(self, ticket):
        return ticket.owner is self and ticket.epoch == self._epoch


class IdAlone(TicketedSession):
    def _holds(self, ticket):
        return any(live.request_id == ticket.request_id for live in self._live)


class SharedCancelFlag(TicketedSession):
    """The next `begin` lowers the flag that was holding the cancelled request back."""

    def _holds(self, ticket):
        return bool(self._live)


class SaysStaleYetWrites(TicketedSession):
    def preview(self, ticket, text):
        result = super().preview(ticket, text)
        with self._lock:
            self._preview = text
        return result


class RefusesEverything(TicketedSession):
    def begin(self, request_id, question):
        return None


class AnyOwner(TicketedSession):
    def _holds(self, ticket):
        return bool(self._live) and ticket.epoch == self._epoch


class NoIdWindow(TicketedSession):
    def __init__(self):
        super().__init__(id_window=0)


class EndlessIdWindow(TicketedSession):
    def __init__(self):
        super().__init__(id_window=9)


class LongHistory(TicketedSession):
    def __init__(self):
        super().__init__(history_limit=9)


class TakesEmptyId(TicketedSession):
    def begin(self, request_id, question):
        return super().begin(request_id or "?", question)


class SplitPreview(TicketedSession):
    def preview(self, ticket, text):
        if self.is_live(ticket):
            with self._lock:
                self._preview = text


class SplitComplete(TicketedSession):
    def complete(self, ticket, answer):
        if self.is_live(ticket):
            with self._lock:
                self._append(ticket, answer)
                self._spend()


class SplitFail(TicketedSession):
    def fail(self, ticket):
        if self.is_live(ticket):
            with self._lock:
                self._spend()


class UnlockedPreview(TicketedSession):
    def preview(self, ticket, text):
        if self._holds(ticket):
            self._preview = text


class Raises(TicketedSession):
    def fail(self, ticket: Ticket) -> Result:
        raise KeyError(object())


class KeepsTheLock(TicketedSession):
    def complete(self, ticket, answer):
        self._lock.acquire()


class WaitsInComplete(TicketedSession):
    def complete(self, ticket, answer):
        threading.Event().wait()


class SpinsInPreview(TicketedSession):
    def preview(self, ticket, text):
        while self._live:
            pass


class WaitsInCancel(TicketedSession):
    def cancel(self):
        threading.Event().wait()


class SleepsInComplete(TicketedSession):
    def complete(self, ticket, answer):
        time.sleep(3600)
        return super().complete(ticket, answer)


class CountsForEver(TicketedSession):
    def fail(self, ticket):
        for _ in itertools.count():
            self._epoch += 1


class BadSnapshot(TicketedSession):
    def snapshot(self):
        return {**super().snapshot(), "preview": None}


class BadConstructor(TicketedSession):
    def __init__(self):
        raise RuntimeError("no database")


class CrashesInTheBackground(TicketedSession):
    def complete(self, ticket, answer):
        threading.Thread(target=lambda: 1 / 0).start()
        return super().complete(ticket, answer)


class Actor:
    """Sound: a thread of its own makes every call."""

    def __init__(self):
        self.inner, self.inbox = Different(), queue.SimpleQueue()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            method, args, reply = self.inbox.get()
            reply.put(getattr(self.inner, method)(*args))

    def __getattr__(self, method):
        def call(*args):
            reply = queue.SimpleQueue()
            self.inbox.put((method, args, reply))
            return reply.get()

        return call


class AsyncSound:
    """Saves before it commits, and holds its lock meanwhile."""

    def __init__(self):
        self.inner, self.lock = TicketedSession(), asyncio.Lock()

    async def begin(self, request_id, question):
        async with self.lock:
            return self.inner.begin(request_id, question)

    async def preview(self, ticket, text):
        async with self.lock:
            self.inner.preview(ticket, text)

    async def complete(self, ticket, answer):
        async with self.lock:
            await self.save_and_commit(ticket, answer)

    async def save_and_commit(self, ticket, answer):
        if self.inner.is_live(ticket):
            await asyncio.sleep(0)
            self.inner._append(ticket, answer)
            self.inner._spend()

    async def fail(self, ticket):
        async with self.lock:
            self.inner.fail(ticket)

    async def cancel(self):
        async with self.lock:
            self.inner.cancel()

    async def clear(self):
        async with self.lock:
            self.inner.clear()

    def snapshot(self):
        return self.inner.snapshot()


class AsyncChecksThenAwaits(AsyncSound):
    complete = AsyncSound.save_and_commit


class CopyOnWrite:
    """Sound: readers take no lock, since the state is replaced whole."""

    def __init__(self):
        self.lock, self.state = threading.Lock(), (None, "", ())

    def begin(self, request_id, question):
        ticket = [question]
        with self.lock:
            self.state = ticket, "", self.state[2]
        return ticket

    def write(self, ticket, live, text, *pairs):
        if self.state[0] is ticket:  # Stale is for good, so this needs no lock.
            with self.lock:
                if self.state[0] is ticket:
                    self.state = live, text, self.state[2] + pairs

    def preview(self, ticket, text):
        self.write(ticket, ticket, text)

    def complete(self, ticket, answer):
        self.write(ticket, None, "", (ticket[0], answer))

    def fail(self, ticket):
        self.write(ticket, None, "")

    def cancel(self):
        with self.lock:
            self.state = None, "", self.state[2]

    def clear(self):
        with self.lock:
            self.state = None, "", ()

    def snapshot(self):
        live, text, history = self.state
        return {"preview": text, "loading": live is not None, "history": history}
