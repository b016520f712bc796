"""What a surveyor does to defects. Each function is one step on QGIS's undo stack."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsFeatureRequest, QgsGeometry, QgsVectorLayerUtils

from ..engine_link.errors import EngineError
from ..resources import tr
from .ledger import BOX, MANUAL, OUTLINE, REJECTED, plain
from .open_survey import OpenSurvey

# The width of a cut, in pixels: too little to change a measure.
KERF_PX = 0.001


def set_field(survey: OpenSurvey, fids: Iterable[int], name: str, value: Any, title: str) -> None:
    column = survey.layer.fields().indexOf(name)
    with survey.editing(title) as layer:
        for fid in fids:
            layer.changeAttributeValue(fid, column, value, skipDefaultValues=True)


def defects_under(survey: OpenSurvey, shape: QgsGeometry) -> list[QgsFeature]:
    """Largest first, and without the rejected."""
    near = survey.layer.getFeatures(QgsFeatureRequest(shape.boundingBox()))
    touched = [one for one in near if one["status"] != REJECTED and _valid(one).intersects(shape)]
    return sorted(touched, key=lambda one: -one.geometry().area())


def paint(survey: OpenSurvey, shape: QgsGeometry, key: str) -> int:
    """Add to the outlines of that class that the shape touches, or make a new one. Gives its id."""
    under = defects_under(survey, shape)
    touched = [one for one in under if one["class"] == key and not _is_box(survey, one)]
    with survey.editing(tr("Draw damage")):
        if touched:
            return _join(survey, touched, shape)
        return _add(survey, shape, {"class": key, "status": MANUAL, "drawn_as": OUTLINE})


def add_box(survey: OpenSurvey, shape: QgsGeometry, key: str) -> int:
    """It stays apart from the boxes that it overlaps, since each stands for one object."""
    with survey.editing(tr("Draw a box")):
        return _add(survey, shape, {"class": key, "status": MANUAL, "drawn_as": BOX})


def erase(survey: OpenSurvey, shape: QgsGeometry, current: int | None) -> None:
    """One that is erased whole is rejected instead, so that no later run brings it back."""
    targets = _targets(survey, shape, current)
    with survey.editing(tr("Erase damage")) as layer:
        for one in targets:
            rest = _polygons(_valid(one).difference(shape))
            if rest.isEmpty():
                layer.changeAttributeValue(one.id(), one.fieldNameIndex("status"), REJECTED)
            else:
                layer.changeGeometry(one.id(), rest)


def split(survey: OpenSurvey, line: QgsGeometry, current: int | None) -> None:
    """The largest piece keeps the defect's id."""
    assert survey.image
    kerf = KERF_PX * survey.image.pixel_units
    cut = [(one, _pieces(_valid(one), line, kerf)) for one in _targets(survey, line, current)]
    if not any(pieces for _, pieces in cut):
        raise EngineError(tr("Nothing was cut in two. Draw the line right across a defect."))
    with survey.editing(tr("Split damage")) as layer:
        for one, pieces in cut:
            values = {name: one[name] for name in one.fields().names() if name not in ("fid", "id")}
            for piece in pieces[1:]:
                _add(survey, piece, values)
            if pieces:
                layer.changeGeometry(one.id(), pieces[0])


def merge(survey: OpenSurvey, fids: Sequence[int]) -> int:
    features = list(survey.layer.getFeatures(QgsFeatureRequest().setFilterFids(list(fids))))
    features = [one for one in features if one["status"] != REJECTED]
    if len(features) < 2:
        raise EngineError(tr("Select the defects to merge first: Pick, with Shift or a box."))
    if len({plain(one["class"]) for one in features}) > 1:
        raise EngineError(tr("These defects are of different classes. Give them one class first."))
    boxes = [one.geometry() for one in features if _is_box(survey, one)]
    if 0 < len(boxes) < len(features):
        raise EngineError(tr("A box cannot be merged with an outline. Reject one of them."))
    around = [QgsGeometry.fromRect(QgsGeometry.unaryUnion(boxes).boundingBox())] if boxes else []
    with survey.editing(tr("Merge damage")):
        return _join(survey, sorted(features, key=lambda one: -one.geometry().area()), *around)


def _is_box(survey: OpenSurvey, feature: QgsFeature) -> bool:
    return survey.ledger.rows[feature.id()].drawn_as == BOX


def _targets(survey: OpenSurvey, shape: QgsGeometry, current: int | None) -> list[QgsFeature]:
    """Classes overlap, so the defect in hand is changed alone if it is touched."""
    touched = defects_under(survey, shape)
    if not touched:
        raise EngineError(tr("There is no defect there."))
    return [one for one in touched if one.id() == current] or touched


def _add(survey: OpenSurvey, shape: QgsGeometry, values: dict[str, Any]) -> int:
    layer = survey.layer
    feature = QgsVectorLayerUtils.createFeature(layer, _polygons(shape))
    for name, value in values.items():
        # A survey of format 1 has no field drawn_as.
        if feature.fieldNameIndex(name) >= 0:
            feature[name] = value
    added: list[int] = []
    connection = layer.featureAdded.connect(added.append)
    layer.addFeature(feature)
    layer.featureAdded.disconnect(connection)
    return added[0]


def _join(survey: OpenSurvey, features: Sequence[QgsFeature], *more: QgsGeometry) -> int:
    """The first takes in the others, with their notes, the worst grade and what it left blank."""
    layer, (kept, *others) = survey.layer, features
    whole = QgsGeometry.unaryUnion([*map(_valid, features), *more])
    layer.changeGeometry(kept.id(), _polygons(whole))
    for column, name in enumerate(kept.fields().names()):
        values = list(dict.fromkeys(plain(one[column]) for one in features if one[column]))
        if name == "note" and len(values) > 1:
            layer.changeAttributeValue(kept.id(), column, "\n".join(values))
        elif name == "grade" and len(values) > 1:
            layer.changeAttributeValue(kept.id(), column, max(values))
        elif values and plain(kept[column]) is None:
            layer.changeAttributeValue(kept.id(), column, values[0])
    layer.deleteFeatures([one.id() for one in others])
    return kept.id()


def _pieces(shape: QgsGeometry, line: QgsGeometry, kerf: float) -> list[QgsGeometry]:
    """Largest first, or none if the line does not cut. Parts that meet at a corner stay one."""
    rest = shape.difference(line.buffer(kerf / 2, 1))
    before, after = (one.buffer(kerf / 8, 1).asGeometryCollection() for one in (shape, rest))
    if len(after) <= len(before):
        return []
    return sorted((_polygons(rest.intersection(one)) for one in after), key=lambda p: -p.area())


def _valid(feature: QgsFeature) -> QgsGeometry:
    shape = feature.geometry()
    return shape if shape.isGeosValid() else _polygons(shape.makeValid())


def _polygons(shape: QgsGeometry) -> QgsGeometry:
    polygons = QgsGeometry(shape)
    polygons.convertGeometryCollectionToSubclass(Qgis.GeometryType.Polygon)
    polygons.convertToMultiType()
    return polygons
