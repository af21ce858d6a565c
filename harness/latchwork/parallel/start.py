"""Chooses the pool."""

import os
from contextlib import closing
from typing import Any

from latchwork.errors import WorkerError
from latchwork.parallel.pool import Pool
from latchwork.parallel.serving import Service

MAX_WORKERS = 256


def check_choice(workers: int, cluster: str | None) -> None:
    if type(workers) is not int or not 1 <= workers <= MAX_WORKERS:
        raise WorkerError(f"workers must be an integer from 1 to {MAX_WORKERS}, not {workers!r}")
    if cluster is not None and not (isinstance(cluster, str) and cluster.strip()):
        raise WorkerError(f"cluster must be the address of a Dask scheduler, not {cluster!r}")
    if cluster is not None and workers > 1:
        raise WorkerError("give workers or cluster, not both: all of a cluster's workers are used")
    if workers > 1 and not hasattr(os, "fork"):
        raise WorkerError("this system cannot fork workers: use a Dask cluster, even a local one")


def start_pool(service: Service, workers: int, cluster: str | None) -> closing[Pool[Any, Any]]:
    """Workers that answer each task with `service(task)`."""
    if cluster is None:
        from latchwork.parallel.local import LocalPool

        return closing(LocalPool(service, workers))
    try:
        from latchwork.parallel.cluster import ClusterPool
    except ModuleNotFoundError as error:
        raise WorkerError("a cluster needs Dask: pip install 'latchwork[dask]'") from error
    return closing(ClusterPool(service, cluster.strip()))
