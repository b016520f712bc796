"""The project's commands. They need only Python 3.11 or later, and install the rest."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Lithoscope needs Python 3.11 or later.")

from checkout import ROOT, extras, prepare_environment, run
from plugin_zip import PUBLISHER_FIELDS, stage_qgis_side, write_zip
from qgis_install import provide_qgis

TYPED_FOLDERS = ("engine", "scripts", "models", "examples")
# tests/conftest.py puts the slow files first, and xdist would sort them by their number of tests.
IN_PARALLEL = ("--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder")


def demo(arguments: list[str]) -> None:
    """Install the base package in .venv and map the sample wall."""
    run(prepare_environment(), "-m", "lithoscope", "demo", *arguments)


def test(arguments: list[str]) -> None:
    """Install the extras, the test tools and QGIS, then lint and test. Options go to pytest."""
    python = prepare_environment(*extras())
    provide_qgis(python)
    # mypy keeps only one core busy, so it runs beside the tests. Its report follows theirs.
    with ThreadPoolExecutor(1) as beside:
        command = [sys.executable, __file__, "lint"]
        linting = beside.submit(subprocess.run, command, capture_output=True, text=True)
        # The root's processing/ would hide QGIS's own if the working folder were on the path.
        failed = subprocess.call([python, "-P", "-m", "pytest", *IN_PARALLEL, *arguments])
    linted = linting.result()
    print(linted.stdout + linted.stderr, end="")
    sys.exit(failed or linted.returncode)


def lint(_: list[str]) -> None:
    """Run ruff on everything, the import linter on the engine, and mypy on the source."""
    python = prepare_environment(*extras())
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    run(python.with_name("lint-imports"), "--no-cache")
    # The QGIS side is checked as the package that it is installed as.
    run(python, "-P", "-m", "mypy", *TYPED_FOLDERS, stage_qgis_side(ROOT / "build"))


def package(arguments: list[str]) -> None:
    """Write dist/lithoscope_qgis.zip, for QGIS's Install from ZIP."""
    parser = argparse.ArgumentParser(prog="tasks.py package")
    for field in PUBLISHER_FIELDS:
        parser.add_argument(f"--{field}", default="")
    written = write_zip(ROOT / "dist", vars(parser.parse_args(arguments)))
    print(f"{written} ({written.stat().st_size / 1e6:.1f} MB)")


def generate(_: list[str]) -> None:
    """Rewrite the files that derive from the tools' declarations and from pyproject.toml."""
    run(prepare_environment(), Path(__file__).with_name("generated_files.py"))


def main() -> None:
    tasks = {task.__name__: task for task in (demo, test, lint, package, generate)}
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="task", required=True)
    for name, task in tasks.items():
        commands.add_parser(name, help=task.__doc__)
    chosen, rest = parser.parse_known_args()
    os.chdir(ROOT)
    tasks[chosen.task](rest)


if __name__ == "__main__":
    main()
