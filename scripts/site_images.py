"""Large images for the benchmarks, and a model that costs next to nothing to run on them."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx.parser
import rasterio
from affine import Affine
from benchmark import WALL_PX, walls
from numpy.typing import NDArray
from rasterio.windows import Window

Block = Callable[[int, int], NDArray[np.uint8]]

PLACE = Affine(0.001, 0, 500_000, 0, -0.001, 5_500_000)
CRS = "EPSG:32633"
LZW: dict[str, Any] = {"compress": "lzw", "tiled": True}
JPEG: dict[str, Any] = {"compress": "jpeg", "photometric": "ycbcr", "tiled": True}
STRIPED: dict[str, Any] = {"compress": "lzw"}
# Dark enough for a crack, and red enough for a loss.
DAMAGE = (110, 0, 0)
COLOUR_RULES = """
<ir_version: 8, opset_import: ["" : 17]>
rules (float[1, 3, H, W] image) => (float[1, 2, H, W] logits)
<float[2, 3, 1, 1] weights = {-20, -20, -20, 40, -40, 0}, float[2] bias = {10, -16}> {
    raw = Conv(image, weights, bias)
    logits = AveragePool<kernel_shape = [SMOOTH, SMOOTH], auto_pad = "SAME_UPPER">(raw)
}"""


def write_colour_model(path: Path, smooth: int = 5, tile: int = 960) -> Path:
    model = onnx.parser.parse_model(COLOUR_RULES.replace("SMOOTH", str(smooth)))
    settings = {"class_names": ["crack", "loss"], "tile_size": tile}
    onnx.helper.set_model_props(model, {key: json.dumps(one) for key, one in settings.items()})
    onnx.save(model, path)
    return path


def mosaic(row: int, column: int) -> NDArray[np.uint8]:
    """Real walls, nine tenths of them sound. Any eight by eight blocks show the same ones."""
    return _wall((column + row) % 8 + 8 * ((row + column // 8) % 8))


@cache
def _wall(number: int) -> NDArray[np.uint8]:
    photos = walls(sound=number % 10 != 5)
    rgb = cv2.imread(str(photos[number % len(photos)]), cv2.IMREAD_COLOR_RGB)
    return cv2.resize(rgb, (WALL_PX, WALL_PX), interpolation=cv2.INTER_AREA)


def noise(row: int, column: int) -> NDArray[np.uint8]:
    damaged = np.random.default_rng([row, column]).random((WALL_PX, WALL_PX, 1)) < 0.5
    return np.where(damaged, DAMAGE, 170).astype(np.uint8)


def one_defect(row: int, column: int) -> NDArray[np.uint8]:
    return np.full((WALL_PX, WALL_PX, 3), DAMAGE, np.uint8)


def write_image(path: Path, width: int, height: int, block: Block = mosaic, **layout: Any) -> Path:
    with rasterio.open(
        path, "w", "GTiff", width, height, 3, CRS, PLACE, "uint8", bigtiff="if_safer", **layout
    ) as raster:
        for row, top in enumerate(range(0, height, WALL_PX)):
            band = np.hstack([block(row, column) for column in range(-(-width // WALL_PX))])
            band = band[: height - top, :width].transpose(2, 0, 1)
            raster.write(band, window=Window(0, top, width, band.shape[1]))
    return path


def write_vrt(path: Path, width: int, height: int, part: int = 2 * WALL_PX) -> Path:
    """Of square GeoTIFFs beside it."""
    places = {}
    for row, column in np.ndindex(-(-height // part), -(-width // part)):
        tile = path.with_name(f"part-{row}-{column}.tif")
        down, across = (count * part // WALL_PX for count in (row, column))

        def block(r: int, c: int, down: int = down, across: int = across) -> NDArray[np.uint8]:
            return mosaic(down + r, across + c)

        write_image(tile, part, part, block, **LZW)
        places[tile.name] = f'xOff="{column * part}" yOff="{row * part}"'
    size = f'xSize="{part}" ySize="{part}"'
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}">'
        + "".join(
            f'<SimpleSource><SourceFilename relativeToVRT="1">{name}</SourceFilename>'
            f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {size}/>'
            f"<DstRect {place} {size}/></SimpleSource>"
            for name, place in places.items()
        )
        + "</VRTRasterBand>"
        for band in (1, 2, 3)
    )
    transform = ", ".join(map(str, PLACE.to_gdal()))
    path.write_text(
        f'<VRTDataset rasterXSize="{width}" rasterYSize="{height}"><SRS>{CRS}</SRS>'
        f"<GeoTransform>{transform}</GeoTransform>{bands}</VRTDataset>"
    )
    return path
