"""How the papers' networks are trained: by default, and as each paper did. It needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lithoscope.errors import LithoscopeError
from lithoscope.packs.manifest import STRIDE, Preprocessing

PAPER_NETWORKS = ("pspnet", "knet", "swin")


@dataclass(frozen=True)
class Recipe:
    """`crop` is a lesson's side, which by default is as large as the time affords.

    The encoder is frozen for the share `frozen` of the run. Unless thresholds are `calibrated` on
    the validation pictures, a class needs a probability of one half.
    """

    architecture: str
    weighted: bool = True
    crop: int | None = None
    batch: int = 4
    steps: int | None = None
    frozen: float = 0.1
    calibrated: bool = True
    preprocessing: Preprocessing | None = None


RECIPES = {
    # The paper names its three preprocessing steps, but gives no amounts.
    "leshan": Recipe(
        "knet",
        crop=512,
        steps=10_000,
        frozen=1.0,
        calibrated=False,
        preprocessing=Preprocessing(denoise=12, contrast=1.15, brightness=8),
    ),
    # The paper gives no settings beyond its network, so these are mmsegmentation's.
    "arequipa": Recipe("swin", weighted=False, crop=512, batch=2, frozen=0.0, calibrated=False),
}


def choose_recipe(
    name: str,
    architecture: str,
    default: str,
    loss: str,
    crop: int | None,
    preprocessing: Mapping[str, float | None],
) -> Recipe:
    """The named recipe, with whatever the user has set in place of its own settings."""
    recipe = RECIPES.get(name, Recipe(default))
    if architecture != "auto":
        recipe = replace(recipe, architecture=architecture)
    if recipe.architecture not in PAPER_NETWORKS and (name in RECIPES or crop or loss != "auto"):
        raise LithoscopeError(
            f"A recipe, a loss and a crop are for the architectures {', '.join(PAPER_NETWORKS)}. "
            f"{recipe.architecture} has its own. Choose one of those, or leave these options out."
        )
    if crop:
        recipe = replace(recipe, crop=round(crop / STRIDE) * STRIDE)
    if loss != "auto":
        recipe = replace(recipe, weighted=loss == "weighted")
    if given := {key: value for key, value in preprocessing.items() if value is not None}:
        steps = replace(recipe.preprocessing or Preprocessing(), **given)
        recipe = replace(recipe, preprocessing=steps)
    return recipe


def inverse_area_weights(areas: Sequence[float]) -> list[float]:
    """The Leshan paper's equations 2 and 3. A class without area weighs nothing."""
    inverses = [1 / area if area else 0.0 for area in areas]
    return [inverse / sum(inverses) for inverse in inverses]
