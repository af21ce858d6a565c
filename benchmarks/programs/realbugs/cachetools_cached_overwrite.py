"""@cached(lock=...) lets the slower of two callers overwrite the cached object.

Source: https://github.com/tkem/cachetools/pull/188
Buggy: cachetools==4.1.1
Fixed: cachetools==4.2.0
Expected failure: AssertionError. Two callers of the same key get different objects.
Every access is under the lock, so this is an atomicity fault with no data race.
The author offered it as a change of policy; the 4.2.0 changelog lists it under races.
"""

import threading

import cachetools


def scenario():
    @cachetools.cached(cachetools.LRUCache(maxsize=4), lock=threading.Lock())
    def session_for(user):
        return object()

    sessions = []

    def request():
        sessions.append(session_for("ann"))

    threads = [threading.Thread(target=request) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sessions[0] is sessions[1], "one key produced two live objects"
