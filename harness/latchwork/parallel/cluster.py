"""Workers on a Dask cluster."""

import os
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import distributed
from distributed.comm.addressing import resolve_address

from latchwork.errors import WorkerError
from latchwork.parallel import remote, shipping
from latchwork.parallel.pool import Answer, Pool, Task
from latchwork.parallel.serving import Service

PATIENCE = 10  # seconds to wait for the scheduler, and then for its first worker


class ClusterPool(Pool[Task, Answer]):
    def __init__(self, service: Service, address: str) -> None:
        super().__init__()
        self._job = _describe(service)
        self._futures: dict[Any, int] = {}
        with ExitStack() as cleanup:
            self._client = cleanup.enter_context(closing(_connect(address)))
            cleanup.callback(self._stop_work)
            self._vet_workers(address)
            self._cleanup = cleanup.pop_all()

    def _vet_workers(self, address: str) -> None:
        """Refuse a wrong worker now, even if the search would never have come to it."""
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise WorkerError(f"the cluster at {address} has no worker") from None
        threads = self._client.nthreads()
        self.size = sum(threads.values())
        # If its worker dies, a task that could go nowhere else would wait for ever.
        places = [{"workers": [name], "allow_other_workers": True} for name in threads]
        for future in [self._submit(b"", **place) for place in places]:
            if (reply := _reply(future)) is not None:
                self._open(reply)

    def _submit(self, task: bytes, **place: object) -> Any:
        with _explained():
            return self._client.submit(remote.relay, self._job, task, pure=False, **place)

    def _send(self, number: int, task: bytes) -> None:
        self._futures[self._submit(task)] = number

    def _wait(self, seconds: float) -> tuple[int, bytes | None] | None:
        # Not callbacks: their thread would stay, and later searches would have to allow for it.
        wait: Any = distributed.wait
        with suppress(TimeoutError, CancelledError), self._client.as_current():
            wait(list(self._futures), seconds, return_when="FIRST_COMPLETED")
        future = next((future for future in self._futures if future.done()), None)
        return None if future is None else (self._futures.pop(future), _reply(future))

    def close(self) -> None:
        self._cleanup.close()

    def _stop_work(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self._client.cancel(list(self._futures))
            self._client.run(remote.end, self._job.id, on_error="ignore", callback_timeout=PATIENCE)


def _describe(service: Service) -> remote.Job:
    try:
        pickled = shipping.dumps(service)
    except Exception as error:
        raise WorkerError(
            f"the code cannot be sent to a cluster ({error}): "
            "define it at the top level of a module that the workers can import"
        ) from error
    seed = os.environ.get("PYTHONHASHSEED", "")
    return remote.Job(
        id=uuid.uuid4().hex,
        python=remote.PYTHON,
        service=pickled,
        folder=os.getcwd(),
        path=[os.path.abspath(entry) for entry in sys.path],
        hash_seed=seed if seed.isdigit() else "0",
    )


def _connect(address: str) -> Any:
    client: Any = distributed.Client
    try:
        resolve_address(address)  # a client with a malformed one would hang as it closes
        return client(address, timeout=PATIENCE, set_as_default=False)
    except Exception as error:
        raise WorkerError(f"cannot reach a Dask scheduler at {address}: {error}") from error


def _reply(future: Any) -> bytes | None:
    with _explained(), suppress(distributed.KilledWorker):
        reply: bytes | None = future.result()
        return reply
    return None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except WorkerError:
        raise
    except Exception as error:
        raise WorkerError(f"the cluster failed: {type(error).__name__}: {error}") from error
