"""What a search has learnt about which code touches shared state.

Everything starts out assumed private. Each assumption is checked after every execution, and an
execution or a whole search that relied on a wrong one is run again.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from latchwork.memory.flags import Flag
from latchwork.scheduler.step import Site


class Field(Flag):
    """An attribute or variable name. While it is unset, nobody writes it, so reads are ignored."""

    def __init__(self) -> None:
        self.on_class = False  # written on some class, where any instance may inherit it
        self.plain_types: set[type] = set()  # on these, reading it needs no further look
        self.quiet_types: set[type] = set()  # those of them on which it needs no record either
        self.plain_classes: set[type] = set()  # as `plain_types`, for reads on the class itself

    def forget_types(self) -> None:
        for types in (self.plain_types, self.quiet_types, self.plain_classes):
            types.clear()


class Sharing:
    def __init__(self) -> None:
        self.sites: dict[int, Site] = {}
        self.fields: dict[str, Field] = {}
        self.watching_all = False
        self._marked_sites: set[Site] = set()
        self._marked_fields: set[Field] = set()

    def site(self, key: int) -> Site:
        return self.sites.get(key) or self.sites.setdefault(key, Site(key))

    def named_site(self, name: str) -> Site:
        """A site for an access that a model makes."""
        return self.site(zlib.crc32(name.encode()))

    def field(self, name: str) -> Field:
        if name not in self.fields:
            self.fields[name] = Field()
            if self.watching_all:
                self.watch(self.fields[name])
        return self.fields[name]

    def heat(self, site: Site) -> None:
        site.hot = True
        self._marked_sites.add(site)

    def hot_keys(self) -> frozenset[int]:
        return frozenset(site.key for site in self._marked_sites if site.hot)

    @contextmanager
    def cooled_but_for(self, keys: frozenset[int]) -> Iterator[None]:
        cooled = [site for site in self._marked_sites if site.hot and site.key not in keys]
        for site in cooled:
            site.hot = False
        try:
            yield
        finally:
            for site in cooled:
                site.hot = True

    def coarsen(self, site: Site) -> None:
        site.coarse = True
        self._marked_sites.add(site)

    def watch(self, field: Field) -> None:
        if not field:
            field.set()
            field.forget_types()
        self._marked_fields.add(field)

    def watch_all(self) -> None:
        self.watching_all = True
        for field in self.fields.values():
            self.watch(field)

    def mark_plain(self, field: Field, cls: type, *types: set[type]) -> None:
        """Add a class to some of the field's sets."""
        if len(types[0]) > 100:  # classes made by each execution must not pile up
            field.forget_types()
        for known in types:
            known.add(cls)
        self._marked_fields.add(field)

    def forget_types(self) -> None:
        for field in self._marked_fields:
            field.forget_types()

    def forget(self) -> None:
        """A search must not depend on those before it."""
        for site in self._marked_sites:
            site.hot = site.coarse = False
        for field in self._marked_fields:
            field.clear()
            field.forget_types()
            field.on_class = False
        self._marked_sites.clear()
        self._marked_fields.clear()
        self.watching_all = False


SHARING = Sharing()
