"""Installs the last commit as users will, outside the checkout. Too slow for CI.

It takes the names of some checks, or runs them all.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from checkout import ROOT, run
from qgis_install import find_qgis
from qgis_profile import Profile

PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")
OPENCV_WINDOWS = "import cv2; print(cv2.currentUIFramework())"


def require(holds: object, fault: str) -> None:
    if not holds:
        sys.exit(fault)


def wheel(clone: Path, folder: Path) -> None:
    """A wheel installs into an empty environment, and maps the sample without torch."""
    run(sys.executable, *PIP, "wheel", "--no-deps", "--wheel-dir", folder, clone)
    _install_and_map(next(folder.glob("*.whl")), folder)


def git(clone: Path, folder: Path) -> None:
    """So does a git+file URL."""
    _install_and_map(f"git+{clone.as_uri()}", folder)


def offline(clone: Path, folder: Path) -> None:
    """A saved folder sets up the engine with no index and no hub, and repairs it."""
    connected, saved = _profile(clone, folder / "connected"), folder / "saved for later"
    _algorithm(connected, "setup")
    _algorithm(connected, "save_setup", f"OUTPUT={saved}", "EXTRAS=export")
    alone = _profile(clone, folder / "alone")
    cut_off = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "", "PIP_CONFIG_FILE": os.devnull}
    cut_off |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(folder / "empty")}
    require(alone.process("run", "lithoscope:setup", **cut_off).returncode, "pip is not cut off.")
    _algorithm(alone, "setup", f"FOLDER={saved}", "EXTRAS=export", **cut_off)
    shutil.rmtree(next(alone.home.glob("lithoscope/engine/**/site-packages/rasterio")))
    _algorithm(alone, "setup", f"FOLDER={saved}", **cut_off)
    shutil.rmtree(saved)
    survey = _algorithm(alone, "demo", f"OUTPUT={folder / 'demo'}", **cut_off)["SURVEY"]
    _algorithm(alone, "export_dxf", f"INPUT={survey}", f"OUTPUT={folder / 'a.dxf'}", **cut_off)


def extras(clone: Path, folder: Path) -> None:
    """A tool names the extra that it lacks, and the heavy ones leave OpenCV without windows."""
    profile = _profile(clone, folder)
    python = _algorithm(profile, "setup")["INTERPRETER"]
    image = clone / "docs/pictures/sample.jpg"
    spread = (f"INPUT={image}", "FAST=true", "SCHEDULER=local", f"OUTPUT={folder / 'a.gpkg'}")
    refused = profile.process("run", "lithoscope:segment", "--", *spread)
    require("EXTRAS=cluster" in refused.stdout + refused.stderr, "No extra is named.")
    _algorithm(profile, "setup", "EXTRAS=mmseg", "EXTRAS=yolo", "EXTRAS=cluster")
    record = json.loads((profile.home / "lithoscope/engine/lithoscope.json").read_bytes())
    wanted = {"base", "train", "mmseg", "yolo", "cluster"}
    require(set(record["installed"]) == wanted, f"It has {', '.join(record['installed'])}.")
    toolkit = subprocess.check_output([python, "-I", "-c", OPENCV_WINDOWS], text=True).strip()
    require(not toolkit, f"OpenCV is the build for {toolkit}.")
    require(_algorithm(profile, "doctor")["OK"], "doctor finds a fault.")
    _algorithm(profile, "segment", *spread)


def _install_and_map(package: str | Path, folder: Path) -> None:
    programs = folder / "environment" / ("Scripts" if sys.platform == "win32" else "bin")
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "python", *PIP, "install", "--no-compile", package)
    require(not any(programs.parent.glob("**/site-packages/torch")), "It brings torch.")
    subprocess.run([programs / "lithoscope", "demo"], cwd=folder, check=True)
    require((folder / "demo/sample_wall_report.html").is_file(), "The demo wrote no report.")


def _profile(clone: Path, folder: Path) -> Profile:
    run(sys.executable, clone / "scripts/tasks.py", "package")
    profile = Profile(find_qgis() or sys.exit("No QGIS was found."), folder)
    profile.install(next(clone.glob("dist/*.zip")))
    return profile


def _algorithm(profile: Profile, name: str, *parameters: str, **variables: str) -> dict[str, str]:
    ended = profile.process("run", f"lithoscope:{name}", "--json", "--", *parameters, **variables)
    require(not ended.returncode, f"{name} failed:\n{ended.stdout[-2000:]}{ended.stderr[-2000:]}")
    return json.loads(ended.stdout)["results"]


def main() -> None:
    checks = {check.__name__: check for check in (wheel, git, offline, extras)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(checks))
    names = parser.parse_args().names or list(checks)
    require(set(names) <= set(checks), parser.format_usage())
    for name in names:
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            run("git", "clone", "--quiet", ROOT, clone := Path(scratch, "clone"))
            checks[name](clone, Path(scratch, name))
        print(f"Passed in {time.monotonic() - started:.0f} s: {checks[name].__doc__}", flush=True)


if __name__ == "__main__":
    main()
