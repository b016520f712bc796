"""Which of `train`'s options go together, settled before any picture is read."""

from pathlib import Path

from lithoscope.detectors.methods import METHODS
from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.packs.loading import load_pack
from lithoscope.training.recipes import PAPER_NETWORKS, Recipe


def usual_architecture(model: Path | None, teacher: Path | None) -> str:
    if _detects(model) or _detects(teacher):
        return "yolo11"
    return "small" if teacher else "two-stage"


def check_choices(
    recipe: Recipe, model: Path | None, teacher: Path | None, from_scratch: bool
) -> None:
    name = recipe.architecture
    extra = "yolo" if name in METHODS else "mmseg" if name in PAPER_NETWORKS else "train"
    require_extra(extra, f"Training the architecture {name}")
    if name in METHODS:
        if recipe.preprocessing:
            raise LithoscopeError(
                f"Denoise, contrast and brightness are for segmenters. Leave them out for {name}."
            )
        if model and from_scratch:
            raise LithoscopeError(f"Start either from {model} or from scratch. Leave one out.")
    elif detector := next(filter(_detects, (model, teacher)), None):
        raise LithoscopeError(
            f"{detector} is a detector, and the architecture {name} is a segmenter. "
            f"Choose one of {', '.join(METHODS)}."
        )
    elif name in PAPER_NETWORKS:
        if model or teacher:
            raise LithoscopeError(
                f"The architecture {name} starts from ImageNet weights, and takes no pack to "
                "start from and no teacher. To distil a pack, choose the architecture small."
            )
    elif model and name == "two-stage":
        base = load_pack(model)
        ours = base.network and not str(base.network.get("architecture")).startswith(PAPER_NETWORKS)
        if ours and not base.foundation:
            raise LithoscopeError(f"{model} has no careful stage. Choose the architecture small.")


def _detects(model: Path | None) -> bool:
    if model and model.suffix.lower() == ".pt" and model.is_file():
        return True
    return model is not None and load_pack(model).task == "detect"
