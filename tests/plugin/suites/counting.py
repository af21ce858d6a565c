import asyncio
import threading


class Counter:
    def __init__(self):
        self.count = 0
        self.lock = threading.Lock()

    def add(self):
        self.count += 1

    def add_safely(self):
        with self.lock:
            self.count += 1

    async def add_after(self, delay):
        await asyncio.sleep(delay)
        count = self.count
        await asyncio.sleep(0.001)
        self.count = count + 1


def twice(function):
    threads = [threading.Thread(target=function) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
