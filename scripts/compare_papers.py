"""Trains the papers' segmenters and our own from ImageNet weights, and scores each on a test split.

Every network takes the same number of steps. Checkpoints and thresholds are chosen on validation
pictures. The defaults are for a GPU: on a CPU, choose one set, fewer steps and a smaller crop.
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


def paper_network(run: str, name: str, pack: Path, given: argparse.Namespace) -> dict[str, Any]:
    """Scored as the paper does, at one half, and again with thresholds chosen as ours are."""
    (architecture, loss), device, started = run.split("-"), given.device, time.process_time()
    labelled = read_source(DATA / "damage" / name).renamed(SETS[name][0])
    recipe = Recipe(architecture, weighted=loss == "weighted", crop=given.crop, calibrated=False)
    budget = Budget(60 * MINUTES, given.steps)
    train_paper_network(labelled, recipe, pack, budget, 0, training_device(device))
    results: dict[str, Any] = {"cpu_seconds": round(time.process_time() - started)}
    results["as trained"] = scores(pack, name, device)
    trained = load_pack(pack)
    windows = exam_windows(trained, sides(labelled, 0)[1], 160)
    shifts = best_shifts(load_segmenter(trained, device), windows)
    pairs = zip(trained.classes, shifts, strict=True)
    classes = tuple(replace(one, threshold=float(expit(-shift))) for one, shift in pairs)
    write_manifest(replace(trained, classes=classes), pack)
    results["calibrated"] = scores(pack, name, device)
    write_manifest(trained, pack)
    return results


def own_network(run: str, name: str, pack: Path, given: argparse.Namespace) -> dict[str, Any]:
    """`distilled` is the small network alone, with the pack of knet-plain as its teacher."""
    teacher = pack.parents[1] / "knet-plain" / pack.name if run == "distilled" else None
    device, started = given.device, time.process_time()
    lithoscope.train(
        DATA / "damage" / name, output=pack, steps=given.steps, minutes=MINUTES,
        from_scratch=True, teacher=teacher, rename=renames(name), device=device,
    )  # fmt: skip
    results: dict[str, Any] = {"cpu_seconds": round(time.process_time() - started)}
    results["fast"] = scores(pack, name, device, fast=True)
    return results if teacher else results | {"default": scores(pack, name, device)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--crop", type=int, default=256, help="for the papers' networks")
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    for name in given.sets:
        with scratch() as folder:
            for run in given.runs:
                train = own_network if run in ("ours", "distilled") else paper_network
                results = train(run, name, Path(folder, run, "pack"), given)
                facts = {"set": name, "run": run, "steps": given.steps}
                print(json.dumps(facts | results), flush=True)


if __name__ == "__main__":
    main()
