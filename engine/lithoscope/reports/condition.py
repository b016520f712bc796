"""What the condition report says of the surveys themselves."""

from collections import Counter

import numpy as np

from lithoscope.drawings.overlay import Drawn, by_class, draw_plan, shaded
from lithoscope.inference.tiling import Box
from lithoscope.quantities import columns
from lithoscope.quantities.amounts import Amount
from lithoscope.quantities.assessment import Assessment
from lithoscope.quantities.rules import CONDITIONS, GRADES
from lithoscope.quantities.shades import CONDITION_SHADES
from lithoscope.quantities.summary import Summary
from lithoscope.reports.document import Document, figure, money
from lithoscope.survey.defects import BOX
from lithoscope.survey.reading import Survey, image_of
from lithoscope.survey.taxonomy import Taxonomy
from lithoscope.survey.totals import BOXES_ARE_NOT_DAMAGE

MOST_PLANS, MOST_UNITS = 12, 15


def plan_of(survey: Survey, layers: list[Drawn]) -> bytes:
    grid = survey.grid
    with image_of(survey.runs[-1]) as image:
        box = Box(0, 0, grid.width, grid.height)
        return draw_plan(box, image, layers, grid.pixel_size_mm, kind="jpg")


def area_of(summary: Summary, square_metres: float | None, pixels: float | None) -> str:
    return figure(square_metres, "m²") if summary.scaled else figure(pixels, "px")


def add_summary(document: Document, summary: Summary) -> None:
    whole, parts = summary.whole.damaged, summary.assessments
    defects = [one for part in parts for one in part.surface.defects]
    levels = Counter(level for part in parts for level in part.graded.level.tolist())
    headlines = {
        "seen": area_of(summary, whole.seen_m2[0], whole.seen_px[0]),
    }
    boxes = int(whole.box_count[0])
    if boxes < len(defects) or not boxes:
        headlines["of it damaged" + ", in outlines" * bool(boxes)] = figure(whole.percent[0], "%")
    if boxes:
        headlines["of it in boxes"] = figure(whole.boxed_percent[0], "%")
    headlines["defects"] = f"{len(defects):,}"
    if (summary.scaled and not boxes) or levels[0] < len(defects):
        headlines["of grade III"] = f"{levels[3]:,}"
    if summary.cost is not None:
        headlines["for the priced work"] = money(summary.cost)
    document.headlines(headlines)
    present = {key: one for key, one in summary.whole.classes.items() if one.count[0]}
    named = [
        f"{summary.policy.taxonomy.describe(key).term.lower()} ({_shares(present[key])})"
        for key in sorted(present, key=lambda key: -present[key].marked_percent[0])[:3]
    ]
    found = f"The most widespread damage is {', then '.join(named)}." if named else ""
    graded = ", ".join(f"{levels[at]:,} of grade {GRADES[at]}" for at in (3, 2, 1) if levels[at])
    ungraded = f" {levels[0]:,} more have no grade." * bool(levels[0])
    document.paragraph(
        (found or "No damage was found, of the classes that were looked for.")
        + (f" The defects are {graded}, where III is the most serious.{ungraded}" if graded else "")
    )
    if boxes:
        document.paragraph(
            f"{boxes:,} of the {len(defects):,} defects are marked by a box. "
            f"{BOXES_ARE_NOT_DAMAGE} Boxes give no quantity in metres or square metres.",
            alert=True,
        )
    if unreviewed := sum(one.status == "predicted" for one in defects):
        document.paragraph(
            f"{unreviewed:,} of the {len(defects):,} defects are a model's predictions that nobody "
            "has reviewed. They are included in every figure.",
            alert=True,
        )
    if not summary.scaled:
        document.paragraph("An image has no scale, so sizes are in pixels.", alert=True)


def _shares(amount: Amount) -> str:
    outlined = [figure(amount.percent[0], "%")] * bool(amount.count[0] > amount.box_count[0])
    boxed = [f"boxes over {figure(amount.boxed_percent[0], '%')}"] * bool(amount.box_count[0])
    return " and ".join(outlined + boxed)


def add_plans(document: Document, summary: Summary) -> None:
    document.heading("Damage plan")
    order = np.argsort(-summary.by_survey.damaged.marked_percent, kind="stable")
    if len(order) > MOST_PLANS:
        document.paragraph(f"The {MOST_PLANS} most damaged of {len(order):,} surveys are drawn.")
    for survey in (summary.assessments[at].survey for at in sorted(order[:MOST_PLANS])):
        layers = by_class(survey, summary.policy.taxonomy, {})
        document.picture(plan_of(survey, layers), survey.path.stem)


def add_quantities(document: Document, summary: Summary) -> None:
    document.heading("Quantities")
    sheet = columns.class_sheet(summary)
    rows = [dict(zip(sheet.header, row, strict=True)) for row in sheet.rows]
    boxed = summary.has_boxes
    header = "Class|>Defects|>Area|>Length|>Share of area seen"
    if boxed:
        header = "Class|>Defects|>Outlined area|>Length|>Outlined share|>Boxes|>Area in boxes"
    document.table(
        header,
        [
            (
                row["term"] if row is not rows[-1] else "All, with overlaps counted once",
                row["count"],
                area_of(summary, row["area_m2"], row.get("area_px")),
                figure(row["length_m"], "m") if summary.scaled else figure(row["length_px"], "px"),
                figure(row["percent"], "%"),
                *(
                    [row["box_count"], area_of(summary, row["boxed_m2"], row.get("boxed_px"))]
                    if boxed
                    else []
                ),
            )
            for row in rows
        ],
    )


def add_worst_units(document: Document, summary: Summary) -> None:
    table = columns.unit_columns(summary)
    worst = [at for at in summary.priorities[:MOST_UNITS] if summary.condition[at] > 0]
    if len(summary.condition) < 2 or not worst:
        return
    document.heading("What to repair first")
    counts = ", ".join(
        f"{(summary.condition == level).sum():,} in {name}" for level, name in enumerate(CONDITIONS)
    )
    kind = "units" if summary.has_units else "surveys"
    document.paragraph(f"Of {len(summary.priorities):,} {kind} seen, there are {counts}.")
    header = "Order|Unit|Material|Condition|Worst grade|>Damaged" + "|>In boxes" * summary.has_boxes
    several = summary.has_units and len(summary.assessments) > 1
    rows = [
        [
            place,
            f"{table['survey'][at]}: " * several + table["unit"][at],
            *(table[name][at] for name in ("material", "condition", "worst_grade")),
            figure(table["damaged_percent"][at], "%"),
            *([figure(table["boxed_percent"][at], "%")] if summary.has_boxes else []),
            *([money(table["cost"][at])] if "cost" in table else []),
        ]
        for place, at in enumerate(worst, 1)
    ]
    document.table(header + "|>Cost" * ("cost" in table), rows)
    for part in summary.assessments[:MOST_PLANS] if summary.has_units else ():
        caption = f"{part.survey.path.stem}: the condition of each unit"
        document.picture(plan_of(part.survey, _conditions(part)), caption)


def _conditions(part: Assessment) -> list[Drawn]:
    shapes = part.survey.grid.to_pixels(part.units.shapes)
    present = sorted(set(part.condition.tolist()) - {-1})
    return [shaded(shapes[part.condition == level], CONDITION_SHADES[level]) for level in present]


def add_treatments(document: Document, summary: Summary) -> None:
    if not summary.bill:
        return
    document.heading("Proposed treatments")
    document.paragraph("These follow from class, material and grade, for a conservator to confirm.")
    priced = summary.cost is not None
    rows = [
        [
            item.treatment,
            ", ".join(
                filter(None, (summary.policy.taxonomy.describe(item.key).term, item.material))
            )
            + ", in boxes" * (item.drawn_as == BOX),
            item.grade,
            item.defects,
            f"{item.quantity:.0f}" if item.unit == "each" else figure(item.quantity, item.unit),
            *([money(item.rate), money(item.cost)] if priced else []),
        ]
        for item in summary.bill
    ]
    if priced:
        total = "Total of the priced lines" if summary.unpriced else "Total"
        rows.append([total, *[""] * 5, money(summary.cost)])
    document.table("Treatment|For|Grade|>Defects|>Quantity" + "|>Rate|>Cost" * priced, rows)


def add_method(document: Document, summary: Summary) -> None:
    document.heading("Method")
    rules = "the surveyor's own rules" if summary.policy.rules.own else "Lithoscope's default rules"
    document.paragraph(
        "A model proposed the damage on each image, for a person to review. Rejected features are "
        "left out. Areas are those of the image's projection, and shares are of the area seen. "
        "Anything else, and any class that was not looked for, is not seen and may not be sound. "
        f"Grades and the condition classes CC0 to CC3, in the manner of EN 16096, follow {rules}, "
        "which are not a standard's, unless a person or a detector gave the grade. Terms follow "
        "the ICOMOS-ISCS glossary."
    )
    for survey in (part.survey for part in summary.assessments):
        run, statuses = survey.runs[-1], Counter(one.status for one in survey.defects)
        size = survey.grid.pixel_size_mm
        scale = f", {figure(size, 'mm')} a pixel" if size else ""
        review = (
            f"{statuses['accepted']:,} accepted, {statuses['rejected']:,} rejected, "
            f"{statuses['manual']:,} drawn by hand, {statuses['predicted']:,} not reviewed"
        )
        facts = {
            "Building": survey.building,
            "Survey date": survey.date,
            "Image": f"{run.image.name}, {run.grid.width:,} × {run.grid.height:,} px{scale}",
            "Image's SHA-256": run.image_sha256,
            **_models(survey, summary.policy.taxonomy),
            "Review": review,
            "Mapped": f"{run.started[:10]}, with Lithoscope {run.versions.get('lithoscope', '')}",
        }
        document.facts(facts, title=survey.path.name)


def _models(survey: Survey, taxonomy: Taxonomy) -> dict[str, str]:
    """Each class is credited to the last run that looked for it."""
    terms: dict[tuple[str, bool], list[str]] = {}
    for key, run in survey.last_runs.items():
        model = f"{run.model} ({(run.model_sha256 or 'no checksum')[:12]})"
        model += ", first stage only" * bool(run.parameters.get("fast"))
        terms.setdefault((model, run.gives_boxes), []).append(taxonomy.describe(key).term.lower())
    facts = {}
    for number, ((model, boxes), looked) in enumerate(terms.items(), 1):
        name = f"Model {number}" if len(terms) > 1 else "Model"
        facts[name] = model
        facts[f"{name} looked for"] = ", ".join(looked) + ", as boxes" * boxes
    return facts
