"""PoolManager closes an evicted pool that another thread is about to use.

Source: https://github.com/urllib3/urllib3/issues/1252
Buggy: urllib3==1.26.15
Fixed: urllib3==1.26.16
Expected failure: AssertionError wrapping ClosedPoolError.
Sockets are replaced by an in-memory object; nothing is resolved or contacted.
"""

import io
import threading

import urllib3
from urllib3.connection import HTTPConnection


class MemorySocket:
    def sendall(self, data):
        pass

    def settimeout(self, seconds):
        pass

    def makefile(self, *args, **kwargs):
        return io.BytesIO(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")

    def close(self):
        pass


class MemoryConnection(HTTPConnection):
    def _new_conn(self):
        return MemorySocket()


class MemoryPool(urllib3.HTTPConnectionPool):
    ConnectionCls = MemoryConnection


def scenario():
    manager = urllib3.PoolManager(num_pools=1, retries=False)
    manager.pool_classes_by_scheme = {"http": MemoryPool}
    outcomes = []

    def fetch(url):
        try:
            outcomes.append(manager.request("GET", url).status)
        except Exception as exc:
            outcomes.append(exc)

    urls = ["http://one.invalid/", "http://two.invalid/"]
    threads = [threading.Thread(target=fetch, args=(url,)) for url in urls]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outcomes == [204, 204], outcomes
