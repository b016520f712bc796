"""The pictures on an evaluation's page: the worst, and then some typical ones."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lithoscope.datasets.overlays import Colour, colour_of, overlay
from lithoscope.datasets.pictures import Rgb
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.tiling import Box
from lithoscope.scoring.comparison import Comparison, Verdict
from lithoscope.scoring.counts import count

PANEL_SIDE = 420
SHOWN = 10

# Okabe and Ito's colours, which colour-blind readers can tell apart.
VERDICT_COLOURS = {
    Verdict.NOT_SCORED: "#bdbdbd",
    Verdict.SOUND: "#ffffff",
    Verdict.AGREED: "#009e73",
    Verdict.EXTRA: "#e69f00",
    Verdict.MISSED: "#0072b2",
    Verdict.CONFUSED: "#cc79a7",
}
VERDICT_PALETTE = {int(verdict): colour_of(code) for verdict, code in VERDICT_COLOURS.items()}


@dataclass(frozen=True)
class Exhibit:
    """`panels` are the reference, what was found and their agreement, as data URLs."""

    name: str
    caption: str
    panels: tuple[str, ...]


def exhibit(name: str, rgb: Rgb, comparison: Comparison, colours: dict[str, Colour]) -> Exhibit:
    unknown, verdicts = ~comparison.known, comparison.verdicts
    panels = [
        overlay(rgb, [(masks[key], colours[key]) for key in masks], PANEL_SIDE, unknown)
        for masks in (comparison.reference, comparison.found)
    ]
    panels.append(agreement_panel(verdicts, rgb))
    wrong = count(verdicts > Verdict.AGREED) / max(1, count(comparison.known))
    return Exhibit(name, f"{wrong:.2%} of the pixels differ", tuple(map(data_url, panels)))


def window_of(image: Orthophoto | None, box: Box) -> tuple[str, Rgb]:
    """Its name and its pixels, which are blank without the image."""
    pixels = image.read(box) if image and box.clipped(image.box) == box else None
    rgb = pixels.rgb if pixels else np.full((box.height, box.width, 3), 235, np.uint8)
    return f"Columns {box.left:,} to {box.right:,}, rows {box.top:,} to {box.bottom:,}", rgb


def agreement_panel(verdicts: NDArray[Any], rgb: Rgb, side: int = PANEL_SIDE) -> Rgb:
    pale = np.repeat(rgb[..., 1:2] // 4 + 190, 3, axis=2).astype(np.uint8)
    order = (Verdict.EXTRA, Verdict.MISSED, Verdict.CONFUSED, Verdict.AGREED)
    layers = [(verdicts == verdict, VERDICT_PALETTE[verdict]) for verdict in order]
    return overlay(pale, layers, side, verdicts == Verdict.NOT_SCORED)


def agreement_image(verdicts: NDArray[np.uint8]) -> Image.Image:
    image = Image.fromarray(verdicts)
    image.putpalette([value for colour in VERDICT_PALETTE.values() for value in colour])
    return image


def data_url(rgb: Rgb) -> str:
    encoded = io.BytesIO()
    Image.fromarray(rgb).save(encoded, "JPEG", quality=85, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def worst_and_typical(wrong: dict[int, float]) -> tuple[list[int], list[int]]:
    """The keys with the most wrong, and keys spread evenly over the rest from worse to better."""
    ranked = sorted(wrong, key=lambda key: -wrong[key])
    worst, rest = ranked[:SHOWN], ranked[SHOWN:]
    places = np.linspace(0, len(rest) - 1, min(SHOWN, len(rest))).round().astype(int)
    return worst, [rest[place] for place in places]
