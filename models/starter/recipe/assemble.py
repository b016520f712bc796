"""Put two trained stages together as the shipped pack, with the settings chosen on validation."""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lithoscope.inference.careful import FOUNDATION_GRAPH
from lithoscope.inference.segmenter import logit
from lithoscope.networks.loading import Stages, load_stages, save_stages
from lithoscope.packs.loading import load_pack

from .train import untrained_pack


class Setting(NamedTuple):
    """The probabilities at which each stage reports damage, and at which the small one proposes."""

    careful: float
    fast: float
    proposal: float
    min_area_px: int


SETTINGS = {
    "crack": Setting(0.2, 0.2, 0.003, 30),
    "loss": Setting(0.3, 0.5, 0.1, 300),
    "biological": Setting(0.5, 0.5, 0.1, 600),
    "plant": Setting(0.5, 0.5, 0.1, 200),
    "moisture": Setting(0.7, 0.8, 0.1, 600),
    "deposit": Setting(0.4, 0.7, 0.1, 600),
    "graffiti": Setting(0.5, 0.9, 0.1, 200),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=Path, required=True)
    parser.add_argument("--careful", type=Path, required=True)
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parents[1])
    given = parser.parse_args()
    given.output.mkdir(exist_ok=True)
    small, head = (
        load_stages(load_pack(given.small)).small,
        load_stages(load_pack(given.careful)).head,
    )
    assert head
    pack = untrained_pack(given.output)
    settings = [SETTINGS[key] for key in pack.keys]
    # A pack has one threshold for a class, so each stage's own is folded into its logits.
    head.shift_logits([-logit(one.careful) for one in settings])
    small.shift_logits([-logit(one.fast) for one in settings])
    classes = []
    for one, setting in zip(pack.classes, settings, strict=True):
        odds = setting.proposal / (1 - setting.proposal) * (1 - setting.fast) / setting.fast
        proposal = round(odds / (1 + odds), 4)
        classes.append(replace(one, proposal=proposal, min_area_px=setting.min_area_px))
    shutil.copyfile(given.careful / FOUNDATION_GRAPH, given.output / FOUNDATION_GRAPH)
    save_stages(Stages(small, head), replace(pack, classes=tuple(classes)))


if __name__ == "__main__":
    main()
