import ast
import configparser
import subprocess
import sys
import zipfile

import pytest
from generated_files import generated_files
from plugin_zip import write_zip

import lithoscope


@pytest.fixture(scope="module")
def archive(plugin_zip):
    with zipfile.ZipFile(plugin_zip) as opened:
        yield opened


def test_the_generated_files_are_current():
    stale = [
        path.name for path, text in generated_files().items() if path.read_text("utf-8") != text
    ]
    assert not stale, "run `python3 scripts/tasks.py generate`"


def test_the_zip_holds_the_engine_and_the_starter_in_one_folder(plugin_zip, archive):
    names = {name.removeprefix("lithoscope_qgis/") for name in archive.namelist()}
    assert {"metadata.txt", "engine/lithoscope/worker.py", "models/starter/model.onnx"} <= names
    assert not [name for name in names if "recipe/" in name or name.endswith(".pyc")]
    assert plugin_zip.stat().st_size < 25_000_000


def test_the_plugin_and_the_engine_have_one_version(archive):
    metadata = configparser.ConfigParser()
    metadata.read_string(archive.read("lithoscope_qgis/metadata.txt").decode())
    assert metadata["general"]["version"] == lithoscope.__version__


def test_the_zip_has_what_the_plugin_repository_demands(tmp_path):
    publisher = {"email": "a@example.org", "repository": "https://example.org/a%20b"}
    publisher["tracker"] = "https://example.org/issues"
    with zipfile.ZipFile(write_zip(tmp_path, publisher)) as archive:
        metadata = configparser.ConfigParser()
        metadata.read_string(archive.read("lithoscope_qgis/metadata.txt").decode())
        fields = metadata["general"]
        assert {name: fields[name] for name in publisher} == publisher
        demanded = "name description about version qgisMinimumVersion author"
        assert all(fields[name] for name in demanded.split())
        assert archive.read(f"lithoscope_qgis/{fields['icon']}")
        assert b"GNU GENERAL PUBLIC LICENSE" in archive.read("lithoscope_qgis/LICENSE")
        assert b"GNU AFFERO" in archive.read("lithoscope_qgis/models/plants/LICENSE")
        for name in archive.namelist():
            assert name.startswith("lithoscope_qgis/") and ".." not in name and "/." not in name


def test_bandit_finds_nothing_at_the_level_of_the_plugin_repository(archive, tmp_path):
    archive.extractall(tmp_path, [name for name in archive.namelist() if name.endswith(".py")])
    command = [sys.executable, "-P", "-m", "bandit", "--recursive", "-ll", "--quiet", tmp_path]
    scan = subprocess.run(command, capture_output=True, text=True, check=False)
    assert scan.returncode == 0, scan.stdout + scan.stderr


def test_the_qgis_side_needs_only_qgis_and_python_3_9(archive):
    imported = set()
    for name in archive.namelist():
        if name.endswith(".py") and name.split("/")[1] != "engine":
            for node in ast.walk(ast.parse(archive.read(name), name, feature_version=(3, 9))):
                if isinstance(node, ast.Import):
                    imported |= {one.name.split(".")[0] for one in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.split(".")[0])
    assert imported - sys.stdlib_module_names == {"qgis"}
