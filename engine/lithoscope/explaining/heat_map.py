"""A heat map over part of an orthophoto, window by window, as a GeoTIFF."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np
import shapely
import torch
from affine import Affine
from numpy.typing import NDArray
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile
from torch import Tensor

from lithoscope import progress
from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.explaining.methods import Heat
from lithoscope.explaining.segmenters import class_logits
from lithoscope.imagery.area import AreaOfInterest
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.segmenter import normalise
from lithoscope.inference.tiling import Box, tile_grid, zoom_for
from lithoscope.networks.loading import is_paper_network
from lithoscope.packs.manifest import Pack
from lithoscope.storage import staged_file
from lithoscope.survey.ramps import Stop, raster_style

MOST_PIXELS = 70_000_000
# What is shown around one defect, in the model's pixels.
CONTEXT_PX = 48
# Where the model took no notice, the wall shows through.
RAMP = (
    Stop(0.1, "#2b0b57", "0.1", alpha=0),
    Stop(0.35, "#8a226a", "0.35", alpha=110),
    Stop(0.7, "#f3771a", "0.7", alpha=170),
    Stop(1, "#fcffa4", "1", alpha=200),
)


class Subject(Protocol):
    """A network that takes windows of `side` pixels, on a picture `reduction` times smaller."""

    @property
    def side(self) -> int: ...

    @property
    def reduction(self) -> int: ...

    def heat(
        self, image: Tensor, focus: NDArray[np.bool_], given: bool, method: str
    ) -> Heat | None: ...


def load_subject(pack: Pack, rows: list[int], fast: bool, device: str) -> Subject:
    if not pack.network:
        raise LithoscopeError(
            f"{pack.network_file} comes without weights for torch, which an explanation needs. "
            "Choose a pack made by teach or train, or imported from an ultralytics .pt file, and "
            "neither pruned nor quantized."
        )
    if pack.task == "detect":
        require_extra("yolo", "Explaining a detector")
        from lithoscope.detectors.loading import load_detector_network
        from lithoscope.explaining.boxes import BoxLogits

        network = load_detector_network(pack).requires_grad_(False).eval().to(device)
        return BoxLogits(network, pack, rows)
    if is_paper_network(pack):
        require_extra("mmseg", "Explaining this network")
    return class_logits(pack, rows[0], fast, device)


def extent_of(image: Orthophoto, area: AreaOfInterest | None, context: int = 0) -> Box:
    box = image.box
    if area:
        bounds = shapely.bounds(area.shape)
        corners = np.concatenate([np.floor(bounds[:2]), np.ceil(bounds[2:])]).astype(int).tolist()
        box = Box(*corners).grown(context).clipped(box)
    if box.width * box.height > MOST_PIXELS:
        raise LithoscopeError(
            f"{box.width:,} × {box.height:,} px of {image.path.name} are past the limit of "
            f"{MOST_PIXELS // 10**6} megapixels for an explanation. Give a smaller area."
        )
    return box


def draw_heat(
    image: Orthophoto,
    pack: Pack,
    subject: Subject,
    area: AreaOfInterest | None,
    is_defect: bool,
    method: str,
    device: str,
) -> tuple[Box, Heat]:
    """The part of the image that was explained and its heat, which is NaN where none was seen."""
    view = image.view(zoom_for(pack, image.pixel_size_mm) / subject.reduction)
    box = extent_of(image, area, round(CONTEXT_PX / view.zoom) if is_defect else 0)
    side = subject.side
    windows = replace(pack, tile_size=side, tile_margin=side // 8, fixed_shape=())
    # A small area is seen among its real surroundings, as it was when it was mapped.
    missing = [max(0, int(side / view.zoom) - length) // 2 for length in (box.width, box.height)]
    around = Box(*np.add(box, [-missing[0], -missing[1], *missing]).tolist()).clipped(image.box)
    tiles = [tile for row in tile_grid(around, windows, view) for tile in row]
    heat = np.full((around.height, around.width), np.nan, np.float32)
    for done, tile in enumerate(tiles):
        progress.advance(done / len(tiles))
        if not (pixels := image.read(tile.window)):
            continue
        seen = np.ones(pixels.rgb.shape[:2], bool) if pixels.valid is None else pixels.valid
        wanted = seen & area.mask(tile.window) if area else seen
        found = np.zeros(seen.shape, np.float32)
        if wanted.any():
            shown, focus = view.show(pixels.rgb), view.show(wanted * np.uint8(255)) > 0
            inputs = torch.from_numpy(normalise([shown], pack, side, side)).to(device)
            padded = np.pad(focus, [(0, side - length) for length in focus.shape])
            if (whole := subject.heat(inputs, padded, is_defect, method)) is not None:
                found = view.restore(whole[: focus.shape[0], : focus.shape[1]], tile.window)
        found = np.where(seen if is_defect else wanted, found.clip(0, 1), np.nan)
        heat[tile.core.within(around)] = found[tile.core.within(tile.window)]
    heat = heat[box.within(around)]
    if np.isnan(heat).all():
        raise LithoscopeError(
            f"{image.path} has only nodata there, so there is nothing to explain."
        )
    return box, heat


def write_heat(path: Path, image: Orthophoto, box: Box, heat: Heat, description: str) -> None:
    """Compressed in memory first, because GDAL misses a disk that fills as it closes a file."""
    placing = {"crs": image.crs, "transform": image.transform @ Affine.translation(*box[:2])}
    layout = {"driver": "GTiff", "tiled": True, "compress": "deflate", "predictor": 3}
    size = {"width": box.width, "height": box.height, "count": 1, "dtype": "float32"}
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        MemoryFile() as memory,
        staged_file(path.with_suffix(".qml")) as style,
        staged_file(path) as draft,
    ):
        with memory.open(nodata=np.nan, **layout, **size, **placing) as raster:
            raster.write(heat, 1)
            raster.descriptions = (description,)
        draft.write_bytes(memory.read())
        style.write_text(raster_style(RAMP), "utf-8")
