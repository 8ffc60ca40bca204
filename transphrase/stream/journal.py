"""The results of earlier runs by input, so that a run does only what is new or changed."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from transphrase.errors import InputError
from transphrase.stream.sources import Item, Line
from transphrase.stream.work import Outcomes

_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, lines BLOB);
CREATE TEMP TABLE seen (key BLOB PRIMARY KEY) WITHOUT ROWID;
"""


class Journal:
    """Results are filed under the run's `settings` too, so other options or models start afresh."""

    def __init__(self, database: sqlite3.Connection, settings: str) -> None:
        self._database, self._settings = database, settings.encode(errors="backslashreplace")

    def answer(
        self, batch: list[Item], start: Callable[[list[Item]], Callable[[], list[Outcomes]]]
    ) -> Callable[[], list[Outcomes]]:
        """Start work on the items that are not on file. A failure is never filed."""
        keys = [self._key(item) for item in batch]
        self._database.executemany(
            "INSERT OR IGNORE INTO seen VALUES (?)", [(key,) for key in keys]
        )
        query = "SELECT lines FROM results WHERE key = ?"
        known = [self._database.execute(query, (key,)).fetchone() for key in keys]
        fresh = start([item for item, row in zip(batch, known, strict=True) if row is None])

        def finish() -> list[Outcomes]:
            new = iter(fresh())
            results = [next(new) if row is None else row[0].splitlines(True) for row in known]
            rows = [
                (key, b"".join(result))
                for key, row, result in zip(keys, known, results, strict=True)
                if row is None and not any(isinstance(part, InputError) for part in result)
            ]
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)
            return results

        return finish

    def _key(self, item: Item) -> bytes:
        if isinstance(item, Line):
            content = item.data
        elif isinstance(item, InputError):
            content = b""
        elif isinstance(item.content, bytes):
            content = item.source.encode() + b"\0" + item.content
        else:
            content = b""
            with suppress(OSError):  # The worker reports a file that has gone.
                status = os.stat(item.content)
                stamp = (item.source, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                content = repr(stamp).encode()
        return hashlib.sha256(self._settings + b"\0" + content).digest()[:16]


@contextmanager
def open_journal(path: Path, settings: str) -> Iterator[Journal]:
    """A run that ends well drops the results of inputs that are no longer there."""
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_SCHEMA)
            yield Journal(database, settings)
            with database:
                database.execute("DELETE FROM results WHERE key NOT IN seen")
    except sqlite3.OperationalError as error:
        raise OSError(None, str(error), str(path)) from None
    except sqlite3.DatabaseError:
        raise OSError(
            None, "the journal is damaged; delete it to start afresh", str(path)
        ) from None
