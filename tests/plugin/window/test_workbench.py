"""The dock, by clicks and keys. The wall and its damage are described in ../drawn_wall.py."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from lithoscope_qgis.plugin.workbench import requests
from qgis import processing
from qgis.core import QgsApplication, QgsGeometry, QgsRectangle, QgsVectorLayer
from qgis.utils import iface
from qgis_driving import click, desktop, drag, pause, press, push, type_text, wait_until


def at(column, row):
    return 500_000 + 0.002 * column, 5_000_000 - 0.002 * row


def settle(dock):
    for _ in range(2):
        pause(0.05)
        wait_until(lambda: dock.status.job is None and not requests.waiting())


def show_all():
    iface.mapCanvas().setExtent(QgsRectangle(*at(0, 600), *at(800, 0)))


@pytest.fixture
def dock(wall, model, tmp_path):
    desktop().open_dock()
    dock = desktop().dock
    dock.mapping.open_image(shutil.copy(wall, tmp_path / "wall.tif"))
    dock.mapping.model.choose(str(model))
    settle(dock)
    return dock


@pytest.fixture
def page(dock):
    push(dock.mapping.run)
    settle(dock)
    assert dock.reviewing.isVisible()
    show_all()
    return dock.reviewing


def rows(page, *names):
    found = sorted(page.survey.layer.getFeatures(), key=lambda one: -one.geometry().area())
    return [tuple(one[name] for name in names) for one in found]


def stored(page, query):
    with closing(sqlite3.connect(page.survey.path)) as database:
        return database.execute(query).fetchall()


def test_the_preview_follows_the_slider(dock, project):
    def previewed():
        pause(0.05)
        wait_until(lambda: not dock.mapping.previewer.busy)
        return project.mapLayersByName("Preview")[0].featureCount()

    push(dock.mapping.preview)
    assert previewed() == 4
    dock.mapping.sensitivity.setValue(10)
    assert previewed() == 3
    dock.mapping.sensitivity.setValue(50)
    push(dock.mapping.preview)
    wait_until(lambda: not project.mapLayersByName("Preview"), 5)
    push(dock.mapping.preview)
    previewed()
    project.clear()
    assert not dock.mapping.preview.isChecked()


def test_review_from_the_keyboard_and_undo(page):
    press("Right")
    assert page.review.feature["area_m2"] == pytest.approx(0.012)
    press("R", "G", "G", "3", "N")
    pause(0.1)
    type_text("Is it lichen?")
    press("Return")
    pause(0.1)
    iface.mainWindow().activateWindow()
    page.take_keys()
    pause(0.05)
    press("A")
    pause(0.05)
    assert ("biological", "accepted", "II", "Is it lichen?") in rows(
        page, "class", "status", "grade", "note"
    )
    assert page.progress.value() == 2
    assert page.survey.ledger.totals["loss"].area_m2 == pytest.approx(0.04)
    push(page.accept_above)
    assert page.survey.ledger.statuses["predicted"] == 0
    while page.survey.layer.undoStack().canUndo():
        page.survey.layer.undoStack().undo()
    assert page.survey.ledger.statuses["predicted"] == 4
    assert page.survey.ledger.totals["loss"].area_m2 == pytest.approx(0.0584)


def test_outline_by_a_click_and_a_crack_by_its_ends(dock, page):
    press("O")
    settle(dock)
    click(at(650, 450))
    press("Return")
    settle(dock)
    assert page.review.feature["area_m2"] == pytest.approx(0.0302, rel=0.06)
    press("C")
    click(at(101, 401))
    click(at(448, 548))
    settle(dock)
    crack = page.review.feature
    assert (crack["class"], crack["status"], len(crack["id"])) == ("crack", "manual", 36)
    assert crack["length_m"] == pytest.approx(1, rel=0.03)
    assert crack["width_mm"] == pytest.approx(6, abs=1)
    push(page.save)
    settle(dock)
    assert stored(page, "SELECT count(*) FROM cracks") == [(2,)]


def test_measures_follow_every_tool(page):
    def loss():
        pause(0.05)
        total = page.survey.ledger.totals["loss"]
        return total.count, total.area_m2

    press("X")
    drag(at(600, 200), at(700, 250))
    assert loss() == (4, pytest.approx(0.0784, rel=0.02))
    press("S")
    drag(at(150, 80), at(150, 220))
    assert loss() == (5, pytest.approx(0.0784, rel=0.02))
    assert len(set(rows(page, "id"))) == 6
    press("V")
    drag(at(90, 90), at(210, 210))
    press("M")
    count, merged = loss()
    assert count == 4
    press("E")
    drag(at(150, 80), at(150, 220))
    assert 0.002 < merged - loss()[1] < 0.02
    press("B")
    drag(at(150, 110), at(150, 190))
    assert loss()[1] == pytest.approx(merged, rel=0.02)

    layer = page.survey.layer
    layer.beginEditCommand("QGIS's own tool")
    layer.changeGeometry(
        page.review.current, QgsGeometry.fromRect(QgsRectangle(*at(0, 50), *at(50, 0)))
    )
    layer.endEditCommand()
    assert page.review.feature["area_m2"] == pytest.approx(0.01)
    layer.undoStack().undo()
    assert loss()[1] == pytest.approx(merged, rel=0.02)


def test_mapping_again_keeps_unsaved_work(dock, page):
    press("Right", "R", "A")
    show_all()
    press("X")
    drag(at(600, 200), at(700, 250))
    before = rows(page, "id", "status")
    dock.tabs.setCurrentIndex(0)
    push(dock.mapping.run)
    settle(dock)
    assert rows(page, "id", "status") == before
    assert sorted(stored(page, "SELECT id, status FROM damage")) == sorted(before)


def test_review_teach_and_map_again(dock, project, model):
    dock.mapping.model.choose(str(model.with_name("first stage")))
    push(dock.mapping.run)
    settle(dock)
    page = dock.reviewing
    show_all()
    page.drawing.choose("box")
    page.drawing.choose_class("erosion")
    drag(at(100, 100), at(200, 200))
    dock.tabs.setCurrentIndex(2)
    dock.teaching.settings = {"STEPS": 3}
    push(dock.teaching.learn)
    wait_until(
        lambda: (
            project.mapLayersByName("What changed")
            or "Mapped again" in dock.status.message.text()
            or not (dock.status.job or requests.waiting())
        ),
        300,
    )
    settle(dock)
    assert "Mapped again" in dock.status.message.text()
    assert stored(page, "SELECT model FROM runs") == [("starter",), ("wall_survey_model_1",)]
    assert "erosion" in stored(page, "SELECT classes FROM runs")[1][0]
    assert ("erosion", "manual") in rows(page, "class", "status")


def test_why_colours_the_defect_in_hand_and_the_project_closes_on_it(dock, project, model):
    def ask():
        press("W")
        settle(dock)
        (heat,) = project.mapLayersByName("Why")
        return heat

    dock.mapping.model.choose(str(model.with_name("first stage")))
    push(dock.mapping.run)
    settle(dock)
    press("Right")
    heat = ask()
    assert heat.renderer().type() == "singlebandpseudocolor"
    assert heat.extent().contains(dock.reviewing.review.feature.geometry().boundingBox())
    press("W")
    wait_until(lambda: not project.mapLayersByName("Why"), 5)
    ask()
    project.clear()
    assert dock.reviewing is None and not dock.status.message.text()


def test_a_detector_gives_boxes_that_are_reviewed_and_counted_as_boxes(dock, wall, tmp_path):
    def totals():
        pause(0.05)
        items = map(page.totals.topLevelItem, range(page.totals.topLevelItemCount()))
        return [[item.text(column) for column in range(4)] for item in items]

    dock.mapping.open_image(shutil.copy(wall.with_name("weeds.tif"), tmp_path / "weeds.tif"))
    dock.mapping.model.choose(str(wall.with_name("weeds.onnx")))
    settle(dock)
    assert dock.mapping.run.text() == "Detect as boxes"
    push(dock.mapping.run)
    settle(dock)
    page = dock.reviewing
    assert totals() == [["Plant, boxes", "2", "(0.0520)", ""]]
    assert page.about_boxes.isVisible()
    page.review.go_to(max(page.survey.layer.getFeatures(), key=lambda one: one["area_m2"]).id())
    assert "In a box of 0.0400 m²" in page.defect.text()
    press("R")
    show_all()
    press("X")
    drag(at(340, 320), at(440, 420))
    press("B")
    drag(at(310, 310), at(350, 310))
    outline, boxes = totals()
    assert (outline[:2], boxes[:2]) == (["Plant", "1"], ["Plant, boxes", "2"])
    assert page.survey.ledger.totals["plant"].boxed_m2 == pytest.approx(0.052, rel=0.03)
    page.survey.layer.selectByExpression("drawn_as = 'box' AND status != 'rejected'")
    press("M")
    assert page.review.feature["area_m2"] == pytest.approx(0.28 * 0.24, rel=0.03)
    push(page.save)
    settle(dock)
    assert sorted(stored(page, "SELECT drawn_as, status FROM damage")) == [
        *(("box", "manual"), ("box", "rejected"), ("outline", "manual"))
    ]


def test_two_clicks_give_a_photo_its_scale(dock, wall, tmp_path):
    dock.mapping.open_image(shutil.copy(wall.with_name("no scale.png"), tmp_path / "photo.png"))
    settle(dock)
    assert "no scale" in dock.mapping.scale.text()
    push(dock.mapping.set_scale)
    click((100, -300))
    click((700, -300))
    pause(0.1)
    type_text("120 cm")
    press("Return")
    pause(0.1)
    push(dock.mapping.run)
    settle(dock)
    assert rows(dock.reviewing, "area_m2")[0][0] == pytest.approx(0.04, rel=0.02)


def test_a_print_at_true_scale_with_an_atlas(page, project, tmp_path):
    image = page.survey.image.path
    grid = {"INPUT": image, "METHOD": "grid", "SIZE": 0.8, "OUTPUT": str(tmp_path / "u.gpkg")}
    units = processing.run("lithoscope:units", grid)["OUTPUT"]
    given = {"INPUT": page.survey.layer, "TITLE": "[% 1 + 1 %]", "PAPER": "A4"}
    whole = processing.run("lithoscope:layout", given)
    layout = project.layoutManager().layoutByName(whole["LAYOUT"])
    assert whole["SCALE"] == 10
    assert layout.referenceMap().scale() == pytest.approx(10, rel=0.002)
    given |= {"UNITS": units, "OUTPUT": str(tmp_path / "atlas.pdf")}
    atlas = project.layoutManager().layoutByName(
        processing.run("lithoscope:layout", given)["LAYOUT"]
    )
    assert atlas.atlas().count() == 4
    assert (tmp_path / "atlas.pdf").read_bytes().count(b"/Type /Page\n") == 4


def test_selecting_a_statue_shows_its_references(page, project, tmp_path):
    given = {"INPUT": page.survey.image.path, "UNITS": page.survey.layer, "METHOD": "ahash"}
    result = processing.run("lithoscope:similarity", given | {"OUTPUT": str(tmp_path / "out")})
    statues = project.addMapLayer(QgsVectorLayer(result["STATUES"], "statues"))
    statues.selectByIds([1])
    QgsApplication.processEvents()
    pictures = desktop().references.pictures
    assert pictures.count() == 1 + len((statues.getFeature(1)["references"] or "").split())
    assert not pictures.item(0).icon().isNull()


def test_deviation_opens_styled(project, tmp_path):
    steps = [step / 100 for step in range(60)]
    for name, depth in (("later", 0.01), ("earlier", 0)):
        lines = (f"{x} {depth * (x > 0.3)} {z}\n" for x in steps for z in steps)
        (tmp_path / f"{name}.xyz").write_text("".join(lines))
    files = {"INPUT": "later.xyz", "REFERENCE": "earlier.xyz", "OUTPUT": "patches.gpkg"}
    files["RASTER"] = "raster.tif"
    given = {key: str(tmp_path / name) for key, name in files.items()}
    processing.runAndLoadResults("lithoscope:deviation", given | {"VIEWPOINT": "0,-5,0"})
    styles = {layer.name(): layer.renderer().type() for layer in project.mapLayers().values()}
    assert styles == {"patches": "categorizedSymbol", "raster": "singlebandpseudocolor"}


def test_the_exports_chain_after_mapping(page, tmp_path):
    for tool, name in (("ifc", "m.ifc"), ("dxf", "p.dxf"), ("archive", "bag")):
        given = {"INPUT": f"{page.survey.path}|layername=damage", "OUTPUT": str(tmp_path / name)}
        assert processing.run(f"lithoscope:export_{tool}", given)["COUNT"] == 4
    report = {"INPUT": page.survey.layer, "OUTPUT": str(tmp_path / "r.pdf")}
    processing.run("lithoscope:report", report)
    assert (tmp_path / "r.pdf").read_bytes().startswith(b"%PDF")
