"""Times `segment` on very large and awkward images, beside a 67 MP one of the same walls."""

import argparse
from collections.abc import Callable
from pathlib import Path

import rasterio
from benchmarking import LITHOSCOPE, command_cost, print_table, scratch
from site_images import (
    JPEG,
    LZW,
    STRIPED,
    noise,
    one_defect,
    write_colour_model,
    write_image,
    write_vrt,
)

# Each writes its image, with sides divided by the number given.
CASES: dict[str, Callable[[Path, int], Path]] = {
    "usual": lambda path, by: write_image(path, 8192 // by, 8192 // by, **LZW),
    "jpeg": lambda path, by: write_image(path, 32_768 // by, 32_768 // by, **JPEG),
    "strip": lambda path, by: write_image(path, 100_000 // by, 2048, **LZW),
    "striped-strip": lambda path, by: write_image(path, 100_000 // by, 2048, **STRIPED),
    "striped": lambda path, by: write_image(path, 16_384 // by, 8192 // by, **STRIPED),
    "vrt": lambda path, by: write_vrt(path.with_suffix(".vrt"), 16_384 // by),
    "noise": lambda path, by: write_image(path, 8192 // by, 8192 // by, noise, **LZW),
    "one-defect": lambda path, by: write_image(path, 32_768 // by, 32_768 // by, one_defect, **LZW),
}
# Only the colour rules turn these pictures into such masks.
MASKS = ("noise", "one-defect")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument(
        "--models", nargs="+", default=["fast"], choices=["fast", "default", "colours"]
    )
    parser.add_argument("--smaller", type=int, default=1, help="divide the sides by this")
    given = parser.parse_args()
    rows: list[list[object]] = [["Image", "Pixels", "Model", "Cost", "MP/s", "Of the usual"]]
    usual: dict[str, float] = {}
    for case in given.cases:
        with scratch() as name:
            image = CASES[case](Path(name, "wall.tif"), given.smaller)
            with rasterio.open(image) as raster:
                width, height = raster.width, raster.height
            colours = write_colour_model(Path(name, "colours.onnx"), 1 if case in MASKS else 5)
            options = {"fast": ["--fast"], "default": [], "colours": ["--model", str(colours)]}
            for model in ["colours"] if case in MASKS else given.models:
                output = Path(name, f"{model}.gpkg")
                cost = command_cost(*LITHOSCOPE, "segment", image, "-o", output, *options[model])
                speed = width * height / 1e6 / cost.seconds
                if case == "usual":
                    usual[model] = speed
                share = f"{speed / usual[model]:.0%}" if model in usual else ""
                rows.append([case, f"{width:,} × {height:,}", model, cost, f"{speed:.1f}", share])
    print_table(rows)


if __name__ == "__main__":
    main()
