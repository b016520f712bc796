"""Runs the built ZIP in a real QGIS. The tests in window/ are run by pytest inside that QGIS."""

import importlib.metadata
import os
import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE.parents[1] / "scripts"
sys.path += [str(HERE), str(SCRIPTS)]

from drawn_wall import write_first_stage, write_model, write_wall, write_weeds  # noqa: E402
from plugin_zip import write_zip  # noqa: E402
from qgis_install import find_qgis  # noqa: E402
from qgis_profile import Profile  # noqa: E402

collect_ignore = ["window"]
NOISE = "Warning: This plugin does not support propagateSizeHints()\n"


@pytest.fixture(scope="session")
def qgis():
    found = find_qgis()
    if found is None:
        reason = "no QGIS was found: `python3 scripts/tasks.py test` installs one"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return found


@pytest.fixture(scope="session")
def plugin_zip(tmp_path_factory):
    return write_zip(tmp_path_factory.mktemp("dist"))


@pytest.fixture
def empty_profile(qgis, tmp_path):
    return Profile(qgis, tmp_path / "Profils de Zoé")


@pytest.fixture(scope="session")
def profile(qgis, plugin_zip, tmp_path_factory):
    """With the plugin, and this Python as its engine."""
    made = Profile(qgis, tmp_path_factory.mktemp("profile") / "São João", Path(sys.executable))
    made.install(plugin_zip)
    return made


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "Relevé de l'église"
    folder.mkdir()
    write_wall(folder)
    write_model(folder / "colours")
    write_first_stage(folder / "first stage")
    write_weeds(folder)
    return folder


@pytest.fixture(scope="session")
def in_window(site, plugin_zip, tmp_path_factory):
    """Runs modules of window/ in one QGIS, which borrows pytest and none of the other libraries."""
    borrowed = tmp_path_factory.mktemp("borrowed")
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        for file in importlib.metadata.files(name):
            if file.parts[0] != ".." and file.suffix != ".pyc":
                (borrowed / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), borrowed / file)
    shutil.copy(SCRIPTS / "qgis_driving.py", borrowed)

    def run(profile, *modules):
        scratch = tmp_path_factory.mktemp("window") / "Données d'essai"
        ended = profile.window(
            HERE / "window/run_tests.py",
            borrowed,
            f"--basetemp={scratch}",
            *(HERE / "window" / module for module in modules),
            TEST_SITE=str(site),
            TEST_ZIP=str(plugin_zip),
        )
        print(ended.stdout)
        assert ended.returncode == 0, ended.stderr.replace(NOISE, "")[-3000:]

    return run
