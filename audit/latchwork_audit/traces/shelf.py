"""Idle conversations wait on disk, since a log does not say when one is over."""

import pickle
import sqlite3
from typing import Any


class Shelf:
    """A private temporary database, which goes when it is closed."""

    def __init__(self) -> None:
        self.taken = 0
        self._rows = sqlite3.connect("").cursor()
        self._rows.execute("create table shelf (hash integer primary key, value blob)")
        self._used = False

    def put(self, name: Any, value: Any) -> bool:
        """False if the value has to stay in memory."""
        try:
            row = hash(name), pickle.dumps((name, value))
            self._rows.execute("insert into shelf values (?, ?)", row)
        except (pickle.PickleError, TypeError, AttributeError, RecursionError):
            return False
        except sqlite3.IntegrityError:  # another name has this hash
            return False
        except sqlite3.Error as error:
            raise OSError(f"cannot write to the temporary folder: {error}") from None
        self._used = True
        return True

    def take(self, name: Any) -> Any:
        if not self._used:
            return None
        key = [hash(name)]
        row = self._rows.execute("select value from shelf where hash = ?", key).fetchone()
        stored_name, value = pickle.loads(row[0]) if row else (None, None)
        if not row or stored_name != name:
            return None
        self._rows.execute("delete from shelf where hash = ?", key)
        self.taken += 1
        return value

    def close(self) -> None:
        self._rows.connection.close()
