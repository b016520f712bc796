"""Small synthetic labelled folders."""

import json

import cv2
import numpy as np
from PIL import Image


def texture(seed, height=96, width=128):
    """Blotches that no other seed shares."""
    coarse = np.random.default_rng(seed).integers(60, 220, (height // 4, width // 4, 1), np.uint8)
    return cv2.resize(coarse.repeat(3, axis=2), (width, height), interpolation=cv2.INTER_CUBIC)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def patch(left, top, right, bottom, size=(96, 128)):
    mask = np.zeros(size, bool)
    mask[top:bottom, left:right] = True
    return mask


def write_masks(folder, pictures, classes=None):
    """`pictures` maps a stem to its colours and its mask."""
    for stem, (rgb, mask) in pictures.items():
        save(folder / "images" / f"{stem}.png", rgb)
        save(folder / "masks" / f"{stem}.png", mask.astype(np.uint8))
    if classes:
        (folder / "classes.txt").write_text("\n".join(classes), encoding="utf-8")
    return folder


def write_labelme(picture, shapes, size=None):
    """Each shape is a class, a shape type and points."""
    document = {
        "imagePath": picture.name,
        "shapes": [{"label": c, "shape_type": kind, "points": p} for c, kind, p in shapes],
    }
    if size:
        document["imageHeight"], document["imageWidth"] = size
    picture.with_suffix(".json").write_text(json.dumps(document))
    return picture.parent


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
