"""Two scans become a map of what was lost and gained."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from lithoscope import progress
from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.storage import staged_file
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.options import FrameFile

if TYPE_CHECKING:
    from lithoscope.clouds.checking import Check
    from lithoscope.frames.frame import Floats, Frame

# Marks a frame that was written here, and not fitted to control points.
CHOSEN = "chosen_by_deviation"


def _length(label: str, text: str, least: float = 1e-6) -> About:
    return About(label, text, unit="m", minimum=least, maximum=10_000, advanced=True)


@dataclass(frozen=True)
class DeviationResult:
    output: Path
    method: str
    count: Annotated[int, About("Points measured")]
    mean: Annotated[float, About("Mean distance", unit="m")]
    std: Annotated[float, About("Standard deviation", unit="m")]
    rmse: Annotated[float, About("RMSE", unit="m")]
    min: Annotated[float, About("Greatest loss", unit="m")]
    max: Annotated[float, About("Greatest gain", unit="m")]
    mean_positive: Annotated[float | None, About("Mean positive distance", unit="m")]
    mean_negative: Annotated[float | None, About("Mean negative distance", unit="m")]
    volume_lost_m3: Annotated[float, About("Volume lost", unit="m³")]
    volume_gained_m3: Annotated[float, About("Volume gained", unit="m³")]
    patches: Annotated[int, About("Number of patches")]
    not_seen: int
    dropped: int
    outside: str
    drawing: str
    cell_size: float
    histogram: Annotated[Path, About("Histogram", kind="file")]
    frame_used: Annotated[Path, About("Frame of the drawing", kind="file")]
    raster: Path | None
    points: Path | None
    normal_radius: float | None = None
    cylinder_radius: float | None = None
    lean_deg: float | None = None
    transform: list[list[float]] | None = None
    residual: float | None = None
    overlap: float | None = None
    confirmed: int | None = None

    def summary(self) -> str:
        lines = [
            f"{self.method}: {self.count:,} points measured, {self.not_seen:,} not seen, "
            f"{self.dropped:,} dropped. Outside is {self.outside}.",
            f"From {1000 * self.min:+.2f} to {1000 * self.max:+.2f} mm: mean "
            f"{1000 * self.mean:+.2f}, standard deviation {1000 * self.std:.2f}, "
            f"RMSE {1000 * self.rmse:.2f}",
            f"Patches: {self.patches}, with {self.volume_lost_m3:.4g} m³ lost and "
            f"{self.volume_gained_m3:.4g} m³ gained",
        ]
        if self.residual is not None:
            fit = f"{1000 * self.residual:.2f} mm, over {self.overlap:.0%} of the surface"
            lines.insert(0, f"Aligned with a residual of {fit}")
        if self.lean_deg is not None:
            way = "out" if self.lean_deg > 0 else "back"
            lines.append(f"The wall leans {way} by {abs(self.lean_deg):.3f}°")
        if self.confirmed is not None:
            lines.append(f"Defects that the cloud confirms: {self.confirmed}")
        return "\n".join([*lines, f"Deviation ({self.drawing}): {self.output}"])


@tool("Check a cloud for deviation", group="Point clouds", extra="clouds")
def deviation(
    compared: Annotated[
        Path,
        About("Compared cloud", "LAS, LAZ, E57, PLY, PTX, PTS, XYZ, OBJ or STL.", kind="cloud"),
    ],
    reference: Annotated[
        Path | None,
        About("Reference", "The earlier cloud or a mesh. A plane needs none.", kind="cloud"),
    ] = None,
    *,
    output: Annotated[
        Path,
        About("Deviation", "The GeoPackage to write.", kind="vector", written=True, suffix=".gpkg"),
    ],
    method: Annotated[
        Literal["m3c2", "c2c", "c2m", "plane"] | None,
        About("Method", "By default m3c2 for two clouds, c2m for a mesh and plane for one scan."),
    ] = None,
    align: Annotated[
        bool, About("Align first", "Move the compared cloud onto the reference.")
    ] = False,
    stable: Annotated[
        Path | None,
        About("Stable areas", "Polygons on the drawing, to align on.", kind="vector"),
    ] = None,
    frame: FrameFile = None,
    viewpoint: Annotated[
        str | None,
        About("Viewpoint", "X,Y,Z of a place in the air before the wall, as in the reference."),
    ] = None,
    survey: Annotated[
        Path | None,
        About("Survey", "Its defects gain their depth and volume.", kind="survey"),
    ] = None,
    threshold: Annotated[
        float,
        About("Threshold", "Less change makes no polygon.", unit="m", minimum=0, maximum=10_000),
    ] = 0.001,
    plumb: Annotated[
        bool, About("Plumb plane", "For the method plane: vertical, through the wall's foot.")
    ] = False,
    unit: Annotated[
        Literal["m", "cm", "mm", "ft", "us-ft"] | None,
        About("Unit of the files", "Overrules the units that they declare, or else metres."),
    ] = None,
    normal_radius: Annotated[
        float | None, _length("Normal radius", "Half of CloudCompare's normal diameter.")
    ] = None,
    cylinder_radius: Annotated[
        float | None, _length("Cylinder radius", "Half of CloudCompare's projection diameter.")
    ] = None,
    max_distance: Annotated[
        float | None, _length("Greatest distance", "How far to search, to either side.")
    ] = None,
    registration_error: Annotated[
        float, _length("Registration error", "Added to M3C2's level of detection.", least=0)
    ] = 0.0,
    core_points: Annotated[
        Path | None,
        About("Core points", "Measure here, not at each point.", kind="cloud", advanced=True),
    ] = None,
    raster: Annotated[
        Path | None,
        About("Raster", "Also write a GeoTIFF.", kind="raster", written=True, suffix=".tif"),
    ] = None,
    points: Annotated[
        Path | None,
        About(
            "Points",
            "Also write the cloud with its distances, as LAZ, LAS, PLY or CSV.",
            kind="cloud",
            written=True,
            suffix=".laz",
        ),
    ] = None,
) -> DeviationResult:
    """Map where a surface was lost or has moved, between two scans or against a plane.

    Loss is negative. A wall is drawn as an elevation, a column unrolled, and ground in plan. The
    radii follow from the clouds' spacing and roughness, unless you give them.

    Give the frame or a viewpoint, so that it is known which side of the wall is outside.
    """
    require_extra("clouds", "Checking a cloud")
    from lithoscope.clouds import writing
    from lithoscope.clouds.checking import Request, run_check
    from lithoscope.clouds.confirming import confirm_defects
    from lithoscope.clouds.figures import figures_of
    from lithoscope.clouds.surface_map import patches
    from lithoscope.frames.file import write_frame
    from lithoscope.survey.folders import check_apart, check_replaceable, check_suffix
    from lithoscope.survey.geopackage import new_geopackage, open_geopackage

    histogram = output.with_name(f"{output.stem}_histogram.png")
    frame_used = frame or output.with_name(f"{output.stem}_frame.json")
    check_apart([output, raster, points], [compared, reference, core_points, survey, stable, frame])
    check_replaceable(output, "deviation", ["statistics"])
    for path, endings in ((points, writing.POINT_SUFFIXES), (raster, (".tif", ".tiff"))):
        if path:
            check_suffix(path, *endings)
    if not frame and frame_used.is_file() and CHOSEN.encode() not in frame_used.read_bytes():
        raise LithoscopeError(
            f"{frame_used} would be replaced. Give it as the frame, or name another output."
        )
    if plumb and method not in (None, "plane"):
        raise LithoscopeError("A plumb plane goes only with the method plane.")
    method = "plane" if plumb else method
    if stable and not align:
        raise LithoscopeError("Stable areas serve only to align on. Add --align.")
    request = Request(
        compared, reference, method, core_points, unit, _frame(frame, survey), _place(viewpoint),
        align, stable, plumb, normal_radius, cylinder_radius, max_distance, registration_error,
        threshold,
    )  # fmt: skip
    with progress.step(0, 0.8 if points else 0.97):
        check = run_check(request)
    _warn(check, frame, survey)
    found, distances = patches(check.map), check.readings.distance
    figures: dict[str, Any] = figures_of(check, found)
    limit = writing.ramp_limit(distances)
    with ExitStack() as drafts:

        def draft(path: Path) -> Path:
            return drafts.enter_context(staged_file(path))

        package = drafts.enter_context(new_geopackage(output))
        writing.store_patches(package, check, found, figures)
        writing.write_histogram(draft(histogram), distances, limit)
        if frame is None:
            write_frame(draft(frame_used), check.frame, {CHOSEN: check.kind})
        if raster:
            writing.write_raster(draft(raster), check)
            draft(raster.with_suffix(".qml")).write_text(writing.raster_style(limit), "utf-8")
        if points:
            with progress.step(0.8, 0.97):
                writing.write_points(draft(points), check)
        # A raster and a cloud of one name would share one style, which is then the raster's.
        if points and not (raster and raster.with_suffix("") == points.with_suffix("")):
            draft(points.with_suffix(".qml")).write_text(writing.cloud_style(limit), "utf-8")
        if survey:
            with open_geopackage(survey, write=True) as defects:
                figures["confirmed"] = _count_confirmed(confirm_defects(defects, check.map), survey)
    progress.advance(1)
    if check.alignment:
        figures["transform"] = check.site.motion(check.alignment.transform).tolist()
    return DeviationResult(
        output, histogram=histogram, frame_used=frame_used, raster=raster, points=points, **figures
    )


def _place(typed: str | None) -> "Floats | None":
    import numpy as np

    if not typed:
        return None
    words = re.split(r"\s*[,;\s]\s*", typed.strip(" ()[]"))
    try:
        return np.asarray_chkfinite(words, float).reshape(3)
    except ValueError as error:
        raise LithoscopeError(
            f"The viewpoint '{typed}' is not three numbers. Write it as X,Y,Z, such as 10.5,-4,1.6."
        ) from error


def _frame(frame: Path | None, survey: Path | None) -> "Frame | None":
    from lithoscope.frames.file import read_frame
    from lithoscope.frames.placing import frame_of_grid
    from lithoscope.survey.reading import read_survey

    if survey:
        return frame_of_grid(read_survey(survey).grid, frame, survey)
    return read_frame(frame) if frame else None


def _warn(check: "Check", frame: Path | None, survey: Path | None) -> None:
    if survey and not frame and not check.level:
        raise LithoscopeError(
            f"It is not known where {survey} stands in the cloud. Give its frame, which the tool "
            "'frame' (Place a facade) makes from control points."
        )
    if not check.outside.known:
        progress.warn(
            f"Nothing says which side is outside, so it was taken to be {check.outside.description}"
            ". If that is wrong, loss and gain are swapped: give a viewpoint or a frame."
        )
    if check.map.facing_away > 0.05:
        progress.warn(
            f"{check.map.facing_away:.0%} of the surface faces away from the drawing. It is in "
            "the statistics and the points, but not in the polygons and volumes."
        )


def _count_confirmed(verdicts: list[bool | None], survey: Path) -> int:
    if verdicts and all(verdict is None for verdict in verdicts):
        progress.warn(f"The cloud covers none of the defects of {survey.name}. Check the frame.")
    return sum(map(bool, verdicts))
