"""What shrinking a pack changed. It imports without the libraries that do it."""

from dataclasses import dataclass

from lithoscope.scoring.scores import figure


@dataclass(frozen=True)
class Change:
    """Each pair is before and after, for the network in `model.onnx` by itself.

    `agreement` is the IoU of what the two find on the calibration windows.
    """

    megabytes: tuple[float, float]
    megapixels_a_second: tuple[float, float]
    agreement: float | None
    measure: str | None = None
    score: tuple[float | None, float | None] | None = None


def change_table(change: Change) -> list[list[str]]:
    table = [
        ["", "Before", "After"],
        ["Network, MB", *(figure(one, 2) for one in change.megabytes)],
        ["Megapixels a second", *(figure(one) for one in change.megapixels_a_second)],
        ["IoU with the original", "", figure(change.agreement)],
    ]
    if change.measure and change.score:
        table.append([change.measure, *map(figure, change.score)])
    return table
