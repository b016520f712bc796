"""A feed's record of the pictures that are done and their alerts, so that a restart goes on."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lithoscope.storage import cannot_write

FILE = ".feed.sqlite"
TABLE = """CREATE TABLE IF NOT EXISTS pictures (name TEXT, source TEXT, stamp TEXT, sha256 TEXT,
    settings TEXT, survey TEXT, alerts TEXT, PRIMARY KEY (name, sha256))"""
INDEX = "CREATE INDEX IF NOT EXISTS alerted ON pictures (source) WHERE alerts != '[]'"


class Entry(NamedTuple):
    """`source` is the camera's subfolder, the video or the PDF. `survey` is within the output."""

    name: str
    source: str
    stamp: str
    sha256: str
    settings: str
    survey: str


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self._execute(TABLE)
        self._execute(INDEX)

    def versions(self, name: str) -> list[Entry]:
        """Some cameras write every picture under one name."""
        return self._entries("name = ?", name)

    def last_alerted(self, source: str, settings: str) -> Entry | None:
        where = "source = ? AND alerts != '[]' AND settings = ? ORDER BY rowid DESC LIMIT 1"
        return next(iter(self._entries(where, source, settings)), None)

    def add(self, entry: Entry, alerts: Sequence[dict[str, Any]]) -> None:
        query = "INSERT OR REPLACE INTO pictures VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._execute(query, [*entry, json.dumps(alerts)])

    def alerts(self) -> list[dict[str, Any]]:
        rows = self._execute("SELECT alerts FROM pictures WHERE alerts != '[]' ORDER BY rowid")
        return [alert for (alerts,) in rows for alert in json.loads(alerts)]

    def _entries(self, where: str, *values: str) -> list[Entry]:
        rows = self._execute("SELECT * FROM pictures WHERE " + where, values)  # nosec B608
        return [Entry(*row[:-1]) for row in rows]


@contextmanager
def ledger_in(folder: Path) -> Iterator[Ledger]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / FILE, 30, isolation_level=None)) as connection:
            yield Ledger(connection)
    except (OSError, sqlite3.Error) as error:
        raise cannot_write(folder / FILE, str(error)) from error
