"""An ONNX file or another pack, as a pack in a new folder."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import normalise
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import NETWORK, Pack
from lithoscope.packs.writing import set_metadata, write_pack
from lithoscope.packs.yolo import is_detector
from lithoscope.sample import sample_window

NORMALISATIONS = {
    "imagenet": (Pack.mean, Pack.std),
    "0-1": ((0, 0, 0), (1, 1, 1)),
    "0-255": ((0, 0, 0), (1 / 255,) * 3),
}
DESCRIBING = ("model_type", "class_names")
LICENCE = "LICENSE"
PACK_SUFFIXES = (".onnx", ".safetensors", ".md", ".png", ".txt")


def import_onnx(
    path: Path, folder: Path, names: Sequence[str], normalisation: str, tile: int | None
) -> tuple[Pack, float]:
    """The arguments stand in for metadata. Also gives how far the pack's output lies from the
    file's."""
    original = OnnxRuntime(path)
    graph = onnx.load(path)
    metadata = original.session.get_modelmeta().custom_metadata_map
    plain = not is_detector(metadata) and metadata.keys().isdisjoint(DESCRIBING)
    if plain and not names:
        raise LithoscopeError(
            f"{path} does not name its classes. Give one name for each output channel, such as "
            "background,crack,loss, and the normalisation that it was trained with."
        )
    # A wrong guess would still give masks, only worse ones.
    if plain and normalisation not in NORMALISATIONS and "standardization_std" not in metadata:
        raise LithoscopeError(
            f"{path} does not say how its input is scaled. Give the normalisation that it was "
            f"trained with: {', '.join(NORMALISATIONS)}."
        )
    settings: dict[str, object] = {"tile_size": tile} if tile else {}
    if names:
        settings["class_names"] = dict(enumerate(names))
    if normalisation in NORMALISATIONS:
        mean, std = NORMALISATIONS[normalisation]
        settings |= {"standardization_mean": mean, "standardization_std": std}
    set_metadata(graph, settings)
    described = folder / "described.onnx"
    onnx.save(graph, described)
    try:
        pack = replace(load_pack(described), network_file=folder / NETWORK)
    except LithoscopeError as error:
        raise LithoscopeError(str(error).replace(str(described), str(path))) from error
    described.unlink()
    if tile and pack.fixed_shape and tile != pack.tile_size:
        shape = " × ".join(map(str, pack.fixed_shape))
        raise LithoscopeError(f"{path} takes only tiles of {shape} px. Leave the tile size out.")
    if plain and pack.activation == "sigmoid" and len(pack.classes) > 1:
        progress.warn(
            "No class is the background, so each is judged by itself. If the model chooses one "
            "class for each pixel, name the sound one background."
        )
    write_pack(pack, graph)
    height, width = pack.fixed_shape or (pack.tile_size,) * 2
    image = normalise([sample_window(height, width)], pack, height, width)
    difference = np.abs(OnnxRuntime(pack.network_file).run(image) - original.run(image)).max()
    return pack, float(difference)


def copy_pack(pack: Pack, folder: Path) -> Pack:
    for path in pack.folder.iterdir():
        if (path.suffix in PACK_SUFFIXES or path.name == LICENCE) and path.is_file():
            shutil.copyfile(path, folder / path.name)
    write_pack(copied := replace(pack, network_file=folder / NETWORK), onnx.load(pack.network_file))
    return copied


def at_scale(pack: Pack, pixel_size_mm: float) -> Pack:
    """Its ONNX file names the scale too."""
    pack = replace(pack, pixel_size_mm=pixel_size_mm, pixel_size_range_mm=())
    write_pack(pack, onnx.load(pack.network_file))
    return pack
