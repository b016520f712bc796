import json
import uuid
from pathlib import Path

import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.validate
import numpy as np
import pytest
from affine import Affine
from ifcopenshell.util import classification, element, geolocation, shape
from ifctester import ids

import lithoscope
from lithoscope.frames.placing import LOCAL_METRES
from surveyed import review, survey_of
from synthetic import features

WALLS = {
    "Duplex_A_20110907": "2O2Fr$t4X7Zf8NOew3FKau",
    "TallBuilding": "0ZBert7zf3GhThdO12NKAr",
    "AC20-FZK-Haus": "2XPyKWY018sA1ygZKgQPtU",
    "Building-Architecture": "1AQAupaRP1txwK1AGiN61V",
}
FACADE = {"crs": LOCAL_METRES, "transform": Affine(0.001, 0, 0, 0, -0.001, 0.6)}
IDS = Path(lithoscope.__file__).parent / "exports/ifc/damage.ids"


def mesh(product):
    settings = ifcopenshell.geom.settings()
    settings.set("use-world-coords", True)
    return ifcopenshell.geom.create_shape(settings, product)


def corners(product):
    made = mesh(product)
    return np.reshape(made.geometry.verts, (-1, 3))


def damage(model):
    return [one for one in model.by_type("IfcElement") if one.ObjectType == "Damage"]


def largest(model):
    return max(
        damage(model), key=lambda one: element.get_pset(one, "Lithoscope_Quantities", "Area")
    )


def faults(model, rules=False):
    logger = ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(model, logger, express_rules=rules)
    return [str(one["message"])[:300] for one in logger.statements]


def meets_the_ids(model):
    specifications = ids.open(str(IDS), validate=True)
    specifications.validate(model)
    (only,) = specifications.specifications
    return only.status and len(only.applicable_entities) == len(damage(model))


def write_frame(path, origin, u_axis, v_axis=(0, 0, 1), **more):
    vectors = {"origin": origin, "u_axis": u_axis, "v_axis": v_axis}
    path.write_text(json.dumps({name: list(map(float, v)) for name, v in vectors.items()} | more))
    return path


@pytest.fixture
def survey(tmp_path, colour_model):
    made = survey_of(tmp_path, colour_model, place=FACADE)
    return review(made, "status = 'rejected'", "area_px = 2500")


@pytest.mark.parametrize("name", WALLS)
def test_in_the_right_place_on_each_host(data, survey, tmp_path, name):
    path = data / f"ifc/{name}.ifc"
    host = ifcopenshell.open(path)
    points = corners(host.by_guid(WALLS[name]))
    low, high = points.min(axis=0), points.max(axis=0)
    along = np.eye(3)[np.argmax((high - low)[:2])]
    origin = low + 0.02 * along + [0, 0, 0.3]
    frame = write_frame(tmp_path / "f.json", origin, along)
    if host.schema == "IFC4" and host.by_type("IfcMapConversion"):
        turn = np.array([[0.5, np.sqrt(0.75), 0], [-np.sqrt(0.75), 0.5, 0], [0, 0, 1]])
        on_grid = np.array(geolocation.auto_xyz2enh(host, *(1000 * origin))) / 1000
        write_frame(frame, on_grid, along @ turn, crs="EPSG:32760")
    result = lithoscope.export_ifc(survey, host=path, frame=frame, output=tmp_path / "out.ifc")
    model = ifcopenshell.open(result.output)
    assert (model.schema, len(damage(model)), result.unrelated) == (host.schema, 3, [])
    assert all(str(model.by_id(one.id())) == str(one) for one in host)
    loss = largest(model)
    places = (corners(loss) - origin) @ np.array([along, [0, 0, 1], np.cross(along, [0, 0, 1])]).T
    assert places.min(axis=0) == pytest.approx([0.05, 0.25, 0], abs=1e-4)
    assert places.max(axis=0) == pytest.approx([0.45, 0.55, 0.002], abs=1e-4)
    solid = mesh(loss)
    assert shape.get_volume(solid.geometry) == pytest.approx(0.11 * 0.002, rel=1e-3)
    assert loss.ConnectedFrom[0].RelatingElement.is_a("IfcWall")
    assert element.get_container(loss).is_a("IfcBuildingStorey")
    assert element.get_pset(loss, "Lithoscope_Quantities", "Area") == pytest.approx(0.11)
    assert meets_the_ids(model)
    if len(list(host)) < 10_000:
        assert faults(model) == faults(host)

    review(survey, "status = 'rejected'", "area_px = 20000")
    again = lithoscope.export_ifc(
        survey, host=result.output, frame=frame, output=tmp_path / "2.ifc"
    )
    fresh = lithoscope.export_ifc(survey, host=path, frame=frame, output=tmp_path / "3.ifc")
    updated = ifcopenshell.open(again.output)
    assert len(list(updated)) == len(list(ifcopenshell.open(fresh.output)))
    assert (len(damage(updated)), largest(updated).GlobalId) == (2, loss.GlobalId)


@pytest.mark.parametrize("schema", ["IFC4", "IFC4X3"])
def test_without_a_host_it_is_valid_and_georeferenced(tmp_path, colour_model, schema):
    from bcf import bcfxml

    survey = review(survey_of(tmp_path, colour_model), "note = 'l''été 裂缝'")
    result = lithoscope.export_ifc(
        survey, output=tmp_path / "m.ifc", schema=schema, bcf=tmp_path / "t.bcf"
    )
    model = ifcopenshell.open(result.output)
    assert faults(model, rules=schema == "IFC4") == []
    assert meets_the_ids(model)
    assert model.by_type("IfcProjectedCRS")[0].Name == "EPSG:32633"
    loss = largest(model)
    corner = geolocation.auto_xyz2enh(model, *corners(loss).min(axis=0))
    assert corner == pytest.approx((500_000.05, 5_499_999.65, 0), abs=1e-4)
    assert element.get_pset(loss, "Lithoscope_Damage", "Note") == "l'été 裂缝"
    names = {str(uuid.UUID(ifcopenshell.guid.expand(one.GlobalId))) for one in damage(model)}
    assert names == {row["id"] for row in features(survey)}
    (crack,) = (one for one in damage(model) if one.Name == "Crack")
    assert {one[1] for one in classification.get_references(crack)} == {"Crack", "300209168"}
    topics = bcfxml.load(result.bcf)
    (topic,) = topics.topics.values()
    (view,) = topic.viewpoints.values()
    assert view.get_selected_guids() == [loss.GlobalId]


def test_round_a_column_and_off_every_element(data, survey, tmp_path):
    frame = write_frame(tmp_path / "f.json", (100, 0, 0), (1, 0, 0), radius=0.5)
    host = data / "ifc/Building-Architecture.ifc"
    result = lithoscope.export_ifc(survey, host=host, frame=frame, output=tmp_path / "m.ifc")
    assert len(result.unrelated) == 3
    model = ifcopenshell.open(result.output)
    radii = np.linalg.norm(corners(largest(model))[:, :2] - (100, 0.5), axis=1)
    assert 0.5 <= radii.min() < radii.max() < 0.503


def test_surface_features_and_refusals(data, survey, tmp_path):
    host = tmp_path / "host.ifc"
    host.write_bytes(whole := (data / "ifc/Building-Architecture.ifc").read_bytes())
    model = ifcopenshell.open(host)
    low = corners(model.by_guid(WALLS["Building-Architecture"])).min(axis=0)
    frame = write_frame(tmp_path / "f.json", low + np.array([0, 0, 0.3]), (0, 1, 0))
    options = {"host": host, "frame": frame, "entity": "surface-feature"}
    made = ifcopenshell.open(
        lithoscope.export_ifc(survey, output=tmp_path / "m.ifc", **options).output
    )
    assert element.get_aggregate(largest(made)).is_a("IfcWall")
    assert faults(made) == faults(model)
    with pytest.raises(lithoscope.LithoscopeError, match="also an input"):
        lithoscope.export_ifc(survey, output=host, **options)
    host.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(lithoscope.LithoscopeError, match="truncated"):
        lithoscope.export_ifc(survey, output=tmp_path / "new.ifc", **options)
    assert not (tmp_path / "new.ifc").exists()
