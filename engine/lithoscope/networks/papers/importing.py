"""An mmsegmentation config and checkpoint, as a pack."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.networks.papers.library import build_model, read_config, shipped_config
from lithoscope.networks.papers.network import ARCHITECTURES, PaperNetwork
from lithoscope.networks.papers.saving import described, save_network
from lithoscope.networks.pickles import read_pickled
from lithoscope.packs.deepness import is_background
from lithoscope.packs.manifest import NETWORK, STRIDE, Pack, PackClass, is_linear

DEFAULT_TILE = 512


def import_mmseg(
    config: Path, checkpoint: Path, folder: Path, names: Sequence[str], tile: int | None
) -> tuple[Pack, float]:
    """Write the pack. Also gives how far its output lies from mmsegmentation's."""
    weights, stored_names = _read_checkpoint(checkpoint)
    progress.say(f"Running {config}: an mmsegmentation config is a Python program.")
    try:
        settings = read_config(config).model
        model = build_model(settings)
    except LithoscopeError:
        raise
    except Exception as error:  # A config can raise anything.
        raise LithoscopeError(
            f"{config} does not build an mmsegmentation 1.x model ({type(error).__name__}: "
            f"{error}). Give the config that training saved beside its checkpoints."
        ) from error
    _load(model, weights, checkpoint)
    feeding = settings.get("data_preprocessor") or {}
    # mmsegmentation reads pictures as BGR, and its mean and std are in the network's order.
    order = 1 if feeding.get("bgr_to_rgb") or feeding.get("rgb_to_bgr") else -1
    network = PaperNetwork(model, takes_bgr=order < 0).eval()
    names = _channel_names(names or stored_names, len(network.shifts), checkpoint)
    channels = tuple(index for index, name in enumerate(names) if not is_background(name))
    threshold = getattr(network.drawing_head, "threshold", None) if len(names) == 1 else None
    side = tile or min(feeding.get("size") or (DEFAULT_TILE,))
    side = -(-side // STRIDE) * STRIDE
    pack = Pack(
        folder / NETWORK,
        checkpoint.stem,
        tuple(PackClass(names[i], threshold or 0.5, linear=is_linear(names[i])) for i in channels),
        mean=tuple(one / 255 for one in feeding.get("mean") or (0, 0, 0))[::order],
        std=tuple(one / 255 for one in feeding.get("std") or (1, 1, 1))[::order],
        activation="none",
        channels=channels,
        tile_size=side,
        tile_margin=side // 16,
        fixed_shape=(side, side),
    )
    if architecture := _known_architecture(network, settings):
        pack = replace(pack, network=described(architecture, len(names)))
    return pack, save_network(network, pack)


def _read_checkpoint(path: Path) -> tuple[Mapping[str, Tensor], list[str]]:
    try:
        stored = read_pickled(path)
        notes = stored.get("meta") or {}
        names = (notes.get("dataset_meta") or {}).get("classes") or notes.get("CLASSES") or ()
        weights = stored.get("state_dict", stored)
        return {key.removeprefix("module."): weights[key] for key in weights}, list(map(str, names))
    except Exception as error:  # A file that is not a checkpoint fails in many ways.
        raise LithoscopeError(
            f"{path} cannot be read as an mmsegmentation checkpoint of weights alone "
            f"({type(error).__name__}). Give a .pth file that its training saved."
        ) from error


def _load(model: Any, weights: Mapping[str, Tensor], path: Path) -> None:
    """mmsegmentation itself only logs a mismatch, and then maps with random weights."""
    for name, own in model.state_dict().items():
        fits = getattr(weights.get(name), "shape", None) == own.shape
        if not fits and (name in weights or not name.startswith("auxiliary_head")):
            raise LithoscopeError(
                f"{path} does not belong to this config: its {name} is missing or of another "
                "shape. Give the config that it was trained with."
            )
    model.load_state_dict(weights, strict=False)


def _channel_names(names: Sequence[str], count: int, path: Path) -> list[str]:
    names = [name.strip() for name in names]
    if count == 1:
        names = names[-1:] if len(names) <= 2 else names
    elif len(names) == count - 1:
        names = ["background", *names]
    if len({name for name in names if name}) != count or len(names) != count:
        raise LithoscopeError(
            f"{path} has {count} outputs, and {len(set(names))} different names for them. "
            "Give its classes in order, such as background,crack,loss."
        )
    if count > 1 and not any(map(is_background, names)):
        progress.warn("The model names no 'background' class, so every pixel will get a class.")
    return names


@torch.no_grad()
def _known_architecture(network: PaperNetwork, settings: Any) -> str | None:
    """One that a name is enough to rebuild, for explanations and GPUs."""
    image = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    for name, architecture in ARCHITECTURES.items():
        theirs = read_config(shipped_config(architecture.config)).model
        if all(theirs[part].type == settings[part]["type"] for part in ("backbone", "decode_head")):
            twin = PaperNetwork.named(name, len(network.shifts)).eval()
            try:
                twin.load_state_dict(network.state_dict())
            except RuntimeError:
                return None
            return name if torch.allclose(twin.logits(image), network.logits(image)) else None
    return None
