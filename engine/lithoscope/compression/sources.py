"""Whatever kind of file a model comes in, as a pack with a card."""

from collections.abc import Sequence
from pathlib import Path

from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.packs.cards import CARD, write_paragraphs
from lithoscope.packs.importing import copy_pack, import_onnx
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import MANIFEST, NETWORK, Pack


def bring_in(
    model: Path,
    folder: Path,
    checkpoint: Path | None,
    names: Sequence[str],
    normalisation: str,
    tile: int | None,
) -> tuple[Pack, float | None]:
    """Write the pack. Also gives how far its output lies from the file's own."""
    if model.suffix and not model.exists():
        raise LithoscopeError(f"The model {model} does not exist. Check the path.")
    kind = model.suffix.lower() if model.is_file() else ""
    if model.name == NETWORK and (model.parent / MANIFEST).is_file():
        kind = ""
    if kind == ".pth" or (kind == ".py") != bool(checkpoint):
        raise LithoscopeError(
            f"{model} cannot be packed like this. An mmsegmentation model takes two files: its "
            ".py config as the model, and its .pth file as the checkpoint."
        )
    described = kind != ".onnx" and normalisation != "auto"
    if described or (kind not in (".py", ".onnx") and (names or tile)):
        raise LithoscopeError(
            f"{model} has its own classes, tile size or normalisation. Leave those options out."
        )
    difference: float | None = None
    if checkpoint:
        _check_config(model, checkpoint)
        from lithoscope.networks.papers.importing import import_mmseg

        pack, difference = import_mmseg(model, checkpoint, folder, names, tile)
    elif kind == ".onnx":
        pack, difference = import_onnx(model, folder, names, normalisation, tile)
    elif kind == ".pt":
        for extra in ("train", "yolo"):
            require_extra(extra, "Reading an ultralytics checkpoint")
        from lithoscope.detectors.importing import import_checkpoint

        pack = import_checkpoint(model, folder)
    else:
        return copy_pack(load_pack(model), folder), None
    paragraphs = [
        f"# {(checkpoint or model).stem}",
        f"Imported from {(checkpoint or model).name}. Classes: {', '.join(pack.keys)}.",
        "Its scores were not measured: use `evaluate`. The licence of that file applies.",
    ]
    write_paragraphs(folder / CARD, paragraphs)
    return pack, difference


def _check_config(config: Path, checkpoint: Path) -> None:
    if not checkpoint.is_file():
        raise LithoscopeError(f"The checkpoint {checkpoint} does not exist. Check the path.")
    for folder in (*config.absolute().parents, *config.resolve().parents):
        if (folder / MANIFEST).is_file() and (folder / NETWORK).is_file():
            raise LithoscopeError(
                f"{config} lies in the pack {folder}. A config is Python, and code that came "
                "with a pack is never run. Give the pack itself as the model."
            )
    for extra in ("train", "mmseg"):
        require_extra(extra, "Reading an mmsegmentation model")
