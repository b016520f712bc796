"""How well a model, or a survey, agrees with labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lithoscope.datasets.statistics import aligned
from lithoscope.errors import LithoscopeError
from lithoscope.scoring.scores import ClassScores, Confusion, figure, scores_table
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.label_options import ClassName, LineWidth, Rename
from lithoscope.tools.options import Device, Fast, Model, PixelSize


@dataclass(frozen=True)
class EvaluateResult:
    output: Path
    miou: Annotated[float | None, About("mIoU, with the background")]
    miou_damage: Annotated[float | None, About("mIoU of the damage classes")]
    macc: Annotated[float | None, About("mAcc, with the background")]
    accuracy: Annotated[float | None, About("Pixel accuracy")]
    classes: dict[str, ClassScores]
    background: ClassScores
    confusion: Confusion
    settings: dict[str, object]
    page: Annotated[Path, About("Evaluation page", suffix=".html")]
    scores: Annotated[Path, About("Scores", suffix=".json")]
    agreement_map: Annotated[Path | None, About("Agreement map", kind="raster")]

    def summary(self) -> str:
        lines = [
            aligned(scores_table(self.classes)),
            f"With the background: mIoU {figure(self.miou)}, mAcc {figure(self.macc)}, "
            f"accuracy {figure(self.accuracy)}",
            f"Page: {self.page}",
        ]
        if split := self.settings.get("split"):
            lines.insert(0, f"Pictures scored: {self.settings['pictures']} (split: {split})")
        return "\n".join(lines)


@tool("Evaluate", group="Models")
def evaluate(
    source: Annotated[
        Path,
        About(
            "Labelled folder or survey",
            "A labelled folder on which to score the model, or a survey to score against a plan. "
            "An orthophoto is mapped with the model first, and then scored as a survey.",
            kind="source",
        ),
    ],
    *,
    output: Annotated[
        Path, About("Evaluation", "The folder to write.", kind="folder", written=True)
    ],
    model: Model = None,
    reference: Annotated[
        Path | None,
        About(
            "Reference plan",
            "For a survey: polygons or lines with a field `class`, or another survey.",
            kind="vector",
        ),
    ] = None,
    aoi: Annotated[
        Path | None,
        About(
            "Area of interest",
            "Polygons around the part that the plan covers, if that is not the whole survey.",
            kind="vector",
        ),
    ] = None,
    fast: Fast = False,
    split: Annotated[
        Literal["auto", "train", "val", "test", "all"],
        About("Split", "auto takes a folder's test pictures, or else its val, or else all."),
    ] = "auto",
    rename: Rename = None,
    tolerance: Annotated[
        int,
        About(
            "Centre-line tolerance",
            "How far apart two centre lines may lie and still agree.",
            unit="pixels",
            minimum=0,
            maximum=100,
            advanced=True,
        ),
    ] = 4,
    sensitivity: Annotated[
        float, About("Sensitivity", "As in Map damage.", minimum=1, maximum=99, advanced=True)
    ] = 50.0,
    class_name: ClassName = None,
    line_width: LineWidth = 3.0,
    pixel_size_mm: PixelSize = None,
    device: Device = "auto",
) -> EvaluateResult:
    """Score a model on a labelled folder, or a survey against a surveyor's plan.

    Gives IoU, precision, recall, centre-line F1 and the affected percentage for each class, with
    mIoU, mAcc, a confusion matrix and agreement maps, as JSON and as a page of pictures.
    """
    from lithoscope import progress
    from lithoscope.datasets.layout import is_labelled_folder
    from lithoscope.datasets.renaming import parse_renames
    from lithoscope.datasets.sources import read_source
    from lithoscope.datasets.surveys import survey_at
    from lithoscope.imagery.orthophoto import SUFFIXES, open_orthophoto
    from lithoscope.packs.loading import load_pack
    from lithoscope.scoring.evaluation import PAGE_FILE, SCORES_FILE, write_evaluation
    from lithoscope.scoring.pictures import Trial, score_pack
    from lithoscope.scoring.plan_reading import read_plan
    from lithoscope.scoring.plans import AGREEMENT_FILE, score_survey
    from lithoscope.storage import staged_folder, staging_folder
    from lithoscope.survey.reading import read_survey
    from lithoscope.tools.segment import segment

    is_folder, is_image = is_labelled_folder(source), source.suffix.lower() in SUFFIXES
    _check_arguments(source, is_folder, reference or (aoi if is_folder else None))
    if (model or fast) and not (is_folder or is_image):
        raise LithoscopeError(
            f"{source} is scored as it stands, so it takes no model. To score a model, give the "
            "orthophoto or a labelled folder as the source."
        )
    with staged_folder(output, PAGE_FILE) as draft:
        if reference is None:
            if output.resolve().is_relative_to(source.resolve()):
                raise LithoscopeError(f"{output} lies in {source}. Name a folder outside it.")
            labelled = read_source(source, line_width=line_width, pixel_size_mm=pixel_size_mm)
            labelled = labelled.renamed(parse_renames(rename, labelled.classes))
            trial = Trial(load_pack(model), fast, device, sensitivity, tolerance)
            evaluation = score_pack(labelled.spelled_like(trial.pack.keys), split, trial, draft)
        elif is_image:
            with open_orthophoto(source, pixel_size_mm) as image:
                plan = read_plan(reference, aoi, image.grid, class_name, line_width, rename)
            with staging_folder(output) as scratch, progress.step(0, 0.8):
                mapped = segment(
                    source,
                    output=scratch / f"{source.stem}.gpkg",
                    model=model,
                    fast=fast,
                    pixel_size_mm=pixel_size_mm,
                    aoi=aoi,
                    sensitivity=sensitivity,
                    device=device,
                )
                found = read_survey(mapped.output)
            with progress.step(0.8, 1):
                evaluation = score_survey(found, plan, tolerance, draft)
        else:
            if (survey := survey_at(source)) is None:
                raise LithoscopeError(
                    f"{source} is not a survey. Choose a GeoPackage that Map damage wrote."
                )
            plan = read_plan(reference, aoi, survey.grid, class_name, line_width, rename)
            evaluation = score_survey(survey, plan, tolerance, draft)
        write_evaluation(evaluation, draft)
    return EvaluateResult(
        output=output,
        **vars(evaluation.scores),
        settings=evaluation.settings,
        page=output / PAGE_FILE,
        scores=output / SCORES_FILE,
        agreement_map=output / AGREEMENT_FILE if reference else None,
    )


def _check_arguments(source: Path, is_folder: bool, layer: Path | None) -> None:
    if not Path(str(source).partition("|")[0]).exists():
        raise LithoscopeError(f"{source} does not exist. Check the path.")
    if is_folder and layer:
        raise LithoscopeError(
            f"{source} is a labelled folder, and brings its own reference. "
            "Give a layer only with a survey or an orthophoto."
        )
    if not is_folder and not layer:
        raise LithoscopeError(f"Give the plan to score {source} against as the reference.")
