"""Files, sockets and processes. The last two are named and rule out a proof."""

import asyncio
import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .common import Box, together


def subprocess_sampled():
    subprocess.run([sys.executable, "-S", "-c", ""], check=True)


def subprocess_with_timeout_sampled():
    subprocess.run([sys.executable, "-S", "-c", ""], check=True, timeout=5)


def subprocess_polled_sampled():
    child = subprocess.Popen([sys.executable, "-S", "-c", ""])
    while child.poll() is None:
        time.sleep(0.1)


async def async_subprocess_sampled():
    child = await asyncio.create_subprocess_exec(sys.executable, "-S", "-c", "")
    assert await asyncio.wait_for(child.wait(), 5) == 0


async def async_loopback_sampled():
    async def serve(reader, writer):
        writer.write(await reader.readline())
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"x\n")
        assert await asyncio.wait_for(reader.readline(), 5) == b"x\n"
        writer.close()


def counter_in_a_file_bug():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "count")
        path.write_text("0")

        def add():
            path.write_text(str(int(path.read_text()) + 1))

        together(add, add)
        assert path.read_text() == "2"


def folder_checked_then_made_bug():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "cache")

        def ensure():
            if not os.path.exists(path):
                os.mkdir(path)

        together(ensure, ensure)


def counter_in_sqlite_bug():
    db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
    db.execute("create table t as select 0 as n")

    def add():
        (n,) = db.execute("select n from t").fetchone()
        db.execute("update t set n = ?", (n + 1,))

    with contextlib.closing(db):
        together(add, add)
        assert db.execute("select n from t").fetchone() == (2,)


def printing_ok():
    box = Box()

    def work():
        print(end="")
        box.add_locked()

    together(work, work)


def signal_to_itself_sampled():
    signal.signal(signal.SIGTERM, print)
    signal.raise_signal(signal.SIGTERM)
