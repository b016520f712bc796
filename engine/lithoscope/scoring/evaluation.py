"""What an evaluation found, and the JSON file and page that tell it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import jinja2

from lithoscope import progress
from lithoscope.datasets.layout import folded, listed
from lithoscope.datasets.overlays import class_colours
from lithoscope.datasets.tracing import UNNAMED_CLASS
from lithoscope.errors import LithoscopeError
from lithoscope.scoring.gallery import VERDICT_COLOURS, Exhibit
from lithoscope.scoring.scores import Scores, figure, scores_table

SCORES_FILE = "scores.json"
PAGE_FILE = "evaluation.html"


@dataclass(frozen=True)
class Evaluation:
    """`pictures` has each picture's own scores, and `overview` is a data URL of the whole map."""

    subject: str
    reference: str
    settings: dict[str, object]
    scores: Scores
    notes: list[str]
    worst: list[Exhibit]
    typical: list[Exhibit]
    agreement: str
    pictures: dict[str, dict[str, dict[str, float | None]]] = field(default_factory=dict)
    overview: str = ""


def match_classes(
    labelled: Sequence[str], mapped: Sequence[str], subject: str
) -> tuple[dict[str, list[str]], list[str]]:
    """For each labelled class that can be scored, the mapped classes it stands for; and notes."""
    by_name = {folded(name): name for name in mapped}
    matches = {name: [by_name[folded(name)]] for name in labelled if folded(name) in by_name}
    notes = []
    if list(labelled) == [UNNAMED_CLASS] and not matches:
        matches = {UNNAMED_CLASS: list(mapped)}
        if len(mapped) > 1:
            notes.append(
                f"The labels do not name their class, so they were compared with all that "
                f"{subject} finds. To score one class, rename them, as in damage={mapped[0]}."
            )
    if not matches:
        raise LithoscopeError(
            f"The labels have {listed(labelled, 12) or 'no class'}, and {subject} looks for "
            f"{listed(mapped, 12)}. Pair them by renaming, "
            f"as in {(*labelled, 'old')[0]}={mapped[0]}."
        )
    if unknown := [name for name in labelled if name not in matches]:
        notes.append(f"Not scored, as {subject} does not look for them: {listed(unknown, 12)}.")
    for note in notes:
        progress.warn(note)
    used = {name for names in matches.values() for name in names}
    if unlabelled := [name for name in mapped if name not in used]:
        notes.append(f"Not scored, as the labels do not have them: {listed(unlabelled, 12)}.")
    return matches, notes


def linear_classes(matches: dict[str, list[str]], linear: Iterable[str]) -> frozenset[str]:
    lines = set(linear)
    return frozenset(name for name, own in matches.items() if lines.intersection(own))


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
        table=scores_table(scores.classes),
        colours=class_colours(list(scores.classes)),
        verdicts={verdict.name: code for verdict, code in VERDICT_COLOURS.items()},
        figure=figure,
    )
    (folder / PAGE_FILE).write_text(page, encoding="utf-8")
