"""What training minimises. Tensors are batch × classes × height × width."""

from torch import Tensor
from torch.nn import functional

# Classes overlap and most pixels are sound, so cross-entropy alone is too small to steer by.
CROSS_ENTROPY_WEIGHT = 2.0
DICE_SMOOTHING = 30.0
PIXELS = (0, 2, 3)


def label_loss(
    logits: Tensor, truth: Tensor, known: Tensor, weights: tuple[float, ...] = ()
) -> Tensor:
    """Cross-entropy plus Dice for each class, over the pixels whose label is known."""
    counted = known.sum(PIXELS)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, known, reduction="none")
    entropy = entropy.sum(PIXELS) / counted.clamp(min=logits[0, 0].numel())
    scores = logits.sigmoid() * known
    present = (truth * known).sum(PIXELS)
    overlap = 2 * (scores * truth).sum(PIXELS) + DICE_SMOOTHING
    dice = 1 - overlap / (scores.sum(PIXELS) + present + DICE_SMOOTHING)
    # Without a positive in the batch, Dice would only teach a rare class to stay silent.
    losses = CROSS_ENTROPY_WEIGHT * entropy + dice * (present > DICE_SMOOTHING)
    return (losses * losses.new_tensor(weights or 1.0)).sum()


def anchor_loss(
    logits: Tensor, anchor: Tensor, known: Tensor, weights: tuple[float, ...]
) -> Tensor:
    """The drift from an earlier network where no label says otherwise.

    Logits are compared, not probabilities: those are near zero on a wall without the class,
    whether or not the network still knows it.
    """
    drift = functional.smooth_l1_loss(logits, anchor, reduction="none") * (1 - known)
    return (drift.mean(PIXELS) * drift.new_tensor(weights)).sum()
