"""A ranking as tables and layers."""

import codecs
from pathlib import Path

import numpy as np
import shapely
from rasterio.crs import CRS

from lithoscope.imagery.layers import Geometries
from lithoscope.statues.ranking import Catalogue, Ranking, score_rows
from lithoscope.survey.folders import mark_unedited
from lithoscope.survey.geopackage import new_geopackage
from lithoscope.survey.results import Shade, line_style, shaded_style, store_layer
from lithoscope.survey.taxonomy import SPARE_COLOURS
from lithoscope.tables.writing import Sheet, csv_bytes, write_table

MARKER = "references.csv"


def write_matrix(path: Path, found: Catalogue, ranking: Ranking) -> None:
    """Sixteen million numbers are looked up as text much faster than they are formatted."""
    names = [one.name for one in found.statues]
    texts = np.array([f",{value / 1000:.3f}" for value in range(100_001)], "S8")
    with path.open("wb") as file:
        file.write(csv_bytes(Sheet("", ["name", *names], [])))
        for name, row in zip(names, score_rows(found, ranking.matrix), strict=True):
            label = csv_bytes(Sheet("", [name], [])).removeprefix(codecs.BOM_UTF8)[:-2]
            numbers = texts[np.rint(row * 1000).astype(np.intp)].tobytes().replace(b"\0", b"")
            file.write(label + numbers + b"\r\n")


def write_tables(folder: Path, found: Catalogue, ranking: Ranking) -> None:
    statues = found.statues
    rows = [
        (one.name, place, statues[other].name, round(score, 3), statues[other].damaged_percent)
        for one, others, scores in zip(statues, ranking.references, ranking.scores, strict=True)
        for place, (other, score) in enumerate(zip(others, scores.tolist(), strict=True), 1)
    ]
    header = ("name", "rank", "reference", "similarity", "reference_damaged_percent")
    write_table(folder / MARKER, Sheet("", header, rows))
    groups = [(one.name, group or None) for one, group in zip(statues, ranking.groups, strict=True)]
    write_table(folder / "groups.csv", Sheet("", ("name", "group"), groups))


def write_layers(
    path: Path, found: Catalogue, ranking: Ranking, shapes: Geometries, crs: CRS | None, given: int
) -> None:
    """The first `given` shapes are the user's. The plugin reads `references` and `picture`."""
    header = "name group reference similarity damaged_percent proposed references picture"
    rows, links, lines = [], [], []
    middles = shapely.get_coordinates(shapely.centroid(shapes))
    for row, one in enumerate(found.statues):
        others, scores = ranking.references[row].tolist(), ranking.scores[row].tolist()
        best = (found.statues[others[0]].name, round(scores[0], 3)) if others else (None, None)
        listed = " ".join(f"{o + 1}:{s:.1f}" for o, s in zip(others, scores, strict=True))
        group, proposed = int(ranking.groups[row]) or None, found.kept[row] >= given
        facts = (one.damaged_percent, proposed, listed, found.previews[row])
        rows.append((one.name, group, *best, *facts))
        if others:
            links.append((one.name, *best))
            lines.append(shapely.LineString(middles[[row, others[0]]]))
    count = len(SPARE_COLOURS)
    shades = [
        Shade(str(at), f"Groups {at + 1}, {at + 1 + count}, …", colour, 70)
        for at, colour in enumerate(SPARE_COLOURS)
    ]
    by_group = f"""coalesce(to_string(("group" - 1) % {count}), '')"""
    with new_geopackage(path) as package:
        store_layer(package, "statues", Sheet("", header.split(), rows), shapes, crs)
        style = shaded_style(by_group, [*shades, Shade("", "In no group", "#888888", 40)])
        package.store_style("statues", "By group", style)
        mark_unedited(package, "statues")
        package.ensure_table(
            "links", {"name": "TEXT", "reference": "TEXT", "similarity": "REAL"}, "LINESTRING", crs
        )
        package.insert("links", ("name", "reference", "similarity"), links, lines)
        package.store_style("links", "Links", line_style("#222222"))
