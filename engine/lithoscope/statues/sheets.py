"""A ranking as pictures: a clustered heat map, and a contact sheet."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from lithoscope import progress
from lithoscope.drawings.fonts import cjk_font
from lithoscope.statues.ranking import PREVIEW_SIDE, Catalogue, Ranking

MOST_IN_HEAT_MAP, MOST_NAMED = 600, 50
MAP_PX, LABEL_PX = 750, 170
MOST_ON_SHEET, SHEET_COLUMNS, SHOWN_REFERENCES = 60, 3, 3


def _spread(count: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def draw_heat_map(path: Path, found: Catalogue, ranking: Ranking) -> None:
    count = len(found.statues)
    shown = _spread(count, MOST_IN_HEAT_MAP)
    if ranking.matrix is None:
        with progress.step(0, 0):
            scores = found.scores(shown, shown)
    else:
        scores = ranking.matrix[np.ix_(shown, shown)]
    order = hierarchy.leaves_list(
        hierarchy.linkage(squareform(100 - scores, checks=False).clip(0), "average")
    )
    names = [found.statues[at].name[:24] for at in shown[order]] if count <= MOST_NAMED else []
    part = "" if len(shown) == count else f"{len(shown)} of "
    title = f"Similarity of {part}{count:,} statues, with the alike side by side"
    _heat_map(scores[np.ix_(order, order)], names, title).save(path, compress_level=2)


def _heat_map(scores: np.ndarray, names: list[str], title: str) -> Image.Image:
    """Drawn by hand, since a charting library takes longer than ranking a hundred statues."""

    def coloured(shares: np.ndarray, width: int) -> Image.Image:
        bgr = cv2.applyColorMap(np.round(255 * shares).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
        return Image.fromarray(bgr[..., ::-1]).resize((width, MAP_PX), Image.Resampling.NEAREST)

    low = min(90, float(scores.min()) // 10 * 10)
    left, top = LABEL_PX if names else 20, 44
    sheet = Image.new("RGB", (left + MAP_PX + 90, top + MAP_PX + left), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.truetype(cjk_font(), 12)
    pen.text((left + MAP_PX / 2, top / 2), title, "black", font.font_variant(size=18), "mm")
    sheet.paste(coloured(((scores - low) / (100 - low)).clip(0, 1), MAP_PX), (left, top))
    sheet.paste(coloured(np.linspace(1, 0, 256)[:, None], 22), (left + MAP_PX + 20, top))
    for score in np.arange(low, 101, 10):
        y = top + MAP_PX * (100 - score) / (100 - low)
        pen.text((left + MAP_PX + 48, y), f"{score:g}", "black", font, "lm")
    labels = Image.new("RGB", (left, MAP_PX), "white")
    for row, name in enumerate(names):
        place = (left - 6, MAP_PX * (row + 0.5) / len(names))
        ImageDraw.Draw(labels).text(place, name.replace("\n", " "), "black", font, "rm")
    sheet.paste(labels, (0, top))
    sheet.paste(labels.transpose(Image.Transpose.ROTATE_90), (left, top + MAP_PX))
    return sheet


def draw_contact_sheet(path: Path, found: Catalogue, ranking: Ranking) -> None:
    """Of many statues, the most damaged or else an even choice."""
    damage = np.array([one.damaged_percent or 0 for one in found.statues])
    worst = np.argsort(-damage, kind="stable")[:MOST_ON_SHEET]
    shown = worst if damage.any() else _spread(len(damage), MOST_ON_SHEET)
    cell, line = PREVIEW_SIDE + 6, PREVIEW_SIDE + 44
    across = (SHOWN_REFERENCES + 1) * cell + 30
    rows = -(-len(shown) // SHEET_COLUMNS)
    sheet = Image.new("RGB", (SHEET_COLUMNS * across, 40 + rows * line), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.truetype(cjk_font(), 13)
    title = f"{len(shown)} of {len(damage):,} statues, each framed and beside its best references"
    pen.text((12, 10), title, "black", font)
    for place, statue in enumerate(shown):
        row, column = divmod(place, SHEET_COLUMNS)
        others = [statue, *ranking.references[statue][:SHOWN_REFERENCES]]
        notes = [f"{damage[statue]:.0f}% damaged" if damage[statue] else ""]
        notes += [f"similarity {score:.1f}" for score in ranking.scores[statue]]
        for at, (one, note) in enumerate(zip(others, notes, strict=False)):
            left, top = 12 + column * across + at * cell, 40 + row * line
            preview = Image.open(io.BytesIO(found.previews[one]))
            zoom = PREVIEW_SIDE / max(preview.size)
            size = (max(1, round(preview.width * zoom)), max(1, round(preview.height * zoom)))
            sheet.paste(preview.resize(size), (left, top))
            if not at:
                pen.rectangle([left, top, left + size[0], top + size[1]], None, "#d55e00", 3)
            text = f"{found.statues[one].name[:15]}\n{note}"
            pen.text((left, top + PREVIEW_SIDE), text, "black", font, spacing=1)
    sheet.save(path, compress_level=2)
