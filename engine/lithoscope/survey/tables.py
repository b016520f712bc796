"""A survey's layers, and defects as their rows."""

import functools
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import shapely
from rasterio.crs import CRS

from lithoscope.survey.defects import BOX, OUTLINE, Defect, Measures, digests, multipolygons
from lithoscope.survey.geopackage import GeoPackage
from lithoscope.survey.runs import RUN_COLUMNS, Run, has_boxes, has_lines
from lithoscope.survey.styles import grade_style, layer_style
from lithoscope.survey.taxonomy import load_taxonomy

MEASURES = {**dict.fromkeys(Measures._fields, "REAL"), "below_resolution": "BOOLEAN"}
DAMAGE = {
    **dict.fromkeys(("id", "class", "material", "grade"), "TEXT"),
    "confidence": "REAL",
    **MEASURES,
    **dict.fromkeys(("status", "note", "run_id"), "TEXT"),
    # The shape that the measures belong to, and the class and shape that the model gave.
    **dict.fromkeys(("shape_digest", "predicted_class", "predicted_digest"), "TEXT"),
    # A survey of format 1 lacks these, and holds only outlines.
    **dict.fromkeys(("drawn_as", "predicted_material", "predicted_grade"), "TEXT"),
}
# What a run says of a finding besides its class, shape and measures.
PREDICTED = (
    "confidence",
    "material",
    "predicted_material",
    "grade",
    "predicted_grade",
    "drawn_as",
    "run_id",
)
# `deviation` adds these, so they are no sign of a person.
FROM_CLOUD = {
    "depth_mm": "REAL",
    "max_depth_mm": "REAL",
    "volume_m3": "REAL",
    "cloud_confirms": "BOOLEAN",
}
LINE_MEASURES = tuple(name for name in MEASURES if not name.startswith("area"))
CRACKS = {
    **dict.fromkeys(("damage_id", "class", "status"), "TEXT"),
    **{name: MEASURES[name] for name in LINE_MEASURES},
}
LAYERS = {
    "damage": (DAMAGE, "MULTIPOLYGON"),
    "cracks": (CRACKS, "MULTILINESTRING"),
    "coverage": ({"run_id": "TEXT"}, "MULTIPOLYGON"),
    "runs": (RUN_COLUMNS, ""),
}
# Centre lines follow their defects in any program, with or without the plugin.
LINKS = (
    "CREATE INDEX IF NOT EXISTS damage_by_id ON damage (id)",
    "CREATE INDEX IF NOT EXISTS cracks_by_damage ON cracks (damage_id)",
    """CREATE TRIGGER IF NOT EXISTS cracks_follow_review AFTER UPDATE OF status, class ON damage
    BEGIN UPDATE cracks SET status = NEW.status, class = NEW.class WHERE damage_id = NEW.id; END""",
    """CREATE TRIGGER IF NOT EXISTS cracks_follow_deletion AFTER DELETE ON damage
    WHEN NOT EXISTS (SELECT 1 FROM damage WHERE id = OLD.id)
    BEGIN DELETE FROM cracks WHERE damage_id = OLD.id; END""",
)
UNCLASSIFIED = "unclassified"
IDENTIFIERS = uuid.UUID("6f1d2c1e-52b4-4f0e-9b7a-3c9a1d5e8f42")


@dataclass(frozen=True, slots=True)
class Stored:
    """A row of `damage`. It is `touched` if a person did anything to it, however small.

    It is `stale` if its measures, its id or its status no longer fit it.
    """

    rowid: int
    defect: Defect
    touched: bool
    stale: bool
    predicted_class: str | None
    predicted_digest: str | None


def ensure_layers(package: GeoPackage, crs: CRS | None) -> None:
    for name, (columns, geometry) in LAYERS.items():
        package.ensure_table(name, columns, geometry, crs)
    for statement in LINKS:
        package.execute(statement)


def store_styles(package: GeoPackage, keys: Sequence[str]) -> None:
    for style in _styles(tuple(keys)):
        package.store_style(*style)


@functools.lru_cache(maxsize=8)
def _styles(keys: tuple[str, ...]) -> list[tuple[str, str, str, bool]]:
    """Writing them out takes longer than mapping a small photo."""
    taxonomy = load_taxonomy()
    classes = [taxonomy.describe(key) for key in keys]
    layers = ("damage", "cracks", "coverage")
    usual = [(layer, "Lithoscope", layer_style(layer, classes), True) for layer in layers]
    return [*usual, ("damage", "By grade", grade_style(classes), False)]


def add_predictions(package: GeoPackage, defects: Sequence[Defect], run: Run) -> None:
    """The same finding on the same image always gets the same id."""
    shapes = [one.shape for one in defects]
    rows, named = [], []
    for one, digest in zip(defects, digests(shapes), strict=True):
        name = str(uuid.uuid5(IDENTIFIERS, f"{run.image_sha256} {one.key} {digest}"))
        found = (name, one.status, one.note, one.key, one.key, digest, digest, *one.measures)
        rows.append((*found, *predicted_values(one, run)))
        if one.lines is not None:
            named.append(replace(one, id=name))
    fields = "id status note class predicted_class shape_digest predicted_digest"
    package.insert("damage", [*fields.split(), *MEASURES, *PREDICTED], rows, shapes)
    _add_lines(package, named)


def predicted_values(one: Defect, run: Run) -> tuple[Any, ...]:
    """For the fields `PREDICTED`."""
    drawn_as = BOX if run.gives_boxes else one.drawn_as
    return one.confidence, one.material, one.material, one.grade, one.grade, drawn_as, run.run_id


def store_measures(package: GeoPackage, rowids: Sequence[int], defects: Sequence[Defect]) -> None:
    """Write what `read_damage` worked out for defects, and leave the rest as it is."""
    rows = [
        (one.id, one.status, one.drawn_as, *one.measures, digest)
        for one, digest in zip(defects, digests([one.shape for one in defects]), strict=True)
    ]
    package.update("damage", rowids, ["id", "status", "drawn_as", *MEASURES, "shape_digest"], rows)
    package.delete("cracks", [one.id for one in defects], "damage_id")
    _add_lines(package, [one for one in defects if one.lines is not None])


def _add_lines(package: GeoPackage, defects: Sequence[Defect]) -> None:
    rows = [
        (one.id, one.key, one.status, *(getattr(one.measures, name) for name in LINE_MEASURES))
        for one in defects
    ]
    package.insert("cracks", list(CRACKS), rows, [one.lines for one in defects])


def read_damage(package: GeoPackage, runs: Sequence[Run], only_stale: bool = False) -> list[Stored]:
    """The rows that have an area."""
    table = package.read("damage")
    lines: dict[str, Any] = {}
    if package.has("cracks") and not only_stale:
        cracks = package.read("cracks")
        lines = dict(zip(cracks.column("damage_id"), cracks.shapes, strict=True))
    linear = functools.cache(lambda key: has_lines(key, runs))
    box_runs = {run.run_id for run in runs if run.gives_boxes}
    # A material that a run filled in is no sign of a person.
    filled_in = {None, "", *(run.parameters.get("material") for run in runs)}
    own_columns = [table.columns[name] for name in table.columns.keys() - {*DAMAGE, *FROM_CLOUD}]
    measures = zip(*map(table.column, MEASURES), strict=True)
    described = zip(*(table.column(name) for name in DAMAGE if name not in MEASURES), strict=True)
    stored, taken = [], set()
    for index, (row, values, digest) in enumerate(
        zip(described, measures, digests(table.shapes), strict=True)
    ):
        name, key, material, grade, confidence, typed, note, run_id, measured, *predicted = row[:-3]
        drawn_as, predicted_material, predicted_grade = row[-3:]
        key = str(key or "").strip() or UNCLASSIFIED
        status = str(typed or "").strip().lower() or "manual"
        # Splitting or copying a feature copies its id.
        unnamed = not name or name in taken
        taken.add(name)
        edited = predicted != [key, digest]
        shape = table.shapes[index]
        if drawn_as in (BOX, OUTLINE):
            boxed = drawn_as == BOX
        elif drawn_as:
            boxed = str(drawn_as).strip().lower().startswith(BOX)
        elif run_id:
            boxed = run_id in box_runs
        else:
            # Whoever draws four corners among a detector's boxes has drawn one more.
            boxed = shapely.get_num_coordinates(shape) == 5 and has_boxes(key, runs)
        redrawn = run_id in box_runs and not boxed
        lined = Measures._make(values).below_resolution is not None
        reclassed = (edited or boxed or redrawn) and lined != (linear(key) and not boxed)
        stale = unnamed or status != typed or measured != digest or reclassed
        if only_stale and not stale:
            continue
        if edited or not isinstance(shape, shapely.MultiPolygon):
            shape = multipolygons([shape])[0]
            if shape.is_empty:
                continue
        touched = (
            bool(edited or unnamed or redrawn or note)
            or status != "predicted"
            or (grade or None) != predicted_grade
            or (material not in filled_in and material != predicted_material)
            or any(column[index] not in (None, "") for column in own_columns)
        )
        defect = Defect(
            key,
            shape,
            Measures._make(map(_number, values)),
            lines.get(name),
            _number(confidence),
            str(uuid.uuid5(IDENTIFIERS, f"{table.rowids[index]} {digest}")) if unnamed else name,
            status,
            material or None,
            grade or None,
            note or None,
            run_id,
            edited,
            bool(boxed),
            graded_by_model=bool(grade) and grade == predicted_grade,
        )
        stored.append(Stored(table.rowids[index], defect, touched, stale, *predicted))
    return stored


def _number(value: Any) -> float | None:
    """A program that saves an empty column again may make it one of text."""
    return None if value is None or value == "" else float(value)


def read_coverage(package: GeoPackage) -> list[tuple[int, str, shapely.MultiPolygon]]:
    """Each row's number, run and shape."""
    if not package.has("coverage"):
        return []
    table = package.read("coverage")
    return list(zip(table.rowids, table.column("run_id"), multipolygons(table.shapes), strict=True))
