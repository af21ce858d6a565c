"""Undoes what an execution adds to a `functools.lru_cache`, whose state lives in C."""

import functools
import gc
from typing import Any

from latchwork.memory.access import journals
from latchwork.scheduler.step import WORLD
from latchwork.scheduler.strand import Strand

Cache: Any = type(functools.lru_cache(len))


def note_use(me: Strand, cache: Any) -> int:
    name = me.heap.name(cache)
    for journal in journals(me, name):
        journal.save(
            (id(cache), Cache),
            lambda: tuple(_entries(cache)),
            functools.partial(_keep_only, me, cache),
        )
    return name


def _entries(cache: Any) -> dict[Any, Any]:
    # Cached results come first among the referents, and the cache's own attributes last.
    tables = [r for r in gc.get_referents(cache) if type(r) is dict and r is not vars(cache)]
    return tables[-1]


def _keep_only(me: Strand, cache: Any, keys: tuple[Any, ...]) -> None:
    if not keys:
        cache.cache_clear()
    entries, kept = _entries(cache), set(map(id, keys))
    for key in [key for key in entries if id(key) not in kept]:
        entries.pop(key, None)
    if len(entries) < len(keys):
        me.heap.unsaved[id(cache)] = WORLD, f"the cache of {cache.__qualname__}"
