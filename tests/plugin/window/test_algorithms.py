import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import lithoscope_qgis
import processing
import pytest
from lithoscope_qgis.plugin.engine_link.client import for_algorithms
from lithoscope_qgis.plugin.jobs import Job
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.modeler.ModelerParametersDialog import ModelerParametersDialog
from qgis.core import (
    QgsApplication,
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingOutputLayerDefinition,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtWidgets import QTextEdit
from qgis.utils import iface
from qgis_driving import push, wait_until

TOOLS = json.loads((Path(lithoscope_qgis.__file__).parent / "processing/tools.json").read_bytes())


def algorithm(name):
    return QgsApplication.processingRegistry().createAlgorithmById(f"lithoscope:{name}")


@pytest.fixture
def given(wall, model, tmp_path):
    return {"INPUT": str(wall), "MODEL": str(model), "OUTPUT": str(tmp_path / "relevé 1.gpkg")}


def names(project):
    return [layer.name() for layer in project.layerTreeRoot().layerOrder()]


def styled(project):
    """The legend's first entry, of each damage layer."""
    layers = [one for one in project.mapLayers().values() if one.name().startswith("Damage")]
    return [one.renderer().categories()[0].label() for one in layers]


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool["name"])
def test_every_tool_is_an_algorithm_with_help_and_dialogs(tool):
    made = algorithm(tool["name"])
    assert {one["key"] for one in tool["parameters"]} <= {
        one.name() for one in made.parameterDefinitions()
    }
    assert all(made.outputDefinition(one["key"]) for one in tool["outputs"])
    assert tool["help"].split()[0] in made.shortHelpString()
    dialog = processing.createAlgorithmDialog(made)
    assert set(dialog.mainWidget().wrappers) == {one.name() for one in made.parameterDefinitions()}
    step = ModelerParametersDialog(made, QgsProcessingModelAlgorithm())
    assert step.algorithm().id() == made.id()
    for window in (dialog, step):
        window.deleteLater()


def test_the_toolbox_maps_a_layer_and_loads_styled_results(project, wall, model):
    project.addMapLayer(QgsRasterLayer(str(wall), "wall"))
    dialog = processing.createAlgorithmDialog("lithoscope:segment", {"MODEL": str(model)})
    dialog.show()
    push(dialog.runButton())
    wait_until(dialog.wasExecuted)
    dialog.close()
    assert [name.split(" (")[0] for name in names(project)] == [
        *("Centre lines", "Damage", "Area seen", "wall")
    ]
    assert styled(project) == ["Crack"]
    damage = project.layerTreeRoot().layerOrder()[1]
    areas = sorted(one["area_m2"] for one in damage.getFeatures())
    assert areas == pytest.approx([0.0064, 0.0064, 0.012, 0.04])


def test_twenty_runs_with_two_outputs_then_a_batch_name_and_style_every_layer(
    project, given, tmp_path
):
    def files(number):
        return {
            "OUTPUT": str(tmp_path / f"{number}.gpkg"),
            "MASK": str(tmp_path / f"m{number}.tif"),
        }

    iface.mapCanvas().setRenderFlag(False)
    for number in range(20):
        processing.runAndLoadResults("lithoscope:segment", given | files(number))
    batch = BatchAlgorithmDialog(algorithm("segment"))
    batch.execute(
        [
            given | {key: QgsProcessingOutputLayerDefinition(path, project) for key, path in row}
            for row in (files(number).items() for number in (20, 21, 22))
        ]
    )
    wait_until(lambda: len(names(project)) >= 23 * 4, 20)
    patterns = ("Damage ({})", "Centre lines ({})", "Area seen ({})", "m{}")
    assert sorted(names(project)) == sorted(one.format(n) for n in range(23) for one in patterns)
    assert styled(project) == ["Crack"] * 23


def test_a_bad_row_of_a_batch_does_not_stop_the_others(given, tmp_path):
    (tmp_path / "bad.tif").write_text("not an image")
    images = (given["INPUT"], str(tmp_path / "bad.tif"), given["INPUT"])
    rows = [
        given | {"INPUT": image, "OUTPUT": str(tmp_path / f"{number}.gpkg")}
        for number, image in enumerate(images)
    ]
    batch = BatchAlgorithmDialog(algorithm("segment"))
    batch.execute(rows)
    wait_until((tmp_path / "2.gpkg").exists)
    assert sorted(one.name for one in tmp_path.glob("*.gpkg")) == ["0.gpkg", "2.gpkg"]
    assert "bad.tif is not an image" in batch.findChild(QTextEdit, "txtLog").toPlainText()


def test_a_model_hands_the_centre_lines_to_the_next_algorithm(given, tmp_path):
    source = QgsProcessingModelChildParameterSource
    mapping = QgsProcessingModelChildAlgorithm("lithoscope:segment")
    mapping.setChildId("map")
    for key in ("INPUT", "MODEL"):
        mapping.addParameterSources(key, [source.fromStaticValue(given[key])])
    ends = QgsProcessingModelChildAlgorithm("native:centroids")
    ends.setChildId("middle")
    ends.addParameterSources("INPUT", [source.fromChildOutput("map", "CRACKS")])
    output = QgsProcessingModelOutput("middles")
    output.setChildId("middle")
    output.setChildOutputName("OUTPUT")
    ends.setModelOutputs({"middles": output})
    designed, saved = QgsProcessingModelAlgorithm("cracks"), QgsProcessingModelAlgorithm()
    for child in (mapping, ends):
        designed.addChildAlgorithm(child)
    designed.updateDestinationParameters()
    assert designed.toFile(str(tmp_path / "cracks.model3"))
    assert saved.fromFile(str(tmp_path / "cracks.model3"))
    key = saved.destinationParameterDefinitions()[0].name()
    (middle,) = processing.run(saved, {key: "TEMPORARY_OUTPUT"})[key].getFeatures()
    assert tuple(middle.geometry().asPoint()) == pytest.approx((500000.6, 4999999.396), abs=0.01)


def test_an_unsaved_layer_is_an_area_of_interest(given):
    area = QgsVectorLayer("Polygon?crs=EPSG:32633", "area", "memory")
    area.startEditing()
    corner = QgsFeature()
    corner.setGeometry(QgsGeometry.fromRect(QgsRectangle(500000, 4999999.5, 500000.5, 5000000)))
    area.addFeature(corner)
    result = processing.run("lithoscope:segment", given | {"AOI": area})
    assert (result["COUNT"], result["SEEN_M2"]) == (1, pytest.approx(0.25))


def test_a_folder_with_one_bad_file_gives_the_other_surveys(project, given, wall, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    shutil.copy(wall, photos / "a.tif")
    (photos / "b.tif").write_text("not an image")
    processing.runAndLoadResults(
        "lithoscope:segment", given | {"INPUT": None, "INPUT_FOLDER": str(photos)}
    )
    assert "Damage (a)" in names(project)
    assert [one.name for one in (tmp_path / "relevé 1").iterdir() if one.suffix == ".gpkg"] == [
        "a.gpkg"
    ]


def test_bad_input_is_an_error_that_names_the_file(given, tmp_path):
    (tmp_path / "cassé.tif").write_text("not an image")
    with pytest.raises(QgsProcessingException, match=r"cassé\.tif is not an image"):
        processing.run("lithoscope:segment", given | {"INPUT": str(tmp_path / "cassé.tif")})


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_a_run_that_is_ended_leaves_the_survey_as_it_was(given, wall, tmp_path, ending):
    def content():
        with closing(sqlite3.connect(given["OUTPUT"])) as survey:
            return list(survey.iterdump())

    processing.run("lithoscope:segment", given)
    before, failures = content(), []
    job = Job("segment", given | {"INPUT": str(wall.with_name("vast.vrt")), "OTHER_IMAGE": True})
    job.failed.connect(failures.append)
    job.start()
    wait_until(lambda: failures or job.transcript.progress() > 0)
    if ending == "cancel":
        job.cancel()
    else:
        for_algorithms.close()
    wait_until(lambda: failures, 30)
    assert failures[0].startswith("Cancelled" if ending == "cancel" else "The engine stopped")
    assert content() == before
    assert processing.run("lithoscope:segment", given)["COUNT"] == 4


def test_mapping_again_keeps_unsaved_edits_and_adds_no_layers(project, given):
    processing.runAndLoadResults("lithoscope:segment", dict(given))
    (damage,) = project.mapLayersByName("Damage (relevé 1)")
    damage.startEditing()
    rejected = next(damage.getFeatures())
    damage.changeAttributeValue(rejected.id(), damage.fields().indexOf("status"), "rejected")
    processing.runAndLoadResults("lithoscope:segment", dict(given))
    assert len(names(project)) == 3
    statuses = {one["id"]: one["status"] for one in damage.getFeatures()}
    assert statuses.pop(rejected["id"]) == "rejected"
    assert list(statuses.values()) == ["predicted"] * 3
    assert damage.startEditing()
