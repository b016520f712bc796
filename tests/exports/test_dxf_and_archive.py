import csv
from xml.etree import ElementTree

import bagit
import ezdxf
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine

import lithoscope
from lithoscope.frames.placing import LOCAL_METRES
from lithoscope.survey.reading import read_survey
from surveyed import draw_wall, review, survey_of

FACADE = {"crs": LOCAL_METRES, "transform": Affine(0.001, 0, 0, 0, -0.001, 0.6)}
# At 60° N, where a metre of Web Mercator is half a metre of ground.
MERCATOR = {"crs": "EPSG:3857", "transform": Affine(0.002, 0, 1_669_792, 0, -0.002, 8_399_738)}


def reviewed(folder, model, place=None):
    survey = survey_of(folder, model, place=place, building="A & B <église>")
    review(survey, "note = '=cmd 裂缝'", "class = 'crack'")
    return review(survey, "status = 'rejected', note = 'secret'", "area_px = 2500")


@pytest.mark.parametrize("place", [None, FACADE, MERCATOR])
def test_the_plan_reads_back_with_the_same_areas(tmp_path, colour_model, place):
    survey = reviewed(tmp_path, colour_model, place)
    plan = ezdxf.readfile(lithoscope.export_dxf(survey, output=tmp_path / "p.dxf").output)
    audit, space = plan.audit(), plan.modelspace()
    assert (audit.errors, audit.fixes, plan.units) == ([], [], ezdxf.units.M)
    losses = []
    for hatch in space.query("HATCH[layer=='DAMAGE_LOSS']"):
        outer, *holes = ([corner[:2] for corner in path.vertices] for path in hatch.paths)
        losses.append(shapely.Polygon(outer, holes))
    assert sorted(shapely.area(losses)) == pytest.approx([0.02, 0.11], rel=0.005)
    (line,) = space.query("LWPOLYLINE[layer=='DAMAGE_CRACK_CENTRE_LINES']")
    assert shapely.LineString(line.get_points("xy")).length == pytest.approx(0.5, rel=0.02)
    (image,) = space.query("IMAGE")
    hole = image.dxf.insert + image.dxf.u_pixel * 150 + image.dxf.v_pixel * 450
    ring = max(losses, key=lambda one: one.area).interiors[0]
    assert ring.centroid.coords[0] == pytest.approx((hole.x, hole.y), abs=1e-4)
    assert (tmp_path / image.image_def.dxf.filename).is_file()


@pytest.mark.parametrize("place", [None, FACADE, {"crs": None, "transform": None}])
def test_the_package(tmp_path, colour_model, place):
    (folder := tmp_path / "private client").mkdir()
    survey = reviewed(folder, colour_model, place)
    bag = lithoscope.export_archive(survey, output=tmp_path / "bag", orthophoto=True).output
    bagit.Bag(str(bag)).validate()
    data = bag / "data"
    for path in filter(lambda one: one.is_file(), bag.rglob("*")):
        for leak in (b"private client", tmp_path.name.encode(), b"secret", b"../"):
            assert path.suffix in (".pdf", ".tif") or leak not in path.read_bytes(), (path, leak)
        if path.suffix in (".xml", ".sld", ".qml", ".gml", ".xsd"):
            ElementTree.parse(path)
    title = ElementTree.parse(data / "metadata/dublin_core.xml").getroot()[0].text
    assert title == "Damage survey of A & B <église>"
    kept, original = read_survey(data / "survey.gpkg"), read_survey(survey).counted
    assert [(d.id, d.measures) for d in kept.defects] == [(d.id, d.measures) for d in original]
    for copy in ("gml/damage.gml", "shapefile/damage.shp"):
        meta, _, shapes, columns = pyogrio.raw.read(data / copy)
        expected = [one.shape.area for one in original]
        assert shapely.area(shapely.from_wkb(shapes)) == pytest.approx(expected, rel=1e-5)
        assert "=cmd 裂缝" in columns[list(meta["fields"]).index("note")]
    with rasterio.open(kept.image) as image:
        assert (image.read().transpose(1, 2, 0) == draw_wall()).all()
    rows = list(csv.DictReader((data / "arches.csv").read_text("utf-8-sig").splitlines()))
    assert [row["ResourceID"] for row in rows] == [one.id for one in original]
    on_earth = place is None
    assert (data / "geojson").exists() == on_earth == bool(rows[0]["geometry"])
    assert ("BoundingBox" in (data / "metadata/iso19139.xml").read_text("utf-8")) == on_earth
    if on_earth:
        assert shapely.from_wkt(rows[0]["geometry"]).centroid.x == pytest.approx(15, abs=1e-4)
    dictionary = (data / "metadata/data_dictionary.csv").read_text("utf-8")
    assert "Added by the surveyor" not in dictionary


def test_only_our_own_untouched_package_is_replaced(tmp_path, colour_model):
    survey, bag = reviewed(tmp_path, colour_model), tmp_path / "bag"
    for _ in range(2):
        lithoscope.export_archive(survey, output=bag)
    (bag / "data/mine.txt").touch()
    with pytest.raises(lithoscope.LithoscopeError, match=r"mine\.txt"):
        lithoscope.export_archive(survey, output=bag)
    assert (bag / "data/mine.txt").exists()
