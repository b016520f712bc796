"""A survey in the building model."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Annotated, Literal

from lithoscope import progress
from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.storage import staged_file
from lithoscope.survey.totals import describe_count
from lithoscope.tools import assessment_options as options
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.options import FrameFile

# A frame further than this many metres from every element is in another system.
ASTRAY = 20_000


@dataclass(frozen=True)
class ExportIfcResult:
    output: Path
    count: Annotated[int, About("Number of defects")]
    box_count: int
    schema: str
    unrelated: list[str]
    bcf: Path | None
    topics: int

    def summary(self) -> str:
        lines = [f"{describe_count(self.count, self.box_count)}, as {self.schema}"]
        if self.unrelated:
            some = ", ".join(self.unrelated[:10]) + ", …" * (len(self.unrelated) > 10)
            lines.append(f"On no element ({len(self.unrelated):,}): {some}")
        lines += [f"Topics ({self.topics}): {self.bcf}"] * bool(self.bcf)
        return "\n".join([*lines, f"Model: {self.output}"])


@tool("Export to IFC", group="Hand-over", extra="export")
def export_ifc(
    survey: options.OneSurvey,
    *,
    output: Annotated[Path, About("Model", "The IFC file to write.", "file", True, ".ifc")],
    host: Annotated[
        Path | None,
        About("Building model", "An IFC file, to a copy of which the damage is added.", "file"),
    ] = None,
    frame: FrameFile = None,
    schema: Annotated[
        Literal["IFC4", "IFC4X3"], About("Schema", "Without a building model, which keeps its own.")
    ] = "IFC4",
    entity: Annotated[
        Literal["proxy", "surface-feature"],
        About("Entity", "Revit does not draw surface features.", advanced=True),
    ] = "proxy",
    min_area: Annotated[
        float, About("Least area", "Smaller defects are left out.", unit="m²", minimum=0)
    ] = 0.0,
    bcf: Annotated[
        Path | None,
        About(
            "BCF topics", "Also write a topic for each defect of grade III.", "file", True, ".bcf"
        ),
    ] = None,
    rules: options.Rules = None,
    taxonomy: options.TaxonomyFile = None,
) -> ExportIfcResult:
    """Add each defect to a building model, as a thin coloured solid with its properties.

    A facade needs its frame. Each defect is related to the element that it lies on and to its
    storey. Exporting into an earlier export updates it.
    """
    require_extra("export", "Exporting to IFC")
    import numpy as np
    import shapely

    from lithoscope.exports.handover import hand_over, true_to_scale
    from lithoscope.exports.ifc import elements, hosts, models
    from lithoscope.exports.ifc.earlier_export import remove_earlier
    from lithoscope.exports.ifc.solids import Solids
    from lithoscope.exports.ifc.topics import write_topics
    from lithoscope.frames.placing import frame_of_grid
    from lithoscope.quantities.assessment import load_policy
    from lithoscope.survey.folders import check_apart, check_suffix

    check_suffix(output, ".ifc")
    check_apart([output, bcf], [survey, host, frame])
    handover = hand_over(survey, load_policy(taxonomy, rules, None, None))
    grid, defects = (handover.survey.grid, handover.defects) if frame else true_to_scale(handover)
    placed = frame_of_grid(grid, frame, survey)
    if not frame and not placed.crs:
        progress.warn("Without a frame the survey lies flat, at height 0. A facade needs one.")
    large = [one.shape.area * placed.scale**2 >= min_area for one in defects]
    defects = list(compress(defects, large))
    treatments = list(compress(handover.treatments, large))
    handover = replace(handover, defects=defects, treatments=treatments)
    if host:
        model = models.open_host(host)
        ids = {elements.global_id(one.id) for one in handover.survey.defects}
        remove_earlier(model, elements.mark_of(handover), ids)
    else:
        middle = placed.to_site(np.array([grid.transform @ (grid.width / 2, grid.height / 2)]))[0]
        name = handover.survey.building or survey.stem
        model = models.new_model(
            schema, name, placed, middle, lambda part: elements.global_id(f"{handover.name} {part}")
        )
    if entity == "surface-feature" and (model.is_old or not host):
        raise LithoscopeError("Surface features need a building model in IFC4 or later. Use proxy.")
    local, converted = models.in_model_axes(placed, model)
    shapes = np.array([one.shape for one in defects], object)
    points = local.to_site(shapely.get_coordinates(shapely.point_on_surface(shapes)))
    fabric = hosts.Hosts(model, local)
    if placed.crs and not converted and ASTRAY < fabric.distance_to(points) < np.inf:
        raise LithoscopeError(
            f"The survey is on a map grid, and {host} has no map conversion to lead there. "
            "Georeference the model, or make a frame without a CRS, in the model's own axes."
        )
    under = fabric.under(shapes)
    with progress.step(0.2, 0.9):
        writer = elements.Writer(model, handover, Solids(model, local), entity != "proxy")
        writer.add(under, hosts.containers(model, under, points))
    with ExitStack() as drafts:
        # Python's own writing reports a full disk.
        drafts.enter_context(staged_file(output)).write_bytes(model.file.to_string().encode())
        draft = drafts.enter_context(staged_file(bcf)) if bcf else None
        topics = write_topics(draft, handover, local) if draft else 0
    unrelated = [one.id for one, on in zip(defects, under, strict=True) if host and not on]
    if unrelated:
        progress.warn(
            f"{len(unrelated):,} of {len(defects):,} defects lie on no element of {host}."
        )
    return ExportIfcResult(
        output, len(defects), handover.box_count, model.file.schema, unrelated, bcf, topics
    )
