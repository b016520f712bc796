"""Trains the papers' segmenters and our own from ImageNet weights, and scores each on a test split.

Every network takes the same number of steps, each of about 0.3 megapixels. Checkpoints and
thresholds are chosen on validation pictures. On a CPU this takes days, so it is meant for a GPU.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarking import DATA, scratch
from scipy.special import expit

import lithoscope
from lithoscope.datasets.sources import read_source
from lithoscope.inference.loading import load_segmenter
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import write_manifest
from lithoscope.training.drafts import training_device
from lithoscope.training.exams import best_shifts
from lithoscope.training.material import exam_windows, sides
from lithoscope.training.paper_training import train_paper_network
from lithoscope.training.recipes import PAPER_NETWORKS, Recipe
from lithoscope.training.results import Budget

CROP = 256
MINUTES = 4  # With steps given, this only sets the number and the size of the exams.
# Each set's classes by the starter's names, and another site on which to score its packs.
SETS: dict[str, tuple[dict[str, str | None], str | None]] = {
    "crack-seg": ({}, "dais-masonry"),
    "dais-masonry": ({"damage": "crack"}, None),
    "concrete-spalling": (
        {
            "colour_808080": "loss",
            "colour_ff0000": "crack",
            "colour_00ff00": "rebar",
            "colour_00ffff": "corrosion",
        },
        None,
    ),
}
RUNS = [
    *(f"{name}-{loss}" for name in PAPER_NETWORKS for loss in ("plain", "weighted")),
    "ours",
    "distilled",
]


def renames(name: str) -> list[str]:
    return [f"{old}={new}" for old, new in SETS[name][0].items()]


def scores(pack: Path, name: str, device: Any, fast: bool = False) -> dict[str, float | None]:
    """`other_site` is the crack F1 on a set that the pack never saw."""

    def evaluated(data: str) -> Any:
        return lithoscope.evaluate(
            DATA / "damage" / data, output=pack.parent / "scores", model=pack, split="test",
            fast=fast, device=device, rename=renames(data),
        )  # fmt: skip

    own, other = evaluated(name), SETS[name][1]
    return {
        "miou": own.miou,
        "macc": own.macc,
        "crack_f1": own.classes["crack"].centre_line_f1,
        "other_site": evaluated(other).classes["crack"].centre_line_f1 if other else None,
    }


def paper_network(run: str, name: str, pack: Path, steps: int, device: str) -> dict[str, Any]:
    """Scored as the paper does, at one half, and again with thresholds chosen as ours are."""
    architecture, loss = run.split("-")
    labelled = read_source(DATA / "damage" / name).renamed(SETS[name][0])
    recipe = Recipe(architecture, weighted=loss == "weighted", crop=CROP, calibrated=False)
    budget = Budget(60 * MINUTES, steps)
    train_paper_network(labelled, recipe, pack, budget, 0, training_device(device))
    results = {"as trained": scores(pack, name, device)}
    trained = load_pack(pack)
    windows = exam_windows(trained, sides(labelled, 0)[1], 160)
    shifts = best_shifts(load_segmenter(trained, device), windows)
    pairs = zip(trained.classes, shifts, strict=True)
    classes = tuple(replace(one, threshold=float(expit(-shift))) for one, shift in pairs)
    write_manifest(replace(trained, classes=classes), pack)
    results["calibrated"] = scores(pack, name, device)
    write_manifest(trained, pack)
    return results


def own_network(run: str, name: str, pack: Path, steps: int, device: Any) -> dict[str, Any]:
    """`distilled` is the small network alone, with the pack of knet-plain as its teacher."""
    teacher = pack.parents[1] / "knet-plain" / pack.name if run == "distilled" else None
    lithoscope.train(
        DATA / "damage" / name, output=pack, steps=steps, minutes=MINUTES, from_scratch=True,
        teacher=teacher, rename=renames(name), device=device,
    )  # fmt: skip
    fast = {"fast": scores(pack, name, device, fast=True)}
    return fast if teacher else {"default": scores(pack, name, device), **fast}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    for name in given.sets:
        with scratch() as folder:
            for run in given.runs:
                train = own_network if run in ("ours", "distilled") else paper_network
                started = time.perf_counter()
                results = train(run, name, Path(folder, run, "pack"), given.steps, given.device)
                seconds = round(time.perf_counter() - started)
                facts = {"set": name, "run": run, "steps": given.steps, "seconds": seconds}
                print(json.dumps(facts | results), flush=True)


if __name__ == "__main__":
    main()
