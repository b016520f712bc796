"""The checkout and its virtual environment."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
# What pip was last asked for, so that it is not asked again.
INSTALLED = ENVIRONMENT / "lithoscope-installed.json"


def read_project() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def requirements() -> dict[str, list[str]]:
    """Those of the base install and of each extra, with any extra that it includes spelt out."""
    project = read_project()
    parts = {"base": project["dependencies"], **project["optional-dependencies"]}
    included = {f"{project['name']}[{part}]": wanted for part, wanted in parts.items()}
    return {
        part: [one for entry in wanted for one in included.get(entry, [entry])]
        for part, wanted in parts.items()
    }


def extras() -> list[str]:
    return list(read_project()["optional-dependencies"])


def run(*command: str | Path) -> None:
    if status := subprocess.call(command):
        sys.exit(status)


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    except OSError:
        return False


def prepare_environment(*added: str) -> Path:
    """Returns the Python of a .venv that holds this checkout and these extras."""
    if not succeeds(PYTHON, "-c", "import pip"):
        print(f"Making {ENVIRONMENT}", flush=True)
        run(sys.executable, "-m", "venv", "--clear", ENVIRONMENT)
    installed = json.loads(INSTALLED.read_bytes()) if INSTALLED.exists() else {}
    wanted = {"checkout": str(ROOT), **{part: requirements()[part] for part in ("base", *added)}}
    if any(installed.get(part) != wanted[part] for part in wanted):
        target = f".[{','.join(added)}]" if added else "."
        print(f"Installing {target} in {ENVIRONMENT}", flush=True)
        quietly = ("--quiet", "--disable-pip-version-check")
        run(PYTHON, "-m", "pip", "install", *quietly, "--editable", target)
        # pip compiles the libraries, but not a checkout, and some machines never cache bytecode.
        run(PYTHON, "-m", "compileall", "-q", ROOT / "engine")
        INSTALLED.write_text(json.dumps(installed | wanted), encoding="utf-8")
    return PYTHON
