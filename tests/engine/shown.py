"""Programs whose reports are kept in reports/. Their line numbers are part of those files."""

import asyncio
import threading
import time


def together(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


class Chat:
    def __init__(self):
        self.active, self.text = "A", ""

    def is_current(self):
        return self.active == "A"

    def deliver(self):
        if self.is_current():
            self.text = "answer-A"

    def cancel(self):
        self.active, self.text = None, ""


def stale_write():
    chat = Chat()
    together(chat.deliver, chat.cancel)
    assert not chat.text, chat.text


def deadlock():
    left, right = threading.Lock(), threading.Lock()

    def forwards():
        with left:
            with right:
                pass

    def backwards():
        with right:
            with left:
                pass

    together(forwards, backwards)


def sleep_as_join():
    chat = Chat()
    threading.Thread(target=chat.deliver).start()
    time.sleep(0.05)
    assert chat.text


async def write_after_await():
    chat = Chat()

    async def stream():
        if chat.is_current():
            await asyncio.sleep(0.01)
            chat.text = "answer-A"

    async def user():
        await asyncio.sleep(0.03)
        chat.cancel()

    await asyncio.gather(user(), stream())
    assert not chat.text, chat.text


async def missed_pulse():
    ready = asyncio.Event()

    async def listen():
        await asyncio.sleep(0.01)
        await ready.wait()

    listener = asyncio.create_task(listen(), name="listener")
    await asyncio.sleep(0.05)
    ready.set()
    ready.clear()
    await listener


def sound():
    chat = Chat()
    together(chat.cancel, chat.cancel)
    assert chat.active is None


def endless():
    chat = Chat()
    together(*[chat.deliver, chat.cancel] * 8)
