import subprocess
import sys

import pytest

PROGRAM = """
import functools
import threading

ran = []
stock = threading.Thread.run


@functools.wraps(stock)
def run(thread):
    stock(thread)
    ran.append(thread.name)


{first}
{second}


def program():
    thread = threading.Thread(name="worker")
    thread.start()
    thread.join()
    assert "worker" not in ran


result = latchwork.explore(program, check=False)
print(result.failure and result.failure.kind)
"""
PATCH, LOAD = "threading.Thread.run = run", "import latchwork; latchwork.explore(lambda: None)"


@pytest.mark.parametrize(("first", "second"), [(PATCH, LOAD), (LOAD, PATCH)])
def test_a_patch_of_thread_run_is_run_whenever_it_was_made(first, second):
    words = [sys.executable, "-c", PROGRAM.format(first=first, second=second)]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.stdout == "exception\n", done.stderr
