"""A photo and the facts of each serious defect."""

from typing import Any

import cv2
import numpy as np
import shapely

from lithoscope.imagery.layers import transformed
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import box_of, placing, reduced
from lithoscope.inference.tiling import Box
from lithoscope.quantities.assessment import Assessment
from lithoscope.quantities.rules import GRADES
from lithoscope.quantities.summary import Summary
from lithoscope.reports.document import Document, figure
from lithoscope.survey.reading import added_fields, image_of
from lithoscope.survey.styles import STATUSES

# If fewer are of grade III, the worst of the rest make up this number.
FEWEST = 6
PHOTO_SIZE = (520, 390)
LEAST_WIDTH_PX = 200


def add_defect_sheets(document: Document, summary: Summary, most: int) -> None:
    parts = summary.assessments
    ranked = sorted(
        (-level, -part.surface.defects[at].measures.area_px, number, at)
        for number, part in enumerate(parts)
        for at, level in enumerate(part.graded.level.tolist())
    )
    serious = sum(entry[0] == -3 for entry in ranked)
    chosen = [entry[2:] for entry in ranked[: min(most, max(serious, FEWEST))]]
    if not chosen:
        return
    document.heading("The most serious defects")
    if serious > most:
        document.paragraph(f"These are the {most} largest of {serious:,} defects of grade III.")
    sheets = {}
    for number in {number for number, _ in chosen}:
        part = parts[number]
        added = added_fields(part.survey)
        with image_of(part.survey.runs[-1]) as image:
            for at in (at for its, at in chosen if its == number):
                defect = part.surface.defects[at]
                look = summary.policy.taxonomy.describe(defect.key)
                shape = part.survey.grid.to_pixels(defect.shape)
                photo = _photo(image, shape, look.rgb) if image else None
                facts = _facts(
                    part, at, added.get(defect.id, {}), len(parts) > 1, summary.has_units
                )
                grade = GRADES[part.graded.level[at]]
                sheets[number, at] = facts, photo, look.term + f", grade {grade}" * bool(grade)
    for place, (facts, photo, title) in enumerate(map(sheets.__getitem__, chosen), 1):
        document.facts(facts, photo, f"{place}. {title}")


def _facts(
    part: Assessment, at: int, added: dict[str, Any], several: bool, has_units: bool
) -> dict[str, Any]:
    defect, graded = part.surface.defects[at], part.graded
    size, place = defect.measures, defect.shape.representative_point()
    width = f"{figure(size.width_mm, 'mm')}, and {figure(size.max_width_mm, 'mm')} at most"
    decimals = 7 if part.survey.grid.scale.varying_crs else 2 * part.survey.grid.scale.known
    where = [part.survey.path.stem] * several
    where += [part.units.names[graded.unit[at]]] if has_units and graded.unit[at] >= 0 else []
    return {
        "Place": ", ".join([*where, f"at {place.x:.{decimals}f}, {place.y:.{decimals}f}"]),
        "Material": graded.material[at],
        "Area of its box" if defect.boxed else "Area": figure(size.area_m2, "m²")
        if size.area_m2
        else figure(size.area_px, "px"),
        "Length": figure(size.length_m, "m") if size.area_m2 else figure(size.length_px, "px"),
        "Width": "Under the image's resolution"
        if size.below_resolution
        else size.width_mm and width,
        "Depth in the cloud": figure(added.get("max_depth_mm"), "mm"),
        "Volume": figure(added.get("volume_m3"), "m³"),
        "Graded by": "The detector" if graded.graded_by[at] == "model" else None,
        "Treatment": graded.treatment[at],
        "Review": STATUSES.get(defect.status, defect.status),
        "Note": defect.note,
        "Identifier": defect.id,
    }


def _photo(image: Orthophoto, shape: shapely.Geometry, colour: tuple[int, ...]) -> bytes | None:
    tight = box_of(shape)
    aspect = PHOTO_SIZE[0] / PHOTO_SIZE[1]
    half = max(LEAST_WIDTH_PX, 1.25 * tight.width, 1.25 * tight.height * aspect) / 2
    x, y = (tight.left + tight.right) / 2, (tight.top + tight.bottom) / 2
    box = Box(*map(round, (x - half, y - half / aspect, x + half, y + half / aspect)))
    box = box.clipped(image.box)
    if not box.width or not box.height:
        return None
    zoom = min(PHOTO_SIZE[0] / box.width, PHOTO_SIZE[1] / box.height)
    size = (max(1, round(box.width * zoom)), max(1, round(box.height * zoom)))
    rgb = cv2.resize(reduced(image, box, max(size)), size)
    # The line stands off the defect, so that a hairline crack stays in view.
    around = transformed(shape, ~placing(box, rgb.shape)).simplify(0.5).buffer(4, quad_segs=3)
    rings = [np.int32(ring.coords) for ring in shapely.get_rings(shapely.get_parts(around))]
    for pen, width in (((255, 255, 255), 3), (colour, 2)):
        cv2.polylines(rgb, rings, True, pen, width, cv2.LINE_AA)
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
