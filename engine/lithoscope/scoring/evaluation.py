"""What an evaluation found, and the JSON file and page that tell it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from lithoscope.datasets.overlays import class_colours
from lithoscope.scoring.cross_table import cross_sheet
from lithoscope.scoring.gallery import VERDICT_COLOURS, Exhibit
from lithoscope.scoring.scores import CrossTable, DetectionScores, Scores, cross_tables, figure
from lithoscope.tables.writing import write_table

SCORES_FILE = "scores.json"
PAGE_FILE = "evaluation.html"
CROSS_FILE = "cross.csv"


@dataclass(frozen=True)
class Evaluation:
    """`pictures` has each picture's own scores, and `agreement` names the maps at full size.

    `overview`, of the whole map, and the `curves` of boxes are data URLs.
    """

    subject: str
    reference: str
    settings: dict[str, object]
    scores: Scores | DetectionScores
    notes: list[str]
    worst: list[Exhibit]
    typical: list[Exhibit]
    agreement: str = ""
    pictures: dict[str, dict[str, Any]] = field(default_factory=dict)
    overview: str = ""
    curves: str = ""
    cross: CrossTable = field(default_factory=dict)


def write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    scores = evaluation.scores
    document = {
        "subject": evaluation.subject,
        "reference": evaluation.reference,
        "settings": evaluation.settings,
        **asdict(scores),
        "notes": evaluation.notes,
        "pictures": evaluation.pictures,
    }
    if evaluation.cross:
        document["cross"] = evaluation.cross
        write_table(folder / CROSS_FILE, cross_sheet(evaluation.cross))
    text = json.dumps(document, indent=1, allow_nan=False)
    (folder / SCORES_FILE).write_text(text + "\n", encoding="utf-8")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template(PAGE_FILE).render(
        evaluation=evaluation,
        scores=scores,
        table=scores.table(),
        cross=cross_tables(evaluation.cross),
        colours=class_colours(list(scores.classes)),
        verdicts={verdict.name: code for verdict, code in VERDICT_COLOURS.items()},
        figure=figure,
    )
    (folder / PAGE_FILE).write_text(page, encoding="utf-8")
