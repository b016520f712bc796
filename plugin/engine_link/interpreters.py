"""Finds a Python that the engine's environment can be made from."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from ..resources import tr
from .errors import EngineError
from .processes import kill, start_python

# Those with the widest choice of prebuilt packages come first.
VERSIONED_NAMES = ("python3.13", "python3.12", "python3.11", "python3.14")
PROBE_SECONDS = 30
PROBE = """
import sys
if sys.version_info < (3, 11) or sys.maxsize < 2**32:
    sys.exit("Python %d.%d, %d-bit" % (*sys.version_info[:2], sys.maxsize.bit_length() + 1))
if not ("%d.%d" % sys.version_info[:2]).startswith(sys.argv[1]):
    sys.exit("Python %d.%d, and the wheels are for %s" % (*sys.version_info[:2], sys.argv[1]))
import ctypes, ensurepip, sqlite3, ssl, venv
"""


def candidates() -> Iterator[Path]:
    """QGIS's own interpreter, then others. On Windows and macOS, sys.executable is QGIS itself."""
    program, prefix = Path(sys.executable), Path(sys.base_prefix)
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    if program.name.lower().startswith("python"):
        yield program
    yield from (prefix / "python.exe", prefix / "bin" / version, prefix / "bin" / "python3")
    yield from (program.parent / "python", program.parent / "bin" / "python3")
    for name in (*VERSIONED_NAMES, "python3", "python"):
        if found := shutil.which(name):
            yield Path(found)
    # QGIS replaces PATH on Windows, and a Mac application does not get the shell's.
    for variable, below in (("LOCALAPPDATA", "Programs/Python"), ("PROGRAMFILES", "")):
        if folder := os.environ.get(variable):
            yield from sorted(Path(folder, below).glob("Python3*/python.exe"), reverse=True)
    for folder in ("/usr/local/bin", "/opt/homebrew/bin", "/usr/bin"):
        yield from (Path(folder, name) for name in VERSIONED_NAMES)


def start_up_code(interpreter: Path) -> str:
    """QGIS's Python on Windows keeps its SSL and SQLite libraries in a folder it shares with QGIS.

    The wheels of the engine give their own libraries unique names, so none of them is shadowed.
    """
    root = os.environ.get("OSGEO4W_ROOT")
    if not root or not interpreter.resolve().is_relative_to(Path(root).resolve()):
        return ""
    folder = str(Path(root, "bin"))
    return f"import os\nif os.path.isdir({folder!a}):\n    os.add_dll_directory({folder!a})\n"


def fault_of(interpreter: Path, version: str) -> str:
    """Why this interpreter will not do, or nothing if it will."""
    try:
        process = start_python(interpreter, ["-c", start_up_code(interpreter) + PROBE, version])
    except OSError as error:
        return error.strerror or str(error)
    try:
        printed = process.communicate(timeout=PROBE_SECONDS)[0]
    except subprocess.TimeoutExpired:
        kill(process)
        return tr("it does not answer")
    if process.returncode == 0:
        return ""
    return printed.strip().rpartition("\n")[2] or tr("it does not start")


def find_interpreter(chosen: Path | None, version: str) -> Path:
    """`version` is such as 3.12, or empty if any will do."""
    faults = []
    for interpreter in [chosen] if chosen else dict.fromkeys(filter(Path.is_file, candidates())):
        if not (fault := fault_of(interpreter, version)):
            return interpreter
        faults.append(f"{interpreter}: {fault}")
    remedy = tr(
        "The engine needs a 64-bit Python {} with its venv module, and none was found. "
        "Install one from python.org (on Debian or Ubuntu, the package python3-venv), then set up "
        "again."
    ).format(version or tr("3.11 or later"))
    raise EngineError("\n".join([remedy, *faults]))
