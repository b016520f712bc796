"""The ready-made models in the window. ../test_workflows.py checks what they compute."""

from pathlib import Path

import processing
import pytest
from lithoscope_qgis.processing.workflow import workflow_files
from processing.gui.ProviderActions import ProviderContextMenuActions
from processing.modeler.ModelerDialog import ModelerDialog
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsRasterLayer
from qgis_driving import desktop, push, wait_until


def algorithm(name):
    return QgsApplication.processingRegistry().algorithmById(f"lithoscope:{name}")


@pytest.mark.parametrize("name", [file.stem for file in workflow_files()])
def test_a_copy_opens_in_the_designer_from_the_toolbox_and_is_valid_once_saved(name, tmp_path):
    for entry in ProviderContextMenuActions.actions:
        entry.setData(algorithm(name), None)
    offered = [entry for entry in ProviderContextMenuActions.actions if entry.isEnabled()]
    (edit,) = (entry for entry in offered if "Model Designer" in (entry.name or ""))
    edit.execute()
    designer, saved = ModelerDialog.dlgs[-1], QgsProcessingModelAlgorithm()
    assert designer.isVisible() and not designer.model().sourceFilePath()
    designer.model().toFile(str(tmp_path / "mine.model3"))
    designer.close()
    assert saved.fromFile(str(tmp_path / "mine.model3"))
    assert saved.validate() == (True, [])
    for step in saved.childAlgorithms().values():
        assert all(map(step.algorithm().parameterDefinition, step.parameterSources()))
    assert f"{saved.name()}…" in [action.text() for action in desktop().workflows.actions()]


def test_the_toolbox_runs_the_full_survey_and_loads_styled_layers(project, wall, model):
    project.addMapLayer(QgsRasterLayer(str(wall), "wall"))
    dialog = processing.createAlgorithmDialog("lithoscope:full_survey", {"model": str(model)})
    dialog.show()
    push(dialog.runButton())
    wait_until(lambda: dialog.wasExecuted() or dialog.runButton().isEnabled())
    dialog.close()
    assert Path(dialog.results()["report"]).is_file()
    styles = {
        layer.name().split(" (")[0]: layer.renderer().type()
        for layer in project.mapLayers().values()
    }
    assert set(styles) == {"wall", "Damage", "Centre lines", "Area seen", "Quantities"}
    assert styles["Damage"] == styles["Quantities"] == "categorizedSymbol"
