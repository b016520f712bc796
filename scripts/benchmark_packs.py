"""What shrinking does to the starter, and what one minute gives each of the papers' networks."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarking import DATA, print_table, scratch

import lithoscope
from lithoscope.packs.loading import shipped_pack
from lithoscope.training.recipes import PAPER_NETWORKS

MASONRY = DATA / "damage/dais-masonry"
SHRINKINGS: dict[str, dict[str, Any]] = {
    "--quantize": {"quantize": True},
    "--prune 0.3": {"prune": 0.3},
}


def shrinking(folder: Path) -> None:
    rows: list[Sequence[object]] = [
        ["The starter", "MB", "Megapixels a second", "Crack IoU, `--fast`"]
    ]
    for number, (label, options) in enumerate(SHRINKINGS.items()):
        change = lithoscope.pack(
            shipped_pack("starter"), output=folder / str(number), pictures=MASONRY,
            rename=["damage=crack"], **options,
        ).change  # fmt: skip
        assert change and change.score
        pairs = (change.megabytes, change.megapixels_a_second, change.score)
        rows.append([label, *(" → ".join(f"{one:.3g}" for one in pair) for pair in pairs)])
    print_table(rows)


def one_minute(folder: Path) -> None:
    rows: list[Sequence[object]] = [["Network", "Seconds", "Steps", "Crack F1 on the test split"]]
    architecture: Any
    for architecture in PAPER_NETWORKS:
        started = time.perf_counter()
        result = lithoscope.train(
            MASONRY, output=folder / architecture, arch=architecture, minutes=1,
            rename=["damage=crack"], device="cpu",
        )  # fmt: skip
        seconds = time.perf_counter() - started
        scores: Any = lithoscope.evaluate(
            MASONRY, output=folder / "scores", model=result.output, rename=["damage=crack"]
        )
        f1 = scores.classes["crack"].centre_line_f1
        rows.append([architecture, f"{seconds:.0f}", *result.steps.values(), f"{f1:.2f}"])
    print_table(rows)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with scratch() as name:
        shrinking(Path(name))
        one_minute(Path(name))


if __name__ == "__main__":
    main()
