"""Coordinates that have broken other programs, taken through to the last export."""

import ezdxf
import ifcopenshell
import ifcopenshell.api.context
import ifcopenshell.api.geometry
import ifcopenshell.api.project
import ifcopenshell.api.root
import ifcopenshell.api.unit
import ifcopenshell.geom
import numpy as np
import openpyxl
import pytest
import shapely
from affine import Affine
from ifcopenshell.util import element, geolocation
from synthetic_scans import masonry, write_las
from synthetic_scans import wall as scan

import lithoscope
from lithoscope import LithoscopeError
from lithoscope.clouds.reading import read_cloud
from lithoscope.frames.file import read_frame
from lithoscope.frames.placing import LOCAL_METRES
from surveyed import survey_of
from synthetic import RED, UTM, features, wall, write_polygons

FAR = np.array([500_000.0, 5_500_000, 100])
FACADE = {"crs": LOCAL_METRES, "transform": Affine(0.01, 0, 0, 0, -0.01, 1.3)}


@pytest.fixture(scope="module")
def square_metre():
    """At 1 cm a pixel."""
    rgb = wall(130, 140)
    rgb[10:110, 20:120] = RED
    return rgb


def test_local_systems_that_differ_only_in_a_spelling_overlay(tmp_path, colour_model, square_metre):
    half = [shapely.box(0, 0, 0.7, 1.3)]
    layer = write_polygons(tmp_path / "u.shp", half, None, id=["left"])
    layer.with_suffix(".prj").write_text('LOCAL_CS["Local Coordinates (m)",UNIT["Meter",1.0]]')
    survey = survey_of(tmp_path, colour_model, square_metre, place=FACADE)
    quantities = lithoscope.quantify(survey, units=layer, output=tmp_path / "q.gpkg")
    assert features(quantities.output, "units")[0]["loss_m2"] == pytest.approx(0.5)
    spelled = FACADE | {"crs": layer.with_suffix(".prj").read_text()}
    later = survey_of(tmp_path, colour_model, square_metre, "later", spelled)
    change = lithoscope.compare(survey, later, output=tmp_path / "c.gpkg")
    assert [row["change"] for row in features(change.output, "change")] == ["unchanged"]
    survey_of(tmp_path, colour_model, square_metre, place=spelled, other_image=True, aoi=layer)
    assert sum(row["area_m2"] for row in features(survey)) == pytest.approx(1)


def test_pixels_are_never_called_metres(tmp_path, colour_model, square_metre):
    bare = {"crs": None, "transform": None}
    survey = survey_of(tmp_path, colour_model, square_metre, place=bare, survey_date="2026-01-01")
    square_metre = np.where(np.arange(140)[:, None] > 125, np.uint8(RED), square_metre)
    later = survey_of(tmp_path, colour_model, square_metre, "later", bare, survey_date="2027-01-01")
    cells = lithoscope.units(tmp_path / "wall.tif", output=tmp_path / "u.gpkg", method="grid")
    table = tmp_path / "q.xlsx"
    quantities = lithoscope.quantify(survey, output=tmp_path / "q.gpkg", table=table)
    (unit,) = features(quantities.output, "units")
    assert unit["damaged_percent"] == pytest.approx(100 * 100 * 100 / (130 * 140))
    change = lithoscope.compare(survey, later, output=tmp_path / "c.gpkg")
    rows = [unit, *features(cells.output, "units"), *features(change.output, "change")]
    for sheet in openpyxl.load_workbook(table):
        header, *body = sheet.values
        rows += [dict(zip(header, row, strict=True)) for row in body]
    endings = ("_m2", "_m", "_mm", "m²)", "(m)", "(mm)")
    metric = {(k, v) for row in rows for k, v in row.items() if str(k).endswith(endings)}
    assert metric
    assert [(k, v) for k, v in metric if v is not None and v == v] == []
    plan = lithoscope.export_dxf(survey, output=tmp_path / "p.dxf")
    assert (ezdxf.readfile(plan.output).units, plan.unit) == (0, "px")
    with pytest.raises(LithoscopeError, match="has no scale"):
        lithoscope.export_ifc(survey, output=tmp_path / "m.ifc")


@pytest.mark.parametrize("suffix", [".las", ".laz", ".ply", ".csv", ".xyz"])
def test_two_millimetres_at_seven_digits_reach_each_kind_of_output(tmp_path, suffix):
    later = scan(3000, 1, lambda u, v: 0.002, noise=0) + FAR
    earlier = write_las(tmp_path / "a.las", scan(3000, 2, lambda u, v: 0, noise=0) + FAR, UTM)
    result = lithoscope.deviation(
        write_las(tmp_path / "b.las", later, UTM), earlier, output=tmp_path / "d.gpkg",
        points=tmp_path / f"p{suffix}",
    )  # fmt: skip
    assert (result.min, result.max) == pytest.approx((0.002, 0.002), abs=1e-5)
    assert np.abs(read_cloud(result.points).points - later).max() < 1e-4
    on_wall = read_frame(tmp_path / "d_frame.json").to_site(np.array([[0.5, 100.5]]))
    assert on_wall[0, 1:] == pytest.approx((FAR[1] - 0.001, 100.5), abs=0.0011, rel=0)


def test_an_alignment_at_seven_digits_is_right_to_a_tenth_of_a_millimetre(tmp_path):
    def relief(u, v):
        return masonry(u, v) + 0.1 * np.sin(5 * u) * np.cos(7 * v + u**2)

    points, shift = scan(8000, 1, relief, noise=0) + FAR, np.array([0.02, -0.03, 0.01])
    scans = write_las(tmp_path / "b.las", points + shift), write_las(tmp_path / "a.las", points)
    result = lithoscope.deviation(*scans, output=tmp_path / "d.gpkg", align=True)
    move = np.array(result.transform)
    assert np.abs((points + shift) @ move[:3, :3].T + move[:3, 3] - points).max() < 1e-4


def write_host(path, prefix, converted):
    """A wall 3 m long and 2 m high, whose south face starts at FAR, and a shape of no context."""
    api, metre = ifcopenshell.api, 1000 if prefix else 1
    file = api.project.create_file("IFC4")
    api.root.create_entity(file, "IfcProject")
    api.unit.assign_unit(file, [length := api.unit.add_si_unit(file, "LENGTHUNIT", prefix)])
    whole = api.context.add_context(file, "Model")
    body = api.context.add_context(file, "Model", "Body", "MODEL_VIEW", parent=whole)
    api.root.create_entity(file, "IfcBuilding")
    place = np.eye(4)
    if converted:
        grid = file.create_entity("IfcProjectedCRS", UTM, MapUnit=length)
        file.createIfcMapConversion(whole, grid, *(FAR * metre).tolist(), 1.0, 0.0, 1.0)
    else:
        place[:3, 3] = FAR
    for name in ("sound", "of no context"):
        product = api.root.create_entity(file, "IfcWall", name=name)
        shape = api.geometry.add_wall_representation(file, body, 3, 2, thickness=0.4)
        api.geometry.assign_representation(file, product, shape)
        api.geometry.edit_object_placement(file, product, place)
    shape.ContextOfItems = None
    file.write(path)
    return path


@pytest.mark.parametrize("prefix", [None, "MILLI"])
@pytest.mark.parametrize("converted", [True, False])
def test_a_square_metre_on_a_utm_grid_in_a_model_of_any_unit(
    tmp_path, colour_model, square_metre, prefix, converted
):
    survey = survey_of(tmp_path, colour_model, square_metre, place=FACADE)
    corners = ((0, 0), (1.4, 0), (1.4, 1.3), (0, 1.3))
    rows = "".join(f"{u},{v},{FAR[0] + u},{FAR[1]},{FAR[2] + v}\n" for u, v in corners)
    (targets := tmp_path / "targets.csv").write_text(f"u,v,x,y,z\n{rows}")
    frame = lithoscope.frame(
        tmp_path / "wall.tif", control_points=targets, crs=UTM, output=tmp_path / "f.json"
    )
    host = write_host(tmp_path / "host.ifc", prefix, converted)
    result = lithoscope.export_ifc(survey, host=host, frame=frame.output, output=tmp_path / "m.ifc")
    model = ifcopenshell.open(result.output)
    (loss,) = (one for one in model.by_type("IfcElement") if one.ObjectType == "Damage")
    settings = ifcopenshell.geom.settings()
    settings.set("use-world-coords", True)
    solid = ifcopenshell.geom.create_shape(settings, loss)
    metre = 1000 if prefix else 1
    points = np.reshape(solid.geometry.verts, (-1, 3)) * metre
    places = np.array([geolocation.auto_xyz2enh(model, *one) for one in points]) / metre - FAR
    assert places.min(axis=0) == pytest.approx([0.2, -0.002, 0.2], abs=1e-4)
    assert places.max(axis=0) == pytest.approx([1.2, 0, 1.2], abs=1e-4)
    assert element.get_pset(loss, "Lithoscope_Quantities", "Area") == pytest.approx(1)
    assert all(shape.ContextOfItems for shape in loss.Representation.Representations)
    assert result.unrelated == []


def test_the_radii_say_that_cloudcompare_asks_for_diameters(capsys):
    from lithoscope.cli import main

    with pytest.raises(SystemExit):
        main(["deviation", "--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert "Half of CloudCompare's normal diameter" in text
    assert "Half of CloudCompare's projection diameter" in text
