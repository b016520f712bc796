"""The public photo sets in the starter's classes, with negatives where they are safely known."""

import pickle
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np

from lithoscope.datasets.examples import NO, UNKNOWN, YES, Example, Pixels, Plane
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.datasets.pictures import Split
from lithoscope.storage import staged_file

from .fields import Field, Mask, blur, field, grow, lab, shrink
from .regions import LABELS, marked_planes
from .sources_walls import example

Masks = Mapping[str, Mask]
Planes = dict[str, Plane]

CACHE = Path(__file__).parents[3] / ".work" / "starter-sets"
# These validation photos show a crack that the training split shows too.
LEAKED = frozenset("1929 2053 2165 2386 2452 3228 3263 3447 3584 3587".split())  # noqa: SIM905


def read_set(data_dir: Path, name: str, split: Split) -> list[Example]:
    """Converting takes most of a minute, so the result is kept until the rules change."""
    here = Path(__file__)
    rules = [here, here.with_name("regions.py"), *sorted(LABELS.glob(f"{name}-*"))]
    key = zlib.crc32(b"".join([bytes(data_dir.resolve()), *(r.read_bytes() for r in rules)]))
    kept = CACHE / f"{name}-{split}-{key:08x}.pickle"
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with staged_file(kept) as staged:
            staged.write_bytes(pickle.dumps(_convert(data_dir, name, split)))
    return pickle.loads(kept.read_bytes())


def _convert(data_dir: Path, name: str, split: Split) -> list[Example]:
    examples = []
    for picture in read_labelled_folder(data_dir / "damage" / name / split).pictures:
        stem = picture.path.stem
        if name == "crack-seg" and split == "val" and stem in LEAKED:
            continue
        rgb = picture.read_rgb()
        planes = CONVERTERS[name](rgb, picture.read_labels().masks)
        if name == "crack-seg" and split == "train":
            planes["crack"] = _narrowed(rgb, np.asarray(planes["crack"]) == YES)
        planes |= marked_planes(f"{name}-{stem}", rgb)
        examples.append(example(f"{name}/{stem}", rgb, planes, rest=UNKNOWN))
    return examples


def plane(yes: Mask | None = None, doubt: Mask | None = None) -> Plane:
    """NO wherever neither mask says otherwise."""
    labels: Plane = NO
    for mask, value in ((doubt, UNKNOWN), (yes, YES)):
        if mask is not None and mask.any():
            labels = np.where(mask, np.uint8(value), np.asarray(labels, np.uint8))
    return labels


def stroke_contrast(rgb: Pixels) -> Field:
    """How far each pixel's colour is from that of the wall around it."""
    wall = cv2.medianBlur(np.ascontiguousarray(rgb[::2, ::2]), 31)
    around = cv2.resize(lab(np.asarray(wall, np.uint8)), rgb.shape[1::-1])
    return field(np.sqrt(cv2.transform((lab(rgb) - around) ** 2, field([[1, 2, 2]]))))


def _any(masks: Masks, *names: str) -> Mask:
    """The union of the named classes, or of all."""
    blank = np.zeros_like(next(iter(masks.values())))
    return np.any([masks.get(name, blank) for name in names or masks], axis=0)


def _greenness(rgb: Pixels) -> Field:
    """Excess green, as a share of brightness."""
    excess, total = cv2.split(cv2.transform(blur(rgb, 1), field([[-1, 2, -1], [1, 1, 1]])))
    return field(excess / (total + 30))


def _unless_green(rgb: Pixels) -> Plane:
    return plane(doubt=grow(_greenness(rgb) > 0.06, 4))


def _unless_blotched(rgb: Pixels, near: Mask) -> Plane:
    """No stain or loss where the surface has the picture's usual colour."""
    colour = blur(lab(np.asarray(cv2.resize(rgb, (64, 64), interpolation=3), np.uint8)), 0.8)
    unusual = np.linalg.norm(colour - np.median(colour, axis=(0, 1)), axis=2) > 6
    blotched = cv2.resize(grow(unusual, 2).astype(np.uint8), rgb.shape[1::-1]) > 0
    return plane(doubt=blotched | near)


def _narrowed(rgb: Pixels, drawn: Mask) -> Plane:
    """The polygons are wider than their cracks: leave the pale margins unknown."""
    if not drawn.any():
        return NO
    grey = blur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 1)
    halfway = (np.quantile(grey[drawn], 0.1) + np.median(grey[grow(drawn, 6) & ~drawn])) / 2
    inward = cv2.distanceTransform(drawn.astype(np.uint8), cv2.DIST_L2, 3)
    middle = inward >= cv2.dilate(inward, np.ones((7, 7), np.uint8)) - 1.5
    return plane(drawn & (middle | grow(grey < halfway, 1)), drawn)


def _crack_seg(rgb: Pixels, masks: Masks) -> Planes:
    cracked = _any(masks)
    even = _unless_blotched(rgb, grow(cracked, 4))
    stains = dict.fromkeys(("loss", "biological", "moisture", "deposit"), even)
    return {"crack": plane(cracked), "plant": _unless_green(rgb), "graffiti": NO, **stains}


def _masonry(rgb: Pixels, masks: Masks) -> Planes:
    cracked, growth = _any(masks), _unless_green(rgb)
    return {
        "crack": plane(cracked),
        "loss": plane(doubt=grow(cracked, 16)),
        "biological": growth,
        "plant": growth,
        "moisture": NO,
        "deposit": NO,
        "graffiti": NO,
    }


def _concrete(rgb: Pixels, masks: Masks) -> Planes:
    spalled = _any(masks, "colour_808080")
    steel = _any(masks, "colour_00ff00", "colour_00ffff")
    # Rebar and rust are drawn over the spall that bares them; rust also runs onto sound concrete.
    lost = spalled | _any(masks, "colour_00ff00") | (steel & shrink(grow(spalled, 30), 30))
    even = _unless_blotched(rgb, steel)
    return {
        "crack": plane(_any(masks, "colour_ff0000")),
        "loss": plane(lost, steel),
        "plant": _unless_green(rgb),
        "graffiti": NO,
        **dict.fromkeys(("biological", "moisture", "deposit"), even),
    }


def _tunnel(rgb: Pixels, masks: Masks) -> Planes:
    leaking = grow(_any(masks, "leakageB", "leakageG", "leakageW"), 6)
    return {
        "crack": plane(_any(masks, "crack")),
        "loss": plane(_any(masks, "lining falling off", "segment damage")),
        "biological": plane(doubt=leaking | (_greenness(rgb) > 0.06)),
        "plant": NO,
        "moisture": plane(_any(masks, "leakageB", "leakageG"), leaking),
        "deposit": plane(_any(masks, "leakageW"), leaking),
        "graffiti": NO,
    }


def _graffiti(rgb: Pixels, masks: Masks) -> Planes:
    """Inside a box, what stands out from the wall is paint; the wall between is left unknown."""
    boxes, contrast = _any(masks), stroke_contrast(rgb)
    strokes = np.zeros_like(boxes)
    count, labels = cv2.connectedComponents(boxes.astype(np.uint8))
    for label in range(1, count):
        inside = labels == label
        strokes |= inside & (contrast > max(7, 0.45 * np.quantile(contrast[inside], 0.97)))
    painted = shrink(grow(strokes, 4), 3) & boxes
    clean = plane(doubt=(blur(contrast, 3) > 3) & ~painted)
    return {
        "crack": NO,
        "plant": plane(doubt=grow(_greenness(rgb) > 0.06, 6) & ~painted),
        "graffiti": plane(painted, grow(boxes, 6) & (grow(painted, 8) | (contrast > 4))),
        **dict.fromkeys(("loss", "biological", "moisture", "deposit"), clean),
    }


def _weeds(rgb: Pixels, masks: Masks) -> Planes:
    """The soil is cracked, so it is no negative for anything but plants and graffiti."""
    green = _greenness(rgb)
    _, patches = cv2.connectedComponents(grow(shrink(green > 0.09, 1), 1).astype(np.uint8))
    leaves = np.isin(patches, np.unique(patches[_any(masks)])) & (patches > 0)
    on_leaves = plane(doubt=~leaves)
    return {
        "plant": plane(leaves, grow(green > 0.045, 2)),
        "graffiti": NO,
        **dict.fromkeys(("crack", "loss", "biological", "moisture", "deposit"), on_leaves),
    }


def _facades(rgb: Pixels, masks: Masks) -> Planes:
    """Modern buildings from across the street: no decay can be made out at that distance."""
    vegetation, green = _any(masks, "vegetation"), _greenness(rgb)
    not_lamplit = blur(rgb[..., 1], 2) > 1.08 * blur(rgb[..., 0], 2)
    foliage = shrink(grow(vegetation & (green > 0.1) & not_lamplit, 3), 4)
    return {
        "plant": plane(foliage, grow(vegetation, 6)),
        "graffiti": plane(doubt=_any(masks, "shop", "fence", "non-building-infrastructure")),
        **dict.fromkeys(("crack", "loss", "biological", "moisture", "deposit"), NO),
    }


CONVERTERS: Mapping[str, Callable[[Pixels, Masks], Planes]] = {
    "crack-seg": _crack_seg,
    "dais-masonry": _masonry,
    "concrete-spalling": _concrete,
    "tunnel": _tunnel,
    "graffiti": _graffiti,
    "weeds": _weeds,
    "facades": _facades,
}
