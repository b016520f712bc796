"""What explains a deposit: its dictionary, styles, metadata and provenance."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import shapely

from lithoscope.exports.archive.copies import deposited, in_degrees, write_json
from lithoscope.exports.handover import Handover
from lithoscope.exports.vocabularies import AAT
from lithoscope.survey.styles import layer_style
from lithoscope.survey.taxonomy import DamageClass
from lithoscope.tables.reading import read_table
from lithoscope.tables.writing import Sheet, write_table
from lithoscope.version import __version__

HERE = Path(__file__).parent
MARKS = {
    "dots": "shape://dot",
    "diagonal": "shape://slash",
    "back_diagonal": "shape://backslash",
    "horizontal": "shape://horline",
    "vertical": "shape://vertline",
    "cross": "shape://plus",
}


@dataclass(frozen=True)
class Deposit:
    title: str
    creator: str | None
    licence: str | None


def describe(
    folder: Path, handover: Handover, deposit: Deposit, fields: dict[str, list[str]]
) -> None:
    survey = handover.survey
    keys = dict.fromkeys([*survey.classes, *(one.key for one in handover.defects)])
    classes = list(map(handover.policy.taxonomy.describe, keys))
    crs, degrees = survey.grid.crs, in_degrees([survey.seen().envelope], survey.grid.crs)
    code = crs.to_epsg() if crs else None
    facts = {
        **vars(deposit),
        "identifier": f"urn:uuid:{handover.name}",
        "today": date.today().isoformat(),
        "survey": survey,
        "count": len(handover.defects),
        "box_count": handover.box_count,
        "review": Counter(one.status for one in survey.defects),
        "classes": classes,
        "marks": MARKS,
        "system": f"EPSG:{code}" if code else crs.to_wkt() if crs else None,
        "bounds": None if degrees is None else shapely.total_bounds(degrees).round(8).tolist(),
        "version": __version__,
        "fields": fields,
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        autoescape=jinja2.select_autoescape(("xml", "sld")),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    for name in ("metadata", "styles"):
        (folder / name).mkdir()
    for name in (
        "README.txt",
        "metadata/iso19139.xml",
        "metadata/dublin_core.xml",
        "styles/damage.sld",
    ):
        (folder / name).write_text(templates.get_template(Path(name).name).render(facts), "utf-8")
    for layer in fields:
        (folder / f"styles/{layer}.qml").write_text(layer_style(layer, classes), "utf-8")
    _write_dictionary(folder / "metadata", fields, classes)
    write_json(folder / "metadata/provenance.json", _provenance(handover, facts["review"]))
    write_table(folder / "metadata/grade_rules.csv", handover.policy.rules.sheet())
    write_table(folder / "arches.csv", _arches(handover))


def _write_dictionary(
    folder: Path, fields: dict[str, list[str]], classes: list[DamageClass]
) -> None:
    table = read_table(HERE / "templates/fields.csv", ("field", "unit", "meaning"))
    known = {name: rest for name, *rest in zip(*map(table.texts, table.columns), strict=True)}
    rows = [
        (layer, name, *known.get(name, ("", "Added by the surveyor")))
        for layer, names in fields.items()
        for name in names
    ]
    write_table(
        folder / "data_dictionary.csv", Sheet("", ("layer", "field", "unit", "meaning"), rows)
    )
    terms = [
        (one.key, one.term, one.iscs, one.aat and AAT + one.aat, one.colour) for one in classes
    ]
    header = ("class", "term", "icomos_iscs_term", "getty_aat", "colour")
    write_table(folder / "classes.csv", Sheet("", header, terms))


def _provenance(handover: Handover, review: Any) -> dict[str, Any]:
    runs = []
    for run in (deposited(one, Path()) for one in handover.survey.runs):
        grid = {
            "width": run.grid.width,
            "height": run.grid.height,
            "transform": run.grid.transform[:6],
        }
        runs.append(vars(run) | {"image": run.image.name, "grid": grid})
    return {"runs": runs, "review": dict(review), "exported_with": f"Lithoscope {__version__}"}


def _arches(handover: Handover) -> Sheet:
    """Arches takes only longitude and latitude, so a local system leaves the geometry empty."""
    survey, defects = handover.survey, handover.defects
    degrees = in_degrees([one.shape for one in defects], survey.grid.crs)
    places = np.full(len(defects), None) if degrees is None else shapely.to_wkt(degrees, 10)
    header = "ResourceID building survey_date term grade material status area_m2 note geometry"
    rows = [
        (
            *(
                one.id,
                survey.building,
                survey.date,
                handover.policy.taxonomy.describe(one.key).term,
            ),
            *(
                one.grade,
                one.material,
                one.status,
                None if one.boxed else one.measures.area_m2,
                one.note,
                place,
            ),
            *(one.drawn_as, one.measures.area_m2 if one.boxed else None),
        )
        for one, place in zip(defects, places, strict=True)
    ]
    return Sheet("", [*header.split(), "drawn_as", "boxed_m2"], rows)
