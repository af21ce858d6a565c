"""What several of the programs need."""

import threading


def together(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


class Box:
    def __init__(self, value=0):
        self.value = value
        self.lock = threading.Lock()

    def add(self):
        self.value += 1

    def add_locked(self):
        with self.lock:
            self.value += 1


def sees_half(write, read, whole):
    """Fails if `read` can run in the middle of `write`."""
    seen = []
    together(write, lambda: seen.append(read()))
    assert seen[0] in whole


def reader_goes_second(write, read):
    """Fails only if the search tries `read` before `write`, so only if it knows they conflict."""
    seen = []
    together(write, lambda: seen.append(read()))
    assert seen[0] == read()


def same_for_both(get):
    seen = []
    together(lambda: seen.append(get()), lambda: seen.append(get()))
    assert seen[0] is seen[1]


def started(job, **options):
    thread = threading.Thread(target=job, **options)
    thread.start()
    return thread
