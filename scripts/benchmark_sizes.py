"""Times `segment` on very large and awkward images, beside a 67 MP one of the same walls."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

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


class Case(NamedTuple):
    width: int
    height: int
    write: Callable[[Path, int, int], Path]
    suffix: str = ".tif"


CASES = {
    "usual": Case(8192, 8192, partial(write_image, **LZW)),
    "jpeg": Case(32_768, 32_768, partial(write_image, **JPEG)),
    "strip": Case(100_000, 2048, partial(write_image, **LZW)),
    "striped": Case(16_384, 8192, partial(write_image, **STRIPED)),
    "striped-strip": Case(100_000, 2048, partial(write_image, **STRIPED)),
    "vrt": Case(16_384, 8192, write_vrt, ".vrt"),
    "noise": Case(4096, 4096, partial(write_image, block=noise, **LZW)),
    "one-defect": Case(32_768, 32_768, partial(write_image, block=one_defect, **LZW)),
}
# Only the colour rules turn these pictures into such masks.
MASKS = ("noise", "one-defect")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--modes", nargs="*", default=["fast"], choices=["fast", "both", "colours"])
    parser.add_argument("--rows", type=int, default=32_768, help="cut images to this height")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the images for next time")
    given = parser.parse_args()
    rows: list[list[object]] = [["Image", "Pixels", "Mode", "Cost", "MP/s", "Of the usual"]]
    usual: dict[str, float] = {}
    for name in given.cases:
        case = CASES[name]
        width, height = case.width, min(case.height, given.rows)
        with scratch() as work:
            image = Path(given.inputs or work, f"{name}-{width}x{height}{case.suffix}")
            if not image.exists():
                image.parent.mkdir(parents=True, exist_ok=True)
                case.write(image.with_stem("draft"), width, height).rename(image)
            colours = write_colour_model(Path(work, "colours.onnx"), 1 if name in MASKS else 5)
            options = {"fast": ["--fast"], "both": [], "colours": ["--model", str(colours)]}
            for mode in ["colours"] if given.modes and name in MASKS else given.modes:
                output = Path(work, f"{mode}.gpkg")
                cost = command_cost(*LITHOSCOPE, "segment", image, "-o", output, *options[mode])
                speed = width * height / 1e6 / cost.seconds
                if name == "usual":
                    usual[mode] = speed
                share = f"{speed / usual[mode]:.0%}" if mode in usual else ""
                rows.append([name, f"{width:,} × {height:,}", mode, cost, f"{speed:.1f}", share])
    print_table(rows)


if __name__ == "__main__":
    main()
