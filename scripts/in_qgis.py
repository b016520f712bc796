"""Runs a script in a QGIS window that has this checkout's plugin, and this Python as engine."""

import sys
from pathlib import Path

from plugin_zip import write_zip
from qgis_install import find_qgis
from qgis_profile import Profile


def new_profile(folder: Path) -> Profile:
    qgis = find_qgis() or sys.exit("No QGIS was found. `scripts/tasks.py test` installs one.")
    profile = Profile(qgis, folder / "profile", Path(sys.executable))
    profile.install(write_zip(folder))
    return profile


def run_in_window(profile: Profile, script: str, *arguments: str | Path, **variables: str) -> None:
    ended = profile.window(Path(__file__).with_name(script), *arguments, **variables)
    print(ended.stdout)
    if ended.returncode:
        sys.exit(ended.stderr)
