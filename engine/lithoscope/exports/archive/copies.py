"""The survey's data for a deposit: its GeoPackage, and copies in the formats that archives take."""

import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyogrio
import shapely
from rasterio.crs import CRS

from lithoscope.exports.handover import Handover
from lithoscope.imagery.layers import Layer, read_layer
from lithoscope.survey import tables
from lithoscope.survey.geopackage import new_geopackage, open_geopackage
from lithoscope.survey.runs import Run, write_run
from lithoscope.survey.styles import BOOKKEEPING_FIELDS
from lithoscope.tables.writing import Sheet, write_table

LAYERS = ("damage", "cracks", "coverage")
SHAPEFILE_NAME = 10


def deposited(run: Run, folder: Path) -> Run:
    """With bare names, since a path would tell of the surveyor's disk."""
    model = run.parameters.get("model")
    parameters = run.parameters | ({"model": PurePath(model).name} if model else {})
    return replace(run, image=folder / run.image.name, parameters=parameters)


def write_survey(path: Path, handover: Handover, image: Path | None) -> None:
    """A new file: a copy would keep rejected rows in its free pages, and other layers too."""
    survey = handover.survey
    with open_geopackage(survey.path) as source:
        rows = list(tables.read_damage(source, survey.runs))
        table = source.read("damage")
        kinds = dict(source.execute("SELECT lower(name), type FROM pragma_table_info('damage')"))
    rows = [row for row in rows if row.defect.status != "rejected"]
    place = {rowid: at for at, rowid in enumerate(table.rowids)}
    own = {name: kinds[name] or "TEXT" for name in table.columns if name not in tables.DAMAGE}
    fields = ["class", "material", "grade", "confidence", "note", "run_id"]
    copied = [*(name for name in tables.DAMAGE if name.startswith("predicted_")), *own]
    columns = [table.column(name) for name in copied]
    values = [
        (
            one.key,
            one.material,
            one.grade,
            one.confidence,
            one.note,
            one.run_id,
            *(column[place[row.rowid]] for column in columns),
        )
        for one, row in zip(handover.defects, rows, strict=True)
    ]
    with new_geopackage(path) as package:
        tables.ensure_layers(package, survey.grid.crs)
        package.ensure_table("damage", own)
        package.insert("damage", fields + copied, values, [one.shape for one in handover.defects])
        tables.store_measures(package, range(1, len(values) + 1), handover.defects)
        seen = [(run_id, shape) for run_id, shape in survey.coverage if not shape.is_empty]
        package.insert("coverage", ["run_id"], [row[:1] for row in seen], [row[1] for row in seen])
        for run in survey.runs:
            run = deposited(run, path.parent)
            write_run(package, path, replace(run, image=image) if image else run)
        keys = dict.fromkeys([*survey.classes, *(one.key for one in handover.defects)])
        tables.store_styles(package, list(keys))


def in_degrees(shapes: Any, crs: CRS | None) -> Any:
    """None for a local system, which has no longitude and latitude."""
    if crs is None or not (crs.is_geographic or crs.is_projected):
        return None
    return Layer(Path("The survey"), np.array(shapes, object), {}, crs).in_crs(CRS.from_epsg(4326))


def write_open_copies(survey: Path, folder: Path) -> dict[str, list[str]]:
    """Gives each layer's fields."""
    listed, shortened = {}, []
    for name in ("csv", "gml", "shapefile"):
        (folder / name).mkdir()
    for name in LAYERS:
        layer = read_layer(survey, name)
        fields = {key: one for key, one in layer.fields.items() if key not in BOOKKEEPING_FIELDS}
        listed[name], short = list(fields), list(_short_names(fields))
        shortened += [(name, *pair) for pair in zip(short, fields, strict=True)]
        degrees = in_degrees(layer.geometries, layer.crs)
        kind = "MultiLineString" if name == "cracks" else "MultiPolygon"

        def write(path: str, names: Any, crs: Any, shapes: Any, **options: Any) -> None:
            with warnings.catch_warnings(action="ignore"):
                pyogrio.raw.write(
                    folder / path, shapely.to_wkb(shapes), list(fields.values()), list(names),  # noqa: B023
                    layer=name, crs=crs, geometry_type=kind, **options,  # noqa: B023
                )  # fmt: skip

        wkt = layer.crs.to_wkt() if layer.crs else None
        write(f"shapefile/{name}.shp", short, wkt, layer.geometries, encoding="UTF-8")
        write(f"gml/{name}.gml", fields, None if degrees is None else wkt, layer.geometries)
        if degrees is not None:
            (folder / "geojson").mkdir(exist_ok=True)
            exact = {"RFC7946": "YES", "COORDINATE_PRECISION": "10"}
            write(f"geojson/{name}.geojson", fields, "EPSG:4326", degrees, layer_options=exact)
        cells = [*(one.tolist() for one in fields.values()), shapely.to_wkt(layer.geometries, 9)]
        rows = list(zip(*cells, strict=True))
        write_table(folder / f"csv/{name}.csv", Sheet("", [*fields, "wkt"], rows))
    names = Sheet("", ("layer", "shapefile_field", "field"), shortened)
    write_table(folder / "shapefile/field_names.csv", names)
    return listed


def _short_names(names: Any) -> Iterator[str]:
    taken: set[str] = set()
    for name in names:
        stem = name.encode("ascii", "ignore").decode() or "field"
        numbered = (f"{stem[: SHAPEFILE_NAME - len(str(n))]}{n}" for n in range(2, 999))
        short = next(s for s in (stem[:SHAPEFILE_NAME], *numbered) if s.lower() not in taken)
        taken.add(short.lower())
        yield short


def write_image(path: Path, source: Path) -> None:
    """As a Cloud Optimized GeoTIFF, without loss."""
    import rasterio
    import rasterio.shutil

    with warnings.catch_warnings(action="ignore"), rasterio.Env(GDAL_PAM_ENABLED=False):
        # A camera's or a program's tags may hold paths and names.
        rasterio.shutil.copy(
            source, path, "COG", compress="DEFLATE", predictor="YES", bigtiff="IF_SAFER",
            copy_src_mdd="NO", num_threads="ALL_CPUS",
        )  # fmt: skip


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
