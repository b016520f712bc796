"""How well a model, or a survey, agrees with labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lithoscope.datasets.statistics import aligned
from lithoscope.errors import LithoscopeError
from lithoscope.scoring.scores import (
    BoxConfusion,
    BoxScores,
    ClassScores,
    Confusion,
    CrossTable,
    Scores,
    cross_tables,
    figure,
)
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.label_options import ClassName, LineWidth, Rename
from lithoscope.tools.options import Device, Fast, Model, PixelSize


@dataclass(frozen=True)
class EvaluateResult:
    """`shapes` says what was compared, and so which of the scores are given."""

    output: Path
    shapes: Literal["pixels", "boxes"]
    classes: dict[str, ClassScores] | dict[str, BoxScores]
    confusion: Confusion | BoxConfusion
    kappa: Annotated[float | None, About("Cohen's kappa")]
    settings: dict[str, object]
    page: Annotated[Path, About("Evaluation page", suffix=".html")]
    scores: Annotated[Path, About("Scores", suffix=".json")]
    table: list[list[str]]
    cross: CrossTable
    agreement_map: Annotated[Path | None, About("Agreement map", kind="raster")]
    agreement_layer: Annotated[Path | None, About("Agreement of boxes", kind="vector")]
    miou: Annotated[float | None, About("mIoU, with the background")] = None
    miou_damage: Annotated[float | None, About("mIoU of the damage classes")] = None
    macc: Annotated[float | None, About("mAcc, with the background")] = None
    accuracy: Annotated[float | None, About("Pixel accuracy")] = None
    background: ClassScores | None = None
    map50: Annotated[float | None, About("mAP50")] = None
    map50_95: Annotated[float | None, About("mAP50-95")] = None
    precision: Annotated[float | None, About("Precision of boxes")] = None
    recall: Annotated[float | None, About("Recall of boxes")] = None
    f1: Annotated[float | None, About("F1 of boxes")] = None
    found: int | None = None
    reference: int | None = None
    right: int | None = None
    grades: dict[str, BoxScores] | None = None
    class_kappa: float | None = None
    grade_kappa: float | None = None

    def summary(self) -> str:
        lines = [aligned(self.table)]
        if split := self.settings.get("split"):
            lines.insert(0, f"Pictures scored: {self.settings['pictures']} (split: {split})")
        if self.shapes == "pixels":
            lines.append(
                f"With the background: mIoU {figure(self.miou)}, mAcc {figure(self.macc)}, "
                f"accuracy {figure(self.accuracy)}"
            )
        kappas = {"ground": self.kappa, "class": self.class_kappa, "grade": self.grade_kappa}
        if told := [f"{one:.3f} by {name}" for name, one in kappas.items() if one is not None]:
            lines.append(f"Kappa: {', '.join(told)}")
        for title, rows in list(cross_tables(self.cross).items())[:1]:
            lines += [f"{title} of each model on each set:", aligned(rows)]
        return "\n".join([*lines, f"Page: {self.page}"])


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
            "For a survey: polygons or lines with a field `class`, or another survey. For a "
            "labelled folder: a second labelling of its pictures.",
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
    as_boxes: Annotated[
        bool, About("Score as boxes", "Also where both sides are outlines or masks.", advanced=True)
    ] = False,
    other_model: Annotated[
        list[Path] | None,
        About("Other models", "For a table of each model on each set.", "model", advanced=True),
    ] = None,
    other_set: Annotated[
        list[Path] | None,
        About(
            "Other labelled folders",
            "For that table, such as one for each material.",
            "source",
            advanced=True,
        ),
    ] = None,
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
    """Score a model on a labelled folder, a survey against a plan, or two labellings.

    Outlines get IoU, precision, recall, centre-line F1 and the affected percentage for each class,
    with mIoU and mAcc. Boxes get precision, recall, F1, mAP50 and mAP50-95 for each class and
    grade, with curves. Both get kappa, a confusion matrix and agreement maps, in JSON and a page.
    """
    from lithoscope import progress
    from lithoscope.datasets.layout import is_labelled_folder
    from lithoscope.datasets.surveys import survey_at
    from lithoscope.imagery.orthophoto import SUFFIXES, open_orthophoto
    from lithoscope.packs.loading import load_pack
    from lithoscope.scoring.box_plans import AGREEMENT_LAYER
    from lithoscope.scoring.evaluation import PAGE_FILE, SCORES_FILE, write_evaluation
    from lithoscope.scoring.examiner import Examiner
    from lithoscope.scoring.plan_reading import read_plan
    from lithoscope.scoring.plans import AGREEMENT_FILE
    from lithoscope.storage import staged_folder, staging_folder
    from lithoscope.survey.reading import read_survey
    from lithoscope.tools.detect import detect
    from lithoscope.tools.segment import segment

    is_folder, is_image = is_labelled_folder(source), source.suffix.lower() in SUFFIXES
    second = reference if is_folder and reference and is_labelled_folder(reference) else None
    _check_arguments(
        source, is_folder, (aoi or (None if second else reference)) if is_folder else reference
    )
    if (model or fast) and (second or not (is_folder or is_image)):
        raise LithoscopeError(
            f"{source} is scored as it stands, so it takes no model. To score a model, give the "
            "orthophoto or a labelled folder as the source."
        )
    if (other_model or other_set) and reference:
        raise LithoscopeError(
            "A table of models and sets needs labelled folders, and no reference."
        )
    sets = [source, *(other_set or ()), *filter(None, [second])]
    for labelled in sets if is_folder else ():
        if output.resolve().is_relative_to(labelled.resolve()):
            raise LithoscopeError(f"{output} lies in {labelled}. Name a folder outside it.")
    with staged_folder(output, PAGE_FILE) as draft:
        examiner = Examiner(draft, as_boxes, split, tolerance, rename, line_width, pixel_size_mm)
        if reference is None:
            models = [model, *(other_model or ())]
            evaluation = examiner.packs(models, sets, (fast, device, sensitivity))
        elif second:
            evaluation = examiner.labellings(source, second)
        elif is_image:
            with open_orthophoto(source, pixel_size_mm) as image:
                plan = read_plan(reference, aoi, image.grid, class_name, line_width, rename)
            with staging_folder(output) as scratch, progress.step(0, 0.8):
                mapped = (detect if load_pack(model).task == "detect" else segment)(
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
                evaluation = examiner.survey(found, plan)
        else:
            if (survey := survey_at(source)) is None:
                raise LithoscopeError(
                    f"{source} is not a survey. Choose a GeoPackage that Map damage wrote."
                )
            plan = read_plan(reference, aoi, survey.grid, class_name, line_width, rename)
            evaluation = examiner.survey(survey, plan)
        write_evaluation(evaluation, draft)
    agreement = evaluation.agreement
    return EvaluateResult(
        output=output,
        shapes="pixels" if isinstance(evaluation.scores, Scores) else "boxes",
        **vars(evaluation.scores),
        settings=evaluation.settings,
        page=output / PAGE_FILE,
        scores=output / SCORES_FILE,
        table=evaluation.scores.table(),
        cross=evaluation.cross,
        agreement_map=output / agreement if agreement == AGREEMENT_FILE else None,
        agreement_layer=output / agreement if agreement == AGREEMENT_LAYER else None,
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
