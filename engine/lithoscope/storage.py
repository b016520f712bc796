"""Files that appear whole or not at all."""

import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lithoscope.errors import LithoscopeError

STAGING_PREFIX = ".lithoscope-"


@contextmanager
def staging_folder(beside: Path) -> Iterator[Path]:
    """A scratch folder on the same disk as `beside`, so that moving out of it is one step."""
    try:
        beside.parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=beside.parent))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        raise cannot_write(beside, error.strerror or str(error)) from error


@contextmanager
def staged_file(target: Path) -> Iterator[Path]:
    """A path to write to, which replaces `target` only if the block succeeds."""
    if target.is_dir():
        raise LithoscopeError(f"{target} is a folder. Name a file to write.")
    with staging_folder(target) as folder:
        draft = folder / target.name
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)


@contextmanager
def staged_folder(target: Path, marker: str) -> Iterator[Path]:
    """A folder to fill, whose entries replace their namesakes in `target` if the block succeeds.

    `marker` names a file that this kind of output always holds. A folder without it belongs to
    the user, and nothing in it is replaced.
    """
    if target.is_file():
        raise LithoscopeError(f"{target} is a file. Name a folder to write to.")
    with staging_folder(target) as folder:
        draft, earlier = folder / "new", folder / "old"
        draft.mkdir()
        earlier.mkdir()
        yield draft
        if not target.exists():
            draft.rename(target)
            return
        entries = sorted(draft.iterdir())
        taken = [entry.name for entry in entries if (target / entry.name).exists()]
        if taken and not (target / marker).exists():
            raise LithoscopeError(
                f"{target} already holds {taken[0]}, which this tool did not write. "
                "Name a new or empty folder."
            )
        for entry in entries:
            if entry.is_dir() and entry.name in taken:
                (target / entry.name).rename(earlier / entry.name)
            entry.replace(target / entry.name)


def cannot_write(target: Path, cause: str) -> LithoscopeError:
    return LithoscopeError(
        f"{target} could not be written: {cause}. Check that the disk has room, that the folder "
        "is writable and that no other program holds the file."
    )


def checksum(path: Path) -> str:
    """SHA-256. A warm engine reads a large orthophoto for it only once."""
    status = path.stat()
    return _checksum(path.resolve(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(maxsize=32)
def _checksum(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
