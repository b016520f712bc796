"""What a run has done so far, on disk, so that a killed run goes on where it stopped."""

import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lithoscope.errors import LithoscopeError
from lithoscope.storage import cannot_write

# A record's length and its checksum.
HEADER = struct.Struct("<QI")
WORTH_KEEPING_SECONDS = 60


class Interrupted(LithoscopeError):
    """A run stopped for a cause that lies in neither its image nor its model."""


class Journal:
    """Records that are only ever added. One that a kill left unfinished ends the file.

    `key` stands for all that decides the result. The records of another key are ignored.
    """

    def __init__(self, path: Path, key: str) -> None:
        self.resumed = False
        self._path = path
        self._title = f"Lithoscope journal {key}\n".encode()
        self._chain = zlib.crc32(self._title)
        self._end = 0
        self._file: BinaryIO | None = None

    def earlier(self) -> Iterator[bytes]:
        """To be read to its end before anything is added."""
        with suppress(OSError), self._path.open("rb") as file:
            size = self._path.stat().st_size
            if file.read(len(self._title)) != self._title:
                return
            while len(header := file.read(HEADER.size)) == HEADER.size:
                length, checksum = HEADER.unpack(header)
                record = file.read(min(length, size))
                if zlib.crc32(record, self._chain) != checksum:
                    return
                self._end, self._chain = file.tell(), checksum
                self.resumed = True
                yield record

    def add(self, record: bytes) -> None:
        try:
            file = self._file = self._file or self._opened()
            self._chain = zlib.crc32(record, self._chain)
            file.write(HEADER.pack(len(record), self._chain) + record)
            file.flush()
        except OSError as error:
            raise cannot_write(self._path, error.strerror or str(error)) from error

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()

    def _opened(self) -> BinaryIO:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not self._end:
            self._path.unlink(missing_ok=True)
        file = self._path.open("r+b" if self._end else "xb")
        file.truncate(self._end)
        file.seek(self._end)
        file.write(b"" if self._end else self._title)
        return file


@contextmanager
def journal_at(path: Path, key: str) -> Iterator[Journal]:
    """Removed when the work is done, or is refused before there is much of it to lose."""
    journal, stays, started = Journal(path, key), True, time.monotonic()
    try:
        yield journal
        stays = False
    except LithoscopeError as error:
        long = journal.resumed or time.monotonic() - started > WORTH_KEEPING_SECONDS
        stays = long or isinstance(error, Interrupted)
        raise
    finally:
        journal.close()
        if not stays:
            with suppress(OSError):
                path.unlink(missing_ok=True)
