"""Which class, model and place an explanation is about. It needs no torch."""

from dataclasses import dataclass
from pathlib import Path

import shapely

from lithoscope.datasets.layout import listed
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.area import AreaOfInterest
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.packs.manifest import Pack
from lithoscope.storage import checksum
from lithoscope.survey.reading import read_survey


@dataclass(frozen=True)
class Finding:
    """How a survey was mapped, with the class and shape of one defect if one was named."""

    model: Path | None
    fast: bool
    grid: Grid
    images_sha256: frozenset[str]
    key: str | None
    shape: shapely.Geometry | None


def finding_of(path: Path, defect_id: str | None) -> Finding:
    survey = read_survey(path)
    defect = next((one for one in survey.defects if one.id == defect_id), None)
    if defect_id and not defect:
        raise LithoscopeError(f"{path} has no defect with the id {defect_id}. Check its field id.")
    mapped = [run for run in survey.runs if run.tool in ("segment", "detect")]
    own = [run for run in mapped if defect and run.run_id == defect.run_id]
    able = [run for run in mapped if defect and defect.key in run.classes]
    run = (own or able or mapped or survey.runs)[-1]
    return Finding(
        run.model_in(path) if mapped else None,
        bool(run.parameters.get("fast")),
        run.grid,
        frozenset(one.image_sha256 for one in survey.runs),
        defect.key if defect else None,
        defect.shape if defect else None,
    )


def defect_area(finding: Finding, image: Orthophoto) -> AreaOfInterest:
    # Half a pixel more, so that a drawn sliver still holds the centres of some.
    shape = shapely.buffer(image.grid.to_pixels(finding.shape), 0.49, join_style="mitre")
    # Photos with no CRS all lie in one place.
    other_photo = not image.crs and checksum(image.path) not in finding.images_sha256
    if (
        other_photo
        or image.crs != finding.grid.crs
        or not shape.intersects(shapely.box(*image.box))
    ):
        raise LithoscopeError(
            f"The defect does not lie on {image.path}. Give the image that was surveyed."
        )
    return AreaOfInterest(shape)


def class_rows(pack: Pack, name: str | None) -> list[int]:
    """A detector may have one kind of damage under several labels, by material and grade."""
    if name is None:
        return list(range(len(pack.classes))) if pack.task == "detect" else [0]
    wanted = name.strip().casefold()
    rows = [
        row
        for row, one in enumerate(pack.classes)
        if wanted in (one.key.casefold(), (one.damage or one.key).casefold())
    ]
    if not rows:
        raise LithoscopeError(
            f"The model {pack.name} does not look for {name}. Choose from {listed(pack.keys, 12)}."
        )
    return rows
