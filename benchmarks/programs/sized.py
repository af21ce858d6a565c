"""A small and a large test, which the library, the command and pytest can all be given."""

import threading


def count_under_a_lock(threads, rounds):
    lock, totals = threading.Lock(), {"count": 0}

    def add():
        for _ in range(rounds):
            with lock:
                totals["count"] += 1

    running = [threading.Thread(target=add) for _ in range(threads)]
    for thread in running:
        thread.start()
    for thread in running:
        thread.join()
    assert totals["count"] == threads * rounds


def test_small():
    count_under_a_lock(threads=2, rounds=2)


def test_large():
    count_under_a_lock(threads=4, rounds=2)
