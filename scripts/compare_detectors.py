"""Trains one variant of a YOLO paper's ablation, scores it once on the test split, and prints JSON.

Every variant starts from the starter's encoder and takes the same steps. With --table, the JSON
files of earlier runs become a table.
"""

import argparse
import json
import statistics
import tempfile
from collections import defaultdict
from dataclasses import asdict, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from benchmarking import DATA

from lithoscope.detectors.methods import METHODS, Method

MODULES = {"shsa": "shsa", "routing": "routing_attention", "piou": "pixels_iou"}
# The Penang paper keeps its augmentations in every row. Only `plain` is without GrabCut.
PENANG = {"plain": Method()} | {
    "+".join(chosen) or "base": Method(grabcut=True, **{MODULES[one]: True for one in chosen})
    for count in range(4)
    for chosen in combinations(MODULES, count)
}
DENSE = {
    "base": Method(),
    "superpixel": Method(superpixel_loss=True),
    "graph": Method(graph_loss=True),
    "superpixel+graph": Method(superpixel_loss=True, graph_loss=True),
    "superpixel+graph+weights": METHODS["yolo-dense"],
}
VARIANTS = {f"weeds:{name}": one for name, one in PENANG.items()} | {
    f"facades:{name}": one for name, one in DENSE.items()
}
# These are objects. The set's other classes are stretches of ground, which a box does not suit.
FACADE_CLASSES = ("window", "balcony-fence", "car", "shop")
FIGURES = ("precision", "recall", "f1", "map50", "map50_95")


def run(given: argparse.Namespace) -> dict[str, Any]:
    from lithoscope.datasets.folder import read_labelled_folder
    from lithoscope.detectors import crops
    from lithoscope.detectors.exams import rankings
    from lithoscope.detectors.pictures import boxed
    from lithoscope.detectors.starts import read_start
    from lithoscope.detectors.training import Settings, train_detector
    from lithoscope.packs.loading import load_pack, shipped_pack
    from lithoscope.scoring.box_scores import box_scores
    from lithoscope.training.drafts import training_device
    from lithoscope.training.results import Budget

    crops.MOST_WORKERS = given.workers
    name = given.variant.partition(":")[0]
    labelled = read_labelled_folder(given.data / "damage" / name)
    if name == "facades":
        labelled = labelled.renamed(dict.fromkeys({*labelled.classes} - {*FACADE_CLASSES}))
    start = replace(read_start(shipped_pack("starter")), keys=())
    settings = Settings(
        VARIANTS[given.variant], start, seed=given.seed, device=training_device(given.device)
    )
    with tempfile.TemporaryDirectory() as folder:
        # The time only sets the number of exams and their size.
        train_detector(labelled, Path(folder, "pack"), Budget(480, given.steps), settings)
        pack = load_pack(Path(folder, "pack"))
        test = [boxed(picture, pack.keys) for picture in labelled.in_split("test")]
        scores = box_scores(rankings(pack, test))
    told = {key: getattr(given, key) for key in ("variant", "steps", "seed")}
    return told | {"device": settings.device} | asdict(scores)


def print_means(files: list[Path]) -> None:
    runs = defaultdict(list)
    for file in files:
        result = json.loads(file.read_bytes())
        runs[result["variant"]].append(result)
    print("| Variant | Runs |", " | ".join(FIGURES), "| map50 range |")
    for variant in filter(runs.__contains__, VARIANTS):
        values = {key: [100 * (one[key] or 0) for one in runs[variant]] for key in FIGURES}
        means = " | ".join(f"{statistics.mean(one):.1f}" for one in values.values())
        spread = f"{min(values['map50']):.1f}–{max(values['map50']):.1f}"
        print(f"| {variant} | {len(runs[variant])} | {means} | {spread} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("variant", nargs="?", choices=VARIANTS)
    job.add_argument("--list", action="store_true", help="name the variants")
    job.add_argument("--table", type=Path, nargs="+", metavar="JSON")
    parser.add_argument("-o", "--output", type=Path, help="a file for the JSON too")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=0, help="processes that feed a GPU")
    given = parser.parse_args()
    if given.list:
        print(*VARIANTS, sep="\n")
    elif given.table:
        print_means(given.table)
    else:
        print(result := json.dumps(run(given)))
        if given.output:
            given.output.write_text(result + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
