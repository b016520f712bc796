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
    settings TEXT, survey TEXT, alerts TEXT, told TEXT, PRIMARY KEY (name, sha256))"""
INDEX = "CREATE INDEX IF NOT EXISTS landmarks ON pictures (source) WHERE told != 'null'"
LANDMARKS = """SELECT survey, told FROM pictures WHERE source = ? AND told != 'null'
    AND settings = ? ORDER BY rowid DESC LIMIT ?"""


class Entry(NamedTuple):
    """`source` is the camera's subfolder, the video or the page. `survey` is within the output."""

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
        rows = self._execute("SELECT * FROM pictures WHERE name = ?", [name])
        return [Entry(*row[: len(Entry._fields)]) for row in rows]

    def landmarks(self, source: str, settings: str, most: int) -> list[tuple[str, set[str]]]:
        """The latest first: each one's survey, and its defects that have raised an alert."""
        rows = self._execute(LANDMARKS, [source, settings, most])
        return [(survey, set(json.loads(told))) for survey, told in rows]

    def add(self, entry: Entry, alerts: Sequence[dict[str, Any]], told: list[str] | None) -> None:
        query = "INSERT OR REPLACE INTO pictures VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        self._execute(query, [*entry, json.dumps(alerts), json.dumps(told)])

    def alerts(self) -> list[dict[str, Any]]:
        rows = self._execute("SELECT alerts FROM pictures WHERE alerts != '[]' ORDER BY rowid")
        return [alert for (alerts,) in rows for alert in json.loads(alerts)]


@contextmanager
def ledger_in(folder: Path) -> Iterator[Ledger]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / FILE, 30, isolation_level=None)) as connection:
            yield Ledger(connection)
    except (OSError, sqlite3.Error) as error:
        raise cannot_write(folder / FILE, str(error)) from error
