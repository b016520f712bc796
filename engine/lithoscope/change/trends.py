"""Each class of each building over time, with a straight line carried forward."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from scipy.special import stdtrit

from lithoscope.quantities.surface import Surface
from lithoscope.survey.reading import Survey
from lithoscope.survey.runs import has_boxes
from lithoscope.survey.totals import BOXES, OUTLINES

YEAR_DAYS = 365.25
Row = dict[str, Any]


@dataclass(frozen=True)
class Trend:
    """The share under outlines, or boxes, by day. Days are ordinals, and uncertainties at 95%."""

    building: str
    key: str
    counts: str
    days: Any
    percents: Any

    @property
    def per_year(self) -> tuple[float, float]:
        """The slope, which needs two dates, and its uncertainty, which needs three."""
        if len(self.days) < 2:
            return np.nan, np.nan
        spread = self.days - self.days.mean()
        slope = spread @ self.percents / (spread @ spread)
        return slope * YEAR_DAYS, self._scatter(slope) / np.sqrt(spread @ spread) * YEAR_DAYS

    def at(self, days: Any) -> tuple[Any, Any]:
        """What a survey on those days would find, and within how much."""
        slope, spread = self.per_year[0] / YEAR_DAYS, self.days - self.days.mean()
        ahead = days - self.days.mean()
        reach = 1 + 1 / len(spread) + ahead**2 / (spread @ spread or np.nan)
        expected = np.clip(self.percents.mean() + slope * ahead, 0, 100)
        return expected, self._scatter(slope) * np.sqrt(reach)

    def _scatter(self, slope: float) -> float:
        free = len(self.days) - 2
        misses = self.percents - self.percents.mean() - slope * (self.days - self.days.mean())
        return stdtrit(free, 0.975) * np.sqrt(misses @ misses / free) if free > 0 else np.nan


def rows_of(survey: Survey, name: str, day: str) -> list[Row]:
    """One for each class that was looked for, and for its outlines and its boxes apart.

    Overlaps within a class count once.
    """
    rows = []
    for key, amount in Surface(survey).whole().classes.items():
        if key not in survey.classes or not amount.seen_px[0]:
            continue
        boxes = int(amount.box_count[0])
        sums = {
            OUTLINES: (
                int(amount.count[0]) - boxes,
                amount.area_m2,
                amount.length_m,
                amount.percent,
            ),
            BOXES: (boxes, amount.boxed_m2, np.zeros(1), amount.boxed_percent),
        }
        usual = BOXES if has_boxes(key, survey.runs) else OUTLINES
        rows += [
            {
                "building": survey.building or "",
                "date": day,
                "survey": name,
                "class": key,
                "count": count,
                "area_m2": area[0],
                "length_m": length[0] or None,
                "seen_m2": amount.seen_m2[0],
                "percent": percent[0],
                "counts": counts,
            }
            for counts, (count, area, length, percent) in sums.items()
            if count or (counts == usual and not amount.count[0])
        ]
    return rows


def add_trends(rows: Sequence[Row]) -> list[Trend]:
    """Fills in each row's trend. A building's surveys of one day are its elevations, and pooled."""
    series: dict[tuple[str, ...], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        series[row["building"].casefold(), row["class"], row["counts"]][row["date"]].append(row)
    trends = []
    for (_, key, counts), by_day in series.items():
        days = np.array([date.fromisoformat(day).toordinal() for day in by_day], float)
        its = [row for same_day in by_day.values() for row in same_day]
        trend = Trend(
            its[0]["building"], key, counts, days, np.array(list(map(_pooled, by_day.values())))
        )
        names = ("trend_percent_per_year", "trend_uncertainty", "percent_in_a_year", "uncertainty")
        figures = (*trend.per_year, *trend.at(days.max() + YEAR_DAYS))
        for row in its:
            row.update(zip(names, map(float, figures), strict=True))
        trends.append(trend)
    return trends


def _pooled(rows: Sequence[Row]) -> float:
    seen = np.array([row["seen_m2"] for row in rows])
    weights = seen if np.isfinite(seen).all() else None
    return float(np.average([row["percent"] for row in rows], weights=weights))
