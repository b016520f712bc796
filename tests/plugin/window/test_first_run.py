"""One user's first hour, in order, from an empty profile."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import processing
import pyplugin_installer
import pytest
from qgis.core import QgsApplication, QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtWidgets import QPushButton
from qgis.utils import iface, unloadPlugin
from qgis_driving import desktop, push, wait_until

ENGINE = Path(QgsApplication.qgisSettingsDirPath()) / "lithoscope" / "engine"


def libraries():
    """Everything that QGIS's Python could import."""
    folders = [Path(one) for one in sys.path if Path(one).is_dir() and "-packages" in one]
    return {str(one) for folder in folders for one in folder.iterdir()}


def count_defects(wall, model, output):
    given = {"INPUT": str(wall), "MODEL": str(model), "OUTPUT": str(output)}
    return processing.run("lithoscope:segment", given)["COUNT"]


def offer():
    return next(item for item in iface.messageBar().items() if item.title() == "Lithoscope")


def write_wheel(folder, name, version, files):
    about = f"{name}-{version}.dist-info"
    files = files | {
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def test_the_zip_loads_without_an_engine_and_says_how_to_get_one(wall, model, tmp_path):
    pyplugin_installer.instance().installFromZipFile(os.environ["TEST_ZIP"])
    assert "has to be set up" in offer().text()
    with pytest.raises(QgsProcessingException, match=r"not set up yet.*lithoscope:setup"):
        count_defects(wall, model, tmp_path / "survey.gpkg")
    push(offer().findChild(QPushButton))
    assert desktop().setup_dialog.isVisible()
    assert "MB" in desktop().setup_dialog.status.text()


def test_a_cancelled_set_up_leaves_nothing():
    dialog = desktop().setup_dialog
    push(dialog.set_up)
    wait_until(ENGINE.exists)
    push(dialog.close_button)
    wait_until(lambda: dialog.job is None)
    assert dialog.outcome.text() == "Cancelled."
    assert not ENGINE.exists()


def test_one_button_sets_up_in_a_qgis_like_that_of_windows(monkeypatch, wall, model, tmp_path):
    monkeypatch.setattr(sys, "executable", QgsApplication.applicationFilePath())
    monkeypatch.setenv("PYTHONHOME", str(tmp_path / "Python27"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "numpy.py").write_text("raise ImportError('the NumPy of another Python')")
    before, dialog, shown = libraries(), desktop().setup_dialog, set()
    dialog.progress.valueChanged.connect(shown.add)
    push(dialog.set_up)
    wait_until(lambda: dialog.job is None, 600)
    assert "The engine is ready" in dialog.status.text(), dialog.log.toPlainText()
    assert len(shown) > 10
    offered = {extra for extra, line in dialog.extras.items() if line.isVisible()}
    assert offered == {"clouds", "cluster", "export", "mmseg", "train", "yolo"}
    assert libraries() == before
    assert not any(Path(one).is_relative_to(ENGINE) for one in sys.path)
    assert count_defects(wall, model, tmp_path / "relevé 1.gpkg") == 4


def test_the_base_install_runs_the_starter_without_torch(wall, tmp_path):
    assert list(ENGINE.glob("**/site-packages/rasterio"))
    assert not list(ENGINE.glob("**/site-packages/torch"))
    given = {"INPUT": str(wall), "OUTPUT": str(tmp_path / "survey.gpkg")}
    assert processing.run("lithoscope:segment", given)["SEEN_M2"] == pytest.approx(1.92)


def test_an_extra_is_offered_with_its_size_and_a_failed_download_harms_nothing(
    monkeypatch, wall, model, tmp_path
):
    given = {"INPUT": str(wall), "OUTPUT": str(tmp_path / "pack")}
    for architecture, extra in (("knet", "mmseg"), ("yolo11", "yolo")):
        with pytest.raises(QgsProcessingException, match=f"for PyTorch.*EXTRAS={extra}"):
            processing.run("lithoscope:train", given | {"ARCH": architecture})
    with pytest.raises(QgsProcessingException, match=r"PyTorch.*EXTRAS=train"):
        processing.run("lithoscope:teach", given)
    assert "B to download" in offer().text()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    push(offer().findChild(QPushButton))
    dialog = desktop().setup_dialog
    wait_until(lambda: dialog.job is None)
    assert "internet connection" in dialog.outcome.text()
    assert "No matching distribution" in dialog.outcome.text()
    assert count_defects(wall, model, tmp_path / "survey.gpkg") == 4


def test_why_offers_the_extra_that_it_lacks(wall, model, tmp_path):
    desktop().open_dock()
    given = {"INPUT": str(wall), "MODEL": str(model), "OUTPUT": str(tmp_path / "survey.gpkg")}
    processing.runAndLoadResults("lithoscope:segment", given)
    dock = desktop().dock
    wait_until(lambda: dock.reviewing and dock.reviewing.isVisible())
    dock.reviewing.review.step(1)
    push(dock.reviewing.ask_why)
    assert "needs PyTorch" in dock.status.message.text()
    assert offer().findChild(QPushButton).text() == "Download and add it"


def test_a_python_that_will_not_do_is_named_and_the_engine_stays(tmp_path):
    (tmp_path / "python").write_text("not a program")
    with pytest.raises(QgsProcessingException, match=r"Python 3\.11 or later"):
        processing.run("lithoscope:setup", {"PYTHON": str(tmp_path / "python")})
    assert (ENGINE / "lithoscope.json").exists()


def test_an_upgrade_takes_its_libraries_from_a_folder_and_keeps_our_opencv(wall, model, tmp_path):
    from lithoscope_qgis.plugin.engine_link import installation

    (folder := tmp_path / "on a stick").mkdir()
    write_wheel(folder, "opencv_python", "1", {"cv2/__init__.py": "raise ImportError('libGL')"})
    ours = next(ENGINE.glob("**/opencv_python_headless-*")).stem.partition("-")[2]
    download = ("-I", "-m", "pip", "download", "--no-deps", f"opencv-python-headless=={ours}")
    subprocess.run([installation.own_interpreter(), *download], cwd=folder, check=True)
    (folder / "some.safetensors").write_text("weights")
    installation.REQUIREMENTS["base"].append("opencv-python==1")
    with pytest.raises(QgsProcessingException, match="needs newer libraries"):
        count_defects(wall, model, tmp_path / "survey.gpkg")
    push(offer().findChild(QPushButton))
    dialog = desktop().setup_dialog
    assert "only what has changed" in dialog.status.text()
    dialog.folder.setFilePath(str(folder))
    push(dialog.set_up)
    wait_until(lambda: dialog.job is None)
    assert "The engine is ready" in dialog.status.text(), dialog.log.toPlainText()
    assert "Successfully installed opencv-python-1" in dialog.log.toPlainText()
    assert count_defects(wall, model, tmp_path / "survey.gpkg") == 4
    # The folder's weights are now the only ones, and these are not the starter's.
    assert str(installation.weights()) in dialog.outcome.text()
    assert (installation.weights() / "some.safetensors").read_text() == "weights"


def test_a_damaged_engine_is_named_and_set_up_builds_it_again(wall, model, tmp_path):
    """scripts/check_release.py lets a repair finish."""
    from lithoscope_qgis.plugin.engine_link.client import close_engines

    close_engines()
    shutil.rmtree(next(ENGINE.glob("**/site-packages/rasterio")))
    with pytest.raises(QgsProcessingException, match=r"damaged.*rasterio.*Repair"):
        count_defects(wall, model, tmp_path / "survey.gpkg")
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(feedback.cancel)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        processing.run("lithoscope:setup", {}, feedback=feedback)
    assert "built again" in feedback.textLog()
    assert (ENGINE / "lithoscope.json").exists()


def test_unloading_takes_everything_away():
    assert unloadPlugin("lithoscope_qgis")
    assert QgsApplication.processingRegistry().providerById("lithoscope") is None
    assert "Lithoscope" not in [action.text() for action in iface.pluginMenu().actions()]
