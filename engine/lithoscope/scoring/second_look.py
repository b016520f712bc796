"""Damage that a model finds where the labels have none, as a list to review."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import jinja2
import numpy as np
from scipy import ndimage

from lithoscope.datasets.overlays import colour_of, overlay
from lithoscope.datasets.pictures import LabelledPicture
from lithoscope.datasets.shapes import Mask
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.tiling import Box, picture_masks
from lithoscope.scoring.comparison import Verdict
from lithoscope.scoring.gallery import VERDICT_COLOURS, data_url
from lithoscope.scoring.sittings import Sitting, Trial, as_mapped
from lithoscope.tables.writing import Sheet, write_table
from lithoscope.threads import each_in_parallel

PAGE_FILE = "second_look.html"
TABLE_FILE = "second_look.csv"
# A find that stays this near a label only draws the same defect a little wider.
NEAR_PX = 8
LEAST_PX = 40
MOST_SHOWN = 200
PANEL_SIDE = 240
COLOURS = {"labelled": VERDICT_COLOURS[Verdict.AGREED], "found": VERDICT_COLOURS[Verdict.EXTRA]}


@dataclass(frozen=True)
class Omission:
    """`box` is in the upright picture's pixels."""

    picture: LabelledPicture
    key: str
    box: Box
    pixels: int
    packed: bytes

    @property
    def mask(self) -> Mask:
        """Inside the box."""
        height, width = self.box.height, self.box.width
        bits = np.unpackbits(np.frombuffer(self.packed, np.uint8), count=height * width)
        return bits.reshape(height, width).view(np.bool_)


def find_omissions(sitting: Sitting, trial: Trial) -> list[Omission]:
    """The largest first. Ground that the labels call unknown is left out."""
    segmenter = load_segmenter(trial.pack, trial.device, trial.fast)

    def omitted(picture: LabelledPicture) -> list[Omission]:
        rgb, size_mm = as_mapped(picture)
        masks = picture_masks(segmenter, rgb, trial.sensitivity, size_mm)
        labels, photo, omissions = picture.read_labels(), picture.content.photo, []
        assert photo
        for name in (name for name in sitting.matches if name in picture.classes):
            rows = [trial.pack.keys.index(key) for key in sitting.matches[name]]
            found = photo.upright(np.any(masks[rows], axis=0)) & ~labels.ignore[name]
            for box, mask in unlabelled_parts(found, labels.masks[name]):
                packed = np.packbits(mask).tobytes()
                omissions.append(Omission(picture, name, box, int(mask.sum()), packed))
        return omissions

    found = each_in_parallel(omitted, sitting.pictures, segmenter.runtime.workers)
    return sorted((one for some in found for one in some), key=lambda one: -one.pixels)


def unlabelled_parts(found: Mask, labelled: Mask) -> Iterator[tuple[Box, Mask]]:
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * NEAR_PX + 1,) * 2)
    far = found & (cv2.dilate(labelled.astype(np.uint8), reach) == 0)
    parts = cv2.connectedComponents(far.astype(np.uint8))[1]
    for number, (rows, columns) in enumerate(ndimage.find_objects(parts), 1):
        if (mask := parts[rows, columns] == number).sum() >= LEAST_PX:
            yield Box(columns.start, rows.start, columns.stop, rows.stop), mask


def write_second_look(sitting: Sitting, omissions: Sequence[Omission], folder: Path) -> None:
    header = ["number", "picture", "class", "area_px", *Box._fields]
    rows = [[n, o.picture.name, o.key, o.pixels, *o.box] for n, o in enumerate(omissions, 1)]
    write_table(folder / TABLE_FILE, Sheet("Second look", header, rows))
    shown = omissions[:MOST_SHOWN]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    page = templates.get_template(PAGE_FILE).render(
        sitting=sitting,
        count=len(omissions),
        shown=zip(shown, each_in_parallel(_panels, shown), strict=True),
        most=MOST_SHOWN,
        colours=COLOURS,
    )
    (folder / PAGE_FILE).write_text(page, encoding="utf-8")


def _panels(omission: Omission) -> list[str]:
    """The place as it is, and with the label and the find drawn on it."""
    picture, box = omission.picture, omission.box
    found = np.zeros(picture.size, bool)
    found[box.within()] = omission.mask
    reach = max(box.width, box.height, 2 * LEAST_PX) * 3 // 4
    column, row = (box.left + box.right) // 2, (box.top + box.bottom) // 2
    around = Box(column, row, column, row).grown(reach).clipped(Box(0, 0, *picture.size[::-1]))
    masks = {"labelled": picture.read_labels().masks[omission.key], "found": found}
    layers = [(mask[around.within()], colour_of(COLOURS[kind])) for kind, mask in masks.items()]
    rgb = picture.read_rgb()[around.within()]
    return [data_url(overlay(rgb, drawn, PANEL_SIDE)) for drawn in ([], layers)]
