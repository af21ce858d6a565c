"""Idle conversations wait on disk, since a log does not say when one is over."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import sqlite3


class Shelf:
    """A private temporary database, made on first use. Short traces never need it."""

    def __init__(self) -> None:
        self.taken = 0
        self._database: sqlite3.Connection | None = None

    def put(self, name: Any, value: Any) -> bool:
        """False if the value has to stay in memory."""
        import pickle
        import sqlite3

        try:
            stored = pickle.dumps(value)
        except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
            return False
        if not self._database:
            self._database = sqlite3.connect("")
            self._database.execute("create table shelf (hash integer, name blob, value blob)")
            self._database.execute("create index by_hash on shelf (hash)")
        row = hash(name), pickle.dumps(name), stored
        self._database.execute("insert into shelf values (?, ?, ?)", row)
        return True

    def take(self, name: Any) -> Any:
        if not self._database:
            return None
        import pickle

        query = "select rowid, name, value from shelf where hash = ?"
        for row, stored_name, value in self._database.execute(query, [hash(name)]).fetchall():
            if pickle.loads(stored_name) == name:
                self._database.execute("delete from shelf where rowid = ?", [row])
                self.taken += 1
                return pickle.loads(value)
        return None

    def close(self) -> None:
        if self._database:
            self._database.close()
