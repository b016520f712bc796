"""How much of each class a survey holds."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ClassTotal:
    """Metric fields are None when the scale is unknown. `percent` is of the area seen."""

    count: int
    area_px: float
    area_m2: float | None
    length_px: float
    length_m: float | None
    percent: float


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
        classes[key] = ClassTotal(
            count=sum(part.count for part in parts),
            area_px=sum(part.area_px for part in parts),
            area_m2=sum(part.area_m2 or 0 for part in parts) if scaled else None,
            length_px=sum(part.length_px for part in parts),
            length_m=sum(part.length_m or 0 for part in parts) or None if scaled else None,
            percent=sum(p.percent * area for p, area in zip(parts, seen, strict=True)) / sum(seen),
        )
    return Totals(
        classes,
        seen_px=sum(survey.seen_px for survey in surveys),
        seen_m2=sum(survey.seen_m2 or 0 for survey in surveys) if scaled else None,
        kept=sum(survey.kept for survey in surveys),
    )


def describe_totals(classes: dict[str, ClassTotal], seen_px: float, seen_m2: float | None) -> str:
    lines = [f"Seen: {_area(seen_px, seen_m2)}"]
    width = max(map(len, classes), default=0)
    for name, total in classes.items():
        amount = f", {describe_amount(total)}" if total.count else ""
        lines.append(f"  {name:<{width}}  {total.count:>5} found{amount}")
    return "\n".join(lines)


def describe_amount(total: ClassTotal) -> str:
    amount = f"{_area(total.area_px, total.area_m2)}, {total.percent:.2f}%"
    if total.length_m:
        return f"{amount}, {total.length_m:,.2f} m long"
    return f"{amount}, {total.length_px:,.0f} px long" if total.length_px else amount


def _area(pixels: float, square_metres: float | None) -> str:
    if square_metres is None:
        return f"{pixels:,.0f} px"
    return f"{square_metres:,.2f} m²" if square_metres >= 1 else f"{square_metres:.3g} m²"
