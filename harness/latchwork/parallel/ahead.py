"""Independent jobs, done by workers ahead of a caller that takes their results in order."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Generic, TypeVar

from latchwork.parallel.pool import Pool
from latchwork.parallel.start import check_choice, start_pool

T = TypeVar("T")


@contextmanager
def ahead(
    jobs: Sequence[Callable[[], T]], groups: Sequence[Hashable], workers: int, cluster: str | None
) -> Iterator[Sequence[Callable[[], T]]]:
    """Gives a stand-in for each job. No job may return None.

    A job that raises is done again by its stand-in, so the caller gets the very exception. The rest
    of its group is then left to their stand-ins too, since the caller may no longer want them.
    """
    check_choice(workers, cluster)
    if workers == 1 and cluster is None:
        yield jobs
        return
    with start_pool(partial(_attempt, jobs), workers, cluster) as pool:
        results = _Results(pool, jobs, groups)
        yield [partial(results.take, index) for index in range(len(jobs))]


def _attempt(jobs: Sequence[Callable[[], T]], index: int) -> T | None:
    try:
        return jobs[index]()
    except BaseException:
        return None


class _Results(Generic[T]):
    def __init__(
        self, pool: Pool[int, T | None], jobs: Sequence[Callable[[], T]], groups: Sequence[Hashable]
    ) -> None:
        self._pool = pool
        self._jobs = jobs
        self._groups = groups
        self._waiting = deque(range(len(jobs)))
        self._out: set[int] = set()
        self._done: dict[int, T | None] = {}

    def take(self, index: int) -> T:
        while index in self._out or index in self._waiting:
            while self._waiting and len(self._out) < self._pool.size:
                self._out.add(job := self._waiting.popleft())
                self._pool.submit(job, job)
            if (answer := self._pool.receive(math.inf)) is not None:
                self._note(*answer)
        result = self._done.pop(index, None)
        return self._jobs[index]() if result is None else result

    def _note(self, index: int, result: T | None) -> None:
        self._out.remove(index)
        self._done[index] = result
        if result is None:
            group = self._groups[index]
            self._waiting = deque(job for job in self._waiting if self._groups[job] != group)
