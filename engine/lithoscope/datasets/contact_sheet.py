"""One picture of a dataset: its statistics, and a sample of its tiles with their labels."""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.datasets.manifest import CONTACT_SHEET
from lithoscope.datasets.overlays import class_colours, overlay
from lithoscope.datasets.pictures import SPLITS
from lithoscope.datasets.statistics import SplitStatistics, statistics_table
from lithoscope.datasets.writing import WrittenTile
from lithoscope.drawings.fonts import cjk_font

_COLUMNS = 8
_MOST_TILES = 48
_SIDE = 220
_GAP = 8
_LINE = 22


def write_contact_sheet(
    folder: Path, statistics: Mapping[str, SplitStatistics], tiles: Sequence[WrittenTile]
) -> None:
    """The tiles are read back from the folder, so that the sheet shows what was written."""
    pictures = {picture.path.stem: picture for picture in read_labelled_folder(folder).pictures}
    shown = [pictures[tile.path.stem] for tile in _sample(tiles)]
    shown.sort(key=lambda picture: (SPLITS.index(picture.split or "train"), picture.name))
    table = statistics_table(statistics)
    colours = class_colours([row[0] for row in table[3:]])
    top, across, down = (len(table) + 2) * _LINE, _SIDE + _GAP, _SIDE + _LINE + _GAP
    columns = min(_COLUMNS, max(5, len(shown)))
    size = columns * across + _GAP, top + math.ceil(len(shown) / columns) * down
    sheet = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(sheet)
    pen.font = ImageFont.truetype(cjk_font(), 14)
    for number, row in enumerate(table):
        y = _GAP + number * _LINE
        if number >= 3:
            pen.rectangle((_GAP, y + 1, _GAP + 14, y + 15), colours[row[0]])
        for column, cell in enumerate(row):
            pen.text((_GAP + (column * across or _LINE), y), cell[:26], "black")
    legend = f"{len(shown)} of {len(tiles):,} tiles. Hatched ground is unknown."
    pen.text((_GAP, _GAP + len(table) * _LINE), legend, "dimgray")
    for number, picture in enumerate(shown):
        labels = picture.read_labels()
        layers = [(labels.masks[name], colours[name]) for name in colours if name in labels.masks]
        x, y = _GAP + number % columns * across, top + number // columns * down
        thumbnail = overlay(picture.read_rgb(), layers, _SIDE, labels.unknown)
        sheet.paste(Image.fromarray(thumbnail), (x, y + _SIDE - len(thumbnail)))
        stem = (
            picture.stem if len(picture.stem) <= 18 else f"{picture.stem[:7]}…{picture.stem[-10:]}"
        )
        pen.text((x, y + _SIDE + 2), f"{picture.split}: {stem}", "black")
    sheet.save(folder / CONTACT_SHEET, quality=90, subsampling=0)


def _sample(tiles: Sequence[WrittenTile]) -> list[WrittenTile]:
    """In turn from each class, and from the tiles with none, on each side of the split."""
    kinds: dict[tuple[Path, str], list[int]] = defaultdict(list)
    for index in random.Random(0).sample(range(len(tiles)), len(tiles)):
        present = [name for name, (pixels, _) in tiles[index].counts.items() if pixels]
        for name in present or [""]:
            kinds[tiles[index].path.parent, name].append(index)
    turns = (index for turn in zip_longest(*kinds.values()) for index in turn if index is not None)
    return [tiles[index] for index in list(dict.fromkeys(turns))[:_MOST_TILES]]
