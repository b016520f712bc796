"""Files that appear whole or not at all.

Drafts are written in a hidden folder beside their target, which their run keeps locked. A folder
that nobody has locked was left by a killed run, and the next run to write there clears it.
"""

import errno
import functools
import hashlib
import json
import os
import platform
import shutil
import sqlite3
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from lithoscope.errors import LithoscopeError

# A network drive may not share locks between machines, so each clears only its own folders.
STAGING_PREFIX = f".lithoscope-{zlib.crc32(os.fsencode(platform.node())):08x}-"
_LOCK, _NEW, _OLD, _PLAN = "lock", "new", "old", "plan.json"
# A run locks its folder well within this time of making it.
_SETTLING_SECONDS = 60
_PROBE_BYTES = 1 << 13


@contextmanager
def staging_folder(beside: Path) -> Iterator[Path]:
    """A scratch folder on the same disk as `beside`, so that moving out of it is one step."""
    try:
        beside.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(beside.parent)
        with ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=beside.parent))
            stack.callback(_remove_if_empty, folder)
            # Some network drives have no locks. There, a killed run's folder stays.
            with suppress(sqlite3.Error):
                stack.enter_context(_locked(folder))
            stack.callback(_empty, folder)
            (folder / _NEW).mkdir()
            try:
                yield folder / _NEW
            except (LithoscopeError, OSError):
                raise
            except Exception:
                # Each library has its own error for a full disk, and few of them say so.
                _check_room(folder / _NEW)
                raise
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
        _check_room(folder)
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)


@contextmanager
def staged_folder(target: Path, marker: str, outdates: Iterable[str] = ()) -> Iterator[Path]:
    """A folder to fill, whose entries replace their namesakes in `target` if the block succeeds.

    `marker` names a file that this kind of output always holds. A folder without it belongs to
    the user, and nothing in it is replaced. An earlier run's entries named in `outdates` go even
    if this run writes none in their place.
    """
    if target.is_file():
        raise LithoscopeError(f"{target} is a file. Name a folder to write to.")
    with staging_folder(target) as draft:
        yield draft
        _check_room(draft)
        if not target.exists():
            draft.rename(target)
            return
        new = {entry.name for entry in draft.iterdir()}
        taken = [name for name in {*new, *outdates} if (target / name).exists()]
        if taken and not (target / marker).exists():
            raise LithoscopeError(
                f"{target} already holds {min(taken)}, which this tool did not write. "
                "Name a new or empty folder."
            )
        _exchange(draft.parent, target, sorted(new, key=lambda name: name == marker), taken, marker)


def _exchange(folder: Path, target: Path, new: list[str], old: list[str], marker: str) -> None:
    """The marker leaves first and comes last, so a mix of two runs is never taken for a result."""
    (folder / _OLD).mkdir()
    (folder / _PLAN).write_text(json.dumps([target.name, *new]), encoding="ascii")
    for name in sorted(old, key=lambda name: name != marker):
        (target / name).rename(folder / _OLD / name)
    for name in new:
        (folder / _NEW / name).rename(target / name)
    (folder / _PLAN).unlink()


def _undo_exchange(folder: Path) -> None:
    try:
        name, *new = json.loads((folder / _PLAN).read_bytes())
    except (FileNotFoundError, ValueError):
        return
    target = folder.parent / name
    for name in reversed(new):
        if (target / name).exists() and not (folder / _NEW / name).exists():
            (target / name).rename(folder / _NEW / name)
    for entry in list((folder / _OLD).iterdir()) if target.is_dir() else ():
        entry.rename(target / entry.name)
    (folder / _PLAN).unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's lock works on every system and between threads, and ends with its process."""
    with closing(sqlite3.connect(folder / _LOCK, 0, check_same_thread=False)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        yield


def _empty(folder: Path) -> None:
    _undo_exchange(folder)
    for name in (_OLD, _NEW):
        shutil.rmtree(folder / name, ignore_errors=True)


def _remove_if_empty(folder: Path) -> None:
    """Earlier files that could not be put back stay for the next run to try."""
    if not (folder / _OLD).exists():
        shutil.rmtree(folder, ignore_errors=True)


def _clear_abandoned(parent: Path) -> None:
    for folder in list(parent.glob(f"{STAGING_PREFIX}*")):
        with suppress(OSError, sqlite3.Error):
            if (folder / _NEW).exists() or time.time() - folder.stat().st_mtime > _SETTLING_SECONDS:
                with _locked(folder):
                    _empty(folder)
                _remove_if_empty(folder)


def _check_room(drafts: Path) -> None:
    """Raises OSError if the largest draft can grow no more, and so may have been cut short.

    GDAL, for one, says nothing when the disk fills as it closes a file.
    """
    own = [path for path in drafts.rglob("*") if path.is_file() and not path.is_symlink()]
    sizes = [(status.st_size, path) for path in own if (status := path.stat()).st_nlink < 2]
    size, largest = max(sizes, default=(0, drafts.with_name("probe")))
    try:
        with largest.open("ab") as file:
            file.write(bytes(_PROBE_BYTES))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise
    else:
        os.truncate(largest, size)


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
