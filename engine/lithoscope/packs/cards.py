"""The Markdown card that goes with a pack."""

from collections.abc import Iterable, Sequence
from pathlib import Path

CARD = "card.md"


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    table = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in table)


def write_paragraphs(path: Path, paragraphs: Iterable[str]) -> None:
    path.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
