"""A survey as a CAD plan."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope import progress
from lithoscope.errors import require_extra
from lithoscope.storage import staged_file
from lithoscope.survey.totals import describe_count
from lithoscope.tools import assessment_options as options
from lithoscope.tools.declaration import About, tool

# CAD programs slow to a halt on larger pictures.
LONGEST_SIDE = 8000


@dataclass(frozen=True)
class ExportDxfResult:
    output: Path
    count: Annotated[int, About("Number of defects")]
    box_count: int
    unit: str
    image: Annotated[Path | None, About("Placed image", kind="file")]

    def summary(self) -> str:
        beside = f"\nKeep beside it: {self.image}" if self.image else ""
        count = describe_count(self.count, self.box_count)
        return f"{count}, in {self.unit}\nPlan: {self.output}{beside}"


@tool("Export to DXF", group="Hand-over", extra="export")
def export_dxf(
    survey: options.OneSurvey,
    *,
    output: Annotated[Path, About("Plan", "The DXF file to write.", "file", True, ".dxf")],
    rules: options.Rules = None,
    taxonomy: options.TaxonomyFile = None,
) -> ExportDxfResult:
    """Write a CAD plan with a hatched layer for each class, centre lines, labels and a legend.

    The orthophoto is placed under it, from a JPEG copy beside the plan.
    """
    require_extra("export", "Exporting to DXF")
    from PIL import Image

    from lithoscope.exports.dxf import Plan
    from lithoscope.exports.handover import hand_over, true_to_scale
    from lithoscope.imagery.reducing import reduced
    from lithoscope.quantities.assessment import load_policy
    from lithoscope.survey.folders import check_apart, check_suffix
    from lithoscope.survey.reading import image_of

    check_suffix(output, ".dxf")
    handover = hand_over(survey, load_policy(taxonomy, rules, None, None))
    grid, defects = true_to_scale(handover)
    if not grid.scale.known:
        progress.warn(f"{survey.name} has no scale, so the plan has no unit.")
    plan, copy = Plan(grid, handover.policy.taxonomy), None
    with ExitStack() as stack:
        if image := stack.enter_context(image_of(handover.survey.runs[-1])):
            copy = output.with_name(f"{output.stem}_underlay.jpg")
            check_apart([copy], [image.path])
            picture = Image.fromarray(reduced(image, image.box, LONGEST_SIDE))
            picture.save(stack.enter_context(staged_file(copy)), quality=90)
            plan.add_image(copy.name, *picture.size)
        else:
            progress.warn(f"{handover.survey.image} is missing, so the plan has no orthophoto.")
        with progress.step(0.2, 0.7):
            plan.add_defects(defects)
        title = handover.survey.building or survey.stem
        plan.add_legend(title, defects)
        plan.write(stack.enter_context(staged_file(output)))
    return ExportDxfResult(output, len(defects), handover.box_count, plan.unit, copy)
