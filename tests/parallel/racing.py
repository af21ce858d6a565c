"""Programs that leave notes in the working directory, where any process can."""

import os
import signal
import threading
from pathlib import Path

from latchwork import unobserved
from latchwork_chat import TicketedSession

LOCK, OTHER = threading.Lock(), threading.Lock()


def together(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@unobserved
def note(text):
    with open("notes", "a") as notes:
        notes.write(f"{os.getpid()} {text}\n")


def noted():
    """The processes that left notes, and what they noted."""
    lines = Path("notes").read_text().splitlines() if Path("notes").exists() else []
    return {int(line.split()[0]) for line in lines}, {line.split()[1] for line in lines}


@unobserved
def in_a_worker():
    return Path("caller").read_text() != str(os.getpid())


@unobserved
def kill(once, parent=False):
    if in_a_worker() and not (once and Path("killed").exists()):
        Path("killed").touch()
        os.kill(os.getppid() if parent else os.getpid(), signal.SIGKILL)


def order_of(names):
    order = []

    def arrive(name):
        with LOCK:
            order.append(name)

    together(*(lambda name=name: arrive(name) for name in names))
    return "".join(order)


def every_order():
    note(order_of("abcd"))


def endless():
    note(len(order_of("abcdefghijklm")))


def one_order_fails():
    assert order_of("abcd") != "cadb"


def deadlocks():
    def take(first, second):
        with first, second:
            pass

    together(lambda: take(LOCK, OTHER), lambda: take(OTHER, LOCK))


def fails_only_in_a_worker():
    order_of("abc")
    assert not in_a_worker()


def kills_a_worker(once=True, parent=False):
    order = order_of("abcd")
    if order == "cadb":
        kill(once, parent)
    note(order)


def kills_every_worker():
    kills_a_worker(once=False)


def kills_a_dask_worker():
    kills_a_worker(parent=True)


TOTAL = 0


def add_to_total():
    global TOTAL
    TOTAL += 1


def nested():
    """Its race shows only if its parts share their variables, as they do where they are made."""
    count = 0

    def add():
        nonlocal count
        count += 1

    def program(rounds=1):
        if rounds:
            return program(rounds - 1)
        add_to_total()
        together(add, add)
        assert (count, TOTAL) != (1, 1)

    return program


class KillsAWorker(TicketedSession):
    def clear(self):
        kill(once=True)
        return super().clear()
