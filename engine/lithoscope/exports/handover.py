"""A survey as it leaves: graded, without what was rejected, on a map that is true to scale."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS

from lithoscope.imagery.grid import Grid
from lithoscope.imagery.layers import Layer
from lithoscope.quantities.assessment import Policy, grade_defects
from lithoscope.quantities.rules import GRADES
from lithoscope.survey.defects import Defect
from lithoscope.survey.reading import Survey, read_survey


@dataclass(frozen=True)
class Handover:
    """Each defect has its grade and material filled in, and one of `treatments`."""

    survey: Survey
    defects: list[Defect]
    treatments: list[str]
    policy: Policy

    @property
    def box_count(self) -> int:
        return sum(one.boxed for one in self.defects)

    @property
    def name(self) -> str:
        """The same for as long as the survey lives, whatever its file is called."""
        return self.survey.runs[0].run_id


def hand_over(path: Path, policy: Policy) -> Handover:
    survey = read_survey(path)
    graded = grade_defects(survey, policy)
    defects = [
        replace(one, grade=GRADES[level], material=material or None)
        for one, level, material in zip(
            survey.counted, graded.level.tolist(), graded.material, strict=True
        )
    ]
    return Handover(survey, defects, graded.treatment, policy)


def true_to_scale(handover: Handover) -> tuple[Grid, list[Defect]]:
    """Degrees and Web Mercator go to their UTM zone."""
    grid, defects = handover.survey.grid, handover.defects
    if grid.scale.varying_crs is None:
        return grid, defects

    def moved(shapes: Any, crs: CRS) -> Any:
        return Layer(handover.survey.path, np.array(shapes, object), {}, grid.crs).in_crs(crs)

    corners = grid.to_map(shapely.points([[0, 0], [grid.width, 0], [0, grid.height]]))
    longitude, latitude = shapely.get_coordinates(moved(corners, CRS.from_epsg(4326)))[0]
    utm = CRS.from_epsg((32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60)
    origin, right, below = shapely.get_coordinates(moved(corners, utm))
    (a, d), (b, e) = (right - origin) / grid.width, (below - origin) / grid.height
    shapes, lines = (moved([getattr(one, n) for one in defects], utm) for n in ("shape", "lines"))
    return Grid(Affine(a, b, origin[0], d, e, origin[1]), grid.width, grid.height, utm), [
        replace(one, shape=shape, lines=line)
        for one, shape, line in zip(defects, shapes, lines, strict=True)
    ]
