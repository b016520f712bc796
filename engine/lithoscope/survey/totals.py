"""How much of each class a survey holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

OUTLINES, BOXES = "outlines", "boxes"
BOXES_ARE_NOT_DAMAGE = "A box only bounds its defect, so its area is not a damaged area."


def counted_shapes(count: float, box_count: float) -> str:
    """What a total counts, in the words of every table's column `counts`."""
    return OUTLINES if not box_count else BOXES if box_count == count else f"{OUTLINES} and {BOXES}"


@dataclass(frozen=True)
class ClassTotal:
    """Metric fields are None when the scale is unknown. `percent` is of the area seen.

    `count` is of all defects. The area and `percent` are of outlines alone, and None where there
    are only boxes.
    """

    count: int
    area_px: float | None
    area_m2: float | None
    length_px: float
    length_m: float | None
    percent: float | None
    box_count: int = 0
    boxed_px: float = 0.0
    boxed_m2: float | None = None
    counts: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "counts", counted_shapes(self.count, self.box_count))
        for name in ("area_px", "area_m2", "percent") if self.counts == BOXES else ():
            object.__setattr__(self, name, None)


@dataclass(frozen=True)
class Totals:
    """A whole survey. `kept` counts the defects that a run left because a person touched them."""

    classes: dict[str, ClassTotal]
    seen_px: int
    seen_m2: float | None
    kept: int


def add_up(surveys: Sequence[Totals]) -> Totals:
    """Metres are given only if every survey has a scale."""
    if len(surveys) == 1:
        return surveys[0]
    scaled = all(survey.seen_m2 is not None for survey in surveys)
    classes = {}
    for key in dict.fromkeys(key for survey in surveys for key in survey.classes):
        having = [survey for survey in surveys if key in survey.classes]
        parts = [survey.classes[key] for survey in having]
        seen = [(survey.seen_m2 if scaled else survey.seen_px) or 0 for survey in having]
        shares = ((part.percent or 0) * area for part, area in zip(parts, seen, strict=True))
        classes[key] = ClassTotal(
            count=sum(part.count for part in parts),
            area_px=sum(part.area_px or 0 for part in parts),
            area_m2=sum(part.area_m2 or 0 for part in parts) if scaled else None,
            length_px=sum(part.length_px for part in parts),
            length_m=sum(part.length_m or 0 for part in parts) or None if scaled else None,
            percent=sum(shares) / sum(seen),
            box_count=sum(part.box_count for part in parts),
            boxed_px=sum(part.boxed_px for part in parts),
            boxed_m2=sum(part.boxed_m2 or 0 for part in parts) if scaled else None,
        )
    return Totals(
        classes,
        seen_px=sum(survey.seen_px for survey in surveys),
        seen_m2=sum(survey.seen_m2 or 0 for survey in surveys) if scaled else None,
        kept=sum(survey.kept for survey in surveys),
    )


def describe_count(count: int, box_count: int) -> str:
    return f"{count:,} defects" + f", of which {box_count:,} are boxes" * bool(box_count)


def describe_totals(classes: dict[str, ClassTotal], seen_px: float, seen_m2: float | None) -> str:
    lines = [f"Seen: {_area(seen_px, seen_m2)}"]
    width = max(map(len, classes), default=0)
    for name, total in classes.items():
        amount = f", {describe_amount(total)}" if total.count else ""
        lines.append(f"  {name:<{width}}  {total.count:>5} found{amount}")
    if any(total.box_count for total in classes.values()):
        lines.append(BOXES_ARE_NOT_DAMAGE)
    return "\n".join(lines)


def describe_amount(total: ClassTotal) -> str:
    boxes = f"in boxes that add up to {_area(total.boxed_px, total.boxed_m2)}"
    if total.area_px is None:
        return boxes
    amount = f"{_area(total.area_px, total.area_m2)}, {total.percent:.2f}%"
    if total.length_m:
        amount += f", {total.length_m:,.2f} m long"
    elif total.length_px:
        amount += f", {total.length_px:,.0f} px long"
    return f"{amount} in outlines, and {total.box_count} {boxes}" if total.box_count else amount


def _area(pixels: float, square_metres: float | None) -> str:
    if square_metres is None:
        return f"{pixels:,.0f} px"
    return f"{square_metres:,.2f} m²" if square_metres >= 1 else f"{square_metres:.3g} m²"
