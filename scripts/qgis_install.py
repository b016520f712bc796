"""Finds a QGIS to test with, or installs conda-forge's in an ignored folder."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from checkout import ROOT, run

OLDEST = (3, 34)
VERSION = "3.44"
PREFIX = ROOT / ".qgis" / VERSION
# Names the prefix of another QGIS to test with: the folder above its bin/.
CHOICE = "LITHOSCOPE_TEST_QGIS"
# Names Qt's platform. The window of QGIS 3.34 needs a clipboard, and so xcb and a display.
PLATFORM = "LITHOSCOPE_TEST_PLATFORM"
# The desktop build of OpenCV sets the last two to its own Qt when it is imported.
NOT_INHERITED = ("LITHOSCOPE_PYTHON", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR")
INSTALL_WITH_RATTLER = """
import asyncio, sys, rattler

async def install(prefix, wanted):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [wanted], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
"""


@dataclass(frozen=True)
class Qgis:
    prefix: Path

    @property
    def base(self) -> Path:
        """conda keeps programs one folder further down on Windows."""
        return self.prefix / "Library" if sys.platform == "win32" else self.prefix

    def program(self, name: str) -> str:
        """`qgis` or `qgis_process`."""
        return shutil.which(name, path=self.base / "bin") or str(self.base / "bin" / name)

    def environment(self, profiles: Path) -> dict[str, str]:
        """For a QGIS without a screen, whose settings and plugins are in `profiles`."""
        variables = {
            **{name: value for name, value in os.environ.items() if name not in NOT_INHERITED},
            "QT_QPA_PLATFORM": os.environ.get(PLATFORM, "offscreen"),
            # The application refuses to start without this variable, though it needs no screen.
            "DISPLAY": os.environ.get("DISPLAY", ""),
            "QGIS_CUSTOM_CONFIG_PATH": str(profiles),
        }
        if not (self.prefix / "conda-meta").is_dir():
            return variables
        # What activating the conda environment would set.
        python = self.base / ("python" if sys.platform == "win32" else "share/qgis/python")
        programs = (self.base / "bin", self.prefix, variables["PATH"])
        return variables | {
            "PATH": os.pathsep.join(map(str, programs)),
            "PYTHONPATH": f"{python}{os.pathsep}{python / 'plugins'}",
            "QGIS_PREFIX_PATH": str(self.base),
            "QT_PLUGIN_PATH": str(self.base / "plugins"),
            "GDAL_DATA": str(self.base / "share/gdal"),
            "GDAL_DRIVER_PATH": str(self.base / "lib/gdalplugins"),
            "PROJ_DATA": str(self.base / "share/proj"),
        }

    def works(self) -> bool:
        if not all(Path(self.program(name)).is_file() for name in ("qgis", "qgis_process")):
            return False
        with tempfile.TemporaryDirectory() as profiles:
            answer = subprocess.run(
                [self.program("qgis_process"), "--version"],
                env=self.environment(Path(profiles)),
                cwd=profiles,
                capture_output=True,
                text=True,
                check=False,
            )
        version = re.search(r"QGIS (\d+)\.(\d+)", answer.stdout)
        return version is not None and tuple(map(int, version.groups())) >= OLDEST


def _candidates() -> Iterator[Path]:
    if chosen := os.environ.get(CHOICE):
        yield Path(chosen).absolute()
        return
    if on_path := shutil.which("qgis_process"):
        yield Path(on_path).resolve().parents[1]
    yield PREFIX


def find_qgis() -> Qgis | None:
    return next((qgis for qgis in map(Qgis, _candidates()) if qgis.works()), None)


def provide_qgis(python: Path) -> Qgis:
    if found := find_qgis():
        return found
    if CHOICE not in os.environ:
        print(f"Installing QGIS {VERSION} from conda-forge in {PREFIX}", flush=True)
        _install(python)
    if found := find_qgis():
        return found
    raise SystemExit(f"The QGIS in {os.environ.get(CHOICE, PREFIX)} does not start.")


def _install(python: Path) -> None:
    shutil.rmtree(PREFIX, ignore_errors=True)
    wanted = f"qgis={VERSION}"
    if conda := shutil.which("micromamba") or shutil.which("conda"):
        channel = ("--override-channels", "--channel", "conda-forge")
        run(conda, "create", "--yes", "--quiet", "--prefix", PREFIX, *channel, wanted)
    else:
        run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "py-rattler")
        run(python, "-c", INSTALL_WITH_RATTLER, PREFIX, wanted)
