"""A throwaway QGIS profile, in which tests, benchmarks and screenshots run the plugin."""

import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

from plugin_zip import PACKAGE
from qgis_install import Qgis

# No news feed, fonts or update checks, so that QGIS itself stays off the network.
SETTINGS = """\
[qgis]
checkVersion=false
showTips=false
[core]
httpsfeedqgisorg\\disabled=true
[fonts]
downloadMissingFonts=false
[plugins]
automatically-check-for-updates=false
[PythonPlugins]
processing=true
db_manager=false
MetaSearch=false
grassprovider=false
"""
# QGIS runs this once its window is up. It would ask what to save if it were closed in order.
START_UP = """\
import faulthandler, os, runpy, sys, traceback
from qgis.PyQt.QtCore import QTimer

def main():
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    sys.argv = {arguments!a}
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    faulthandler.enable()
    faulthandler.dump_traceback_later({seconds}, exit=True)
    status = 0
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        status = int(stop.code or 0)
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)

QTimer.singleShot(0, main)
"""
LONGEST_SECONDS = 900


@dataclass(frozen=True)
class Profile:
    """`engine` is a Python that has Lithoscope's libraries, to use in place of set-up."""

    qgis: Qgis
    folder: Path
    engine: Path | None = None

    @property
    def home(self) -> Path:
        return self.folder / "profiles" / "default"

    def install(self, plugin_zip: Path) -> None:
        with zipfile.ZipFile(plugin_zip) as archive:
            archive.extractall(self.home / "python" / "plugins")
        self._write_settings(enabled=True)

    def process(self, *arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        return self._run([self.qgis.program("qgis_process"), *arguments], variables)

    def window(
        self, script: Path, *arguments: str | Path, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        """Run a script in the QGIS application, which ends with the script's exit status."""
        if not self.home.exists():
            self._write_settings(enabled=False)
        start_up = self.folder / "start_up.py"
        given = [str(one) for one in (script, *arguments)]
        start_up.write_text(START_UP.format(arguments=given, seconds=LONGEST_SECONDS), "ascii")
        options = ("--nologo", "--noversioncheck", "--lang", "en", "--code", start_up)
        return self._run([self.qgis.program("qgis"), *options], variables)

    def _write_settings(self, enabled: bool) -> None:
        (self.home / "QGIS").mkdir(parents=True, exist_ok=True)
        for name in ("QGIS3.ini", "QGIS4.ini"):
            text = SETTINGS + (f"{PACKAGE}=true\n" if enabled else "")
            (self.home / "QGIS" / name).write_text(text, "ascii")

    def _run(
        self, command: list[str | Path], variables: dict[str, str]
    ) -> subprocess.CompletedProcess[str]:
        engine = {"LITHOSCOPE_PYTHON": str(self.engine)} if self.engine else {}
        return subprocess.run(
            command,
            env=self.qgis.environment(self.folder) | engine | variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=LONGEST_SECONDS + 60,
            check=False,
        )
