"""Starts a Python that inherits none of QGIS's libraries, and reads what it prints."""

from __future__ import annotations

import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from qgis.core import QgsApplication, QgsNetworkAccessManager
from qgis.PyQt.QtNetwork import QNetworkProxy

from . import installation

QGIS_PREFIXES = ("PYTHON", "GDAL_", "OGR_", "CPL_", "PROJ_", "PDAL_", "QT_", "QGIS_", "DYLD_")
QGIS_NAMES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "GEOTIFF_CSV", "__PYVENV_LAUNCHER__")
# With these, pip would install somewhere else than in the engine's environment.
PIP_NAMES = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")
SHARED_FOLDERS = (Path("/"), Path("/usr"), Path("/usr/local"))
POLL_SECONDS = 0.05


def qgis_folders() -> list[Path]:
    """Where QGIS is installed, unless the rest of the system is installed there too."""
    named = (QgsApplication.prefixPath(), sys.base_prefix, os.environ.get("OSGEO4W_ROOT"))
    folders = [Path(name).resolve() for name in named if name]
    return [folder for folder in folders if folder not in SHARED_FOLDERS]


def clean_environment(inherited: Mapping[str, str], qgis: Sequence[Path]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in inherited.items()
        if not name.startswith(QGIS_PREFIXES) and name not in QGIS_NAMES + PIP_NAMES
    }
    kept["PATH"] = os.pathsep.join(
        entry
        for entry in kept.get("PATH", os.defpath).split(os.pathsep)
        if not any(Path(entry).resolve().is_relative_to(folder) for folder in qgis)
    )
    return kept


def _proxy_variables() -> dict[str, str]:
    """An office's proxy is often set only in QGIS's options."""
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    kinds = (QNetworkProxy.ProxyType.HttpProxy, QNetworkProxy.ProxyType.HttpCachingProxy)
    if proxy.type() not in kinds or not proxy.hostName():
        return {}
    login = f"{quote(proxy.user(), '')}:{quote(proxy.password(), '')}@" if proxy.user() else ""
    return {"HTTPS_PROXY": f"http://{login}{proxy.hostName()}:{proxy.port()}"}


def _weights_variables() -> dict[str, str]:
    folder = installation.weights()
    return {"LITHOSCOPE_WEIGHTS": str(folder)} if folder.is_dir() else {}


def start_python(
    interpreter: Path, arguments: Sequence[str], errors: int = subprocess.STDOUT
) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [str(interpreter), "-I", "-X", "utf8", "-u", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        encoding="utf-8",
        errors="replace",
        env=_proxy_variables()
        | _weights_variables()
        | clean_environment(os.environ, qgis_folders()),
        cwd=tempfile.gettempdir(),
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        start_new_session=True,
    )


def kill(process: subprocess.Popen[str]) -> None:
    """End a process together with those that it started."""
    if process.poll() is None:
        if sys.platform == "win32":
            # The launcher in a virtual environment takes its children with it.
            process.kill()
        else:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Lines:
    """A stream's lines, read in the background so that the reader can also watch for a cancel."""

    def __init__(self, stream: IO[str] | None) -> None:
        assert stream is not None
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=(stream,), daemon=True).start()

    def _read(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                self._lines.put(line.rstrip())
        self._lines.put(None)

    def poll(self) -> str | None:
        """The next line, an empty one if none has come yet, or None at the end."""
        try:
            return self._lines.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return ""
