"""Everything that the starter trains and is validated on. No test split is ever read here."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from lithoscope.datasets.examples import YES, Example, PictureSource, Pixels, Source

from .fields import blur, grow, ramp
from .sources_photos import CONVERTERS, read_set, stroke_contrast
from .sources_walls import CLASSES, HELD_OUT_DECAYED, HELD_OUT_SOUND, Wall, read_walls
from .synthetic import scenes
from .synthetic.scenes import SceneSource
from .synthetic.stock import Stock, cut_outs, with_joints

__all__ = ["CLASSES", "HELD_OUT_DECAYED", "HELD_OUT_SOUND", "load", "validation"]

# Share of the crops, range of magnification, and share of them that is placed on damage.
PHOTO_SETS = {
    "crack-seg": (0.10, (0.45, 1.5), 0.7),
    "dais-masonry": (0.13, (0.65, 1.8), 0.6),
    "concrete-spalling": (0.08, (0.25, 1.0), 0.75),
    "tunnel": (0.035, (0.2, 1.0), 0.7),
    "graffiti": (0.06, (0.45, 1.7), 0.65),
    "weeds": (0.01, (0.35, 1.0), 0.7),
    "facades": (0.035, (0.6, 2.0), 0.15),
}
# This set has no validation split, so these training photos are held out with the walls.
HELD_OUT_SPALLS = frozenset(f"concrete-spalling/{n}" for n in (10013, 10182, 10268, 10498))
# Decayed in one small way only, and labelled so: they add to the few brick backgrounds.
NEARLY_SOUND = ("castle_brick_02_red", "white_sandstone_blocks_02", "brick_wall_001")
CLEAR_JOINTS = ("brick_wall_13", "castle_brick_02_red")
WITHOUT_JOINTS = ("coral_fort_wall_01", "quarry_wall_02")

_walls = cache(read_walls)
_photos = cache(read_set)


def load(data_dir: Path, *, held_out: bool = True, without: Collection[str] = ()) -> list[Source]:
    """The training sources, whose weights add up to about one.

    With `held_out`, nothing that `validation` returns is used, not even as a background. The sets
    named in `without` are left out in the same way, to estimate the score on an unseen site.
    """
    walls = _walls(data_dir, held_out=False) + ([] if held_out else _walls(data_dir, held_out=True))
    photos = {
        name: [
            example
            for example in _photos(data_dir, name, "train")
            if not (held_out and example.name in HELD_OUT_SPALLS)
        ]
        for name in PHOTO_SETS
    }
    stock = _stock(data_dir, walls, photos, without)
    sound = [wall.example for wall in walls if wall.sound]
    decayed = [wall.example for wall in walls if not wall.sound]
    decayed += [example for example in decayed if example.damage_spots] * 2
    # Patches are judged from further away than cracks, so their scenes show more of the wall.
    whole_walls = [e for e in stock.masonry.examples if not e.name.startswith("dais")]
    distant = replace(
        stock,
        masonry=replace(stock.masonry, examples=whole_walls, scales=(0.3, 1.1)),
        other=replace(stock.other, scales=(0.3, 1.1)),
        course_heights=(10, 55),
    )
    return [
        *(PictureSource(n, photos[n], *PHOTO_SETS[n]) for n in PHOTO_SETS if n not in without),
        PictureSource("sound-walls", sound, 0.08, (0.3, 1.6)),
        PictureSource("decayed-walls", decayed, 0.12, (0.3, 1.3), on_damage=0.7),
        SceneSource("synthetic-sound", 0.06, distant, scenes.SOUND_WALLS, scenes.SOUND),
        SceneSource("synthetic-cracks", 0.13, stock, scenes.CRACKED_WALLS, scenes.MASONRY_CRACKS),
        SceneSource("synthetic-decay", 0.16, distant, scenes.DECAYED_WALLS, scenes.DECAY),
    ]


def validation(data_dir: Path) -> dict[str, list[Example]]:
    """Whole pictures that `load(held_out=True)` never touches, by set."""
    walls = _walls(data_dir, held_out=True)
    spalls = _photos(data_dir, "concrete-spalling", "train")
    with_split = [name for name in CONVERTERS if (data_dir / "damage" / name / "val").is_dir()]
    return {
        **{name: _photos(data_dir, name, "val") for name in with_split},
        "concrete-spalling": [example for example in spalls if example.name in HELD_OUT_SPALLS],
        "sound-walls": [wall.example for wall in walls if wall.sound],
        "decayed-walls": [wall.example for wall in walls if not wall.sound],
    }


def _stock(
    data_dir: Path,
    walls: Sequence[Wall],
    photos: dict[str, list[Example]],
    without: Collection[str],
) -> Stock:
    if lent := set(without) - {"dais-masonry", "tunnel", "facades"}:
        raise ValueError(f"The synthetic scenes are made from {', '.join(sorted(lent))}.")
    plain = [wall for wall in walls if wall.sound or wall.example.name in NEARLY_SOUND]
    masonry = [
        with_joints(wall.example, wall.relief, clear=wall.example.name in CLEAR_JOINTS)
        for wall in plain
        if wall.material in ("brick", "stone") and wall.example.name not in WITHOUT_JOINTS
    ]
    if "dais-masonry" not in without:
        red = [
            e for e in photos["dais-masonry"] if e.rgb[..., 0].mean() > e.rgb[..., 1].mean() + 15
        ]
        masonry = masonry * 16 + [with_joints(example) for example in red]
    smooth = [w.example for w in plain if w.material in ("plaster", "concrete", "earthen")]
    other = [w.example for w in plain if w.material in ("tile", "timber", "stone")]
    stone = [w.example for w in plain if w.example.name in WITHOUT_JOINTS]
    wood = [w.example for w in plain if w.example.name in ("brown_planks_09", "fine_grained_wood")]
    algae = [wall.example for wall in walls if wall.example.name == "white_plaster_rough_02"]
    grasses = sorted((data_dir / "walls" / "cutouts").glob("grass*.png"))
    return Stock(
        masonry=PictureSource("masonry", masonry, scales=(0.5, 2.2), on_damage=0, upright=0.95),
        smooth=PictureSource("smooth", smooth, scales=(0.4, 1.5)),
        other=PictureSource("other", other, scales=(0.5, 1.8), on_damage=0, upright=0.8),
        stone=PictureSource("stone", stone, scales=(0.35, 1.1)),
        wood=PictureSource("wood", wood, scales=(0.4, 1.2), upright=1),
        algae=PictureSource("algae", algae, scales=(0.4, 1.5)),
        cracks=PictureSource("cracks", photos["crack-seg"], scales=(0.55, 1.2), on_damage=1),
        spalls=_labelled_pieces(photos["concrete-spalling"], "loss", smallest=4000),
        plants=_labelled_pieces(photos["weeds"], "plant", smallest=5000)
        + [_read_rgba(path) for path in grasses] * 6,
        tags=[tag for example in photos["graffiti"] for tag in _tags(example)],
    )


def _read_rgba(path: Path) -> Pixels:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), np.uint8)[..., [2, 1, 0, 3]]


def _labelled_pieces(examples: Iterable[Example], key: str, smallest: int) -> list[Pixels]:
    pieces = []
    for example in examples:
        if isinstance(plane := example.planes[CLASSES.index(key)], np.ndarray):
            alpha = (255 * ramp(blur(plane == YES, 1.2), 0.55, 0.95)).astype(np.uint8)
            pieces += cut_outs(example.rgb, alpha, smallest)
    return pieces


def _tags(example: Example) -> list[Pixels]:
    """The shapes of tags that are on a plain wall, where they lift off cleanly."""
    painted = np.asarray(example.planes[CLASSES.index("graffiti")]) == YES
    if not 0.005 < painted.mean() < 0.08:
        return []
    contrast = stroke_contrast(example.rgb)
    strong = float(np.quantile(contrast[painted], 0.9))
    if np.quantile(contrast[grow(painted, 20) & ~painted], 0.97) > 0.3 * strong:
        return []
    alpha = (255 * ramp(contrast, 0.25 * strong, 0.8 * strong) * painted).astype(np.uint8)
    return cut_outs(example.rgb, alpha, smallest=4000, gap=21)
