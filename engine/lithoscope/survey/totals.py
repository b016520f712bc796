"""How much of each class a survey holds."""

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


def describe_totals(classes: dict[str, ClassTotal], seen_px: float, seen_m2: float | None) -> str:
    lines = [f"Seen: {_area(seen_px, seen_m2)}"]
    width = max(map(len, classes), default=0)
    for name, total in classes.items():
        line = f"  {name:<{width}}  {total.count:>5} found"
        if total.count:
            line += f", {_area(total.area_px, total.area_m2)}, {total.percent:.2f}%"
        if total.length_m:
            line += f", {total.length_m:,.2f} m long"
        elif total.length_px:
            line += f", {total.length_px:,.0f} px long"
        lines.append(line)
    return "\n".join(lines)


def _area(pixels: float, square_metres: float | None) -> str:
    if square_metres is None:
        return f"{pixels:,.0f} px"
    return f"{square_metres:,.2f} m²" if square_metres >= 1 else f"{square_metres:.3g} m²"
