"""A cancelled command returns its connection to the pool with a reply still due.

Source: https://github.com/redis/redis-py/issues/2624 (and issue 2665)
Buggy: redis==4.5.1
Fixed: redis==4.5.5
Expected failure: AssertionError. The next request reads the cancelled request's reply.
The server is an in-memory echo; no socket is opened. The delays stand for I/O, and at
their nominal lengths the scenario passes.
"""

import asyncio
import collections

import redis.asyncio


class EchoServer:
    """Acts as the stream writer. Answers GET <key> with <key>, in order, after a delay."""

    def __init__(self, reader):
        self.reader = reader
        self.due = collections.deque()

    def writelines(self, chunks):
        self.due.append(b"".join(chunks).split(b"\r\n")[-2])
        asyncio.get_running_loop().call_later(0.01, self.reply)

    def reply(self):
        key = self.due.popleft()
        self.reader.feed_data(b"$%d\r\n%s\r\n" % (len(key), key))

    async def drain(self):
        pass

    def close(self):
        pass

    async def wait_closed(self):
        pass


class MemoryConnection(redis.asyncio.Connection):
    async def _connect(self):
        await asyncio.sleep(0.01)
        self._reader = asyncio.StreamReader()
        self._writer = EchoServer(self._reader)


async def scenario():
    pool = redis.asyncio.ConnectionPool(connection_class=MemoryConnection, host="memory.invalid")
    client = redis.asyncio.Redis(connection_pool=pool)

    async def get_with_deadline():
        try:
            async with asyncio.timeout(0.04):
                return await client.get("ann")
        except TimeoutError:
            return None

    async def get_after_login():
        await asyncio.sleep(0.045)
        return await client.get("bob")

    first, second = await asyncio.gather(get_with_deadline(), get_after_login())
    await pool.disconnect()
    assert first in (b"ann", None) and second == b"bob", (first, second)
