"""Trends as a picture, over a sensor's log."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from lithoscope.change.sensors import Log
from lithoscope.change.trends import YEAR_DAYS, Trend
from lithoscope.drawings.charts import new_figure, picture_bytes
from lithoscope.survey.taxonomy import load_taxonomy
from lithoscope.survey.totals import BOXES

MOST_NAMED = 10


def _dates(days: Any) -> list[datetime]:
    return [datetime.fromordinal(round(day)) for day in days]


def draw_history(trends: Sequence[Trend], log: Log | None, limit: float | None) -> bytes:
    """A panel for each class that was ever found."""
    found = [one for one in trends if one.percents.any()] or trends[:1]
    keys = list(dict.fromkeys((one.key, one.counts) for one in found))
    figure = new_figure(9, 0.8 + 1.9 * (len(keys) + bool(log)))
    panels = figure.subplots(len(keys) + bool(log), sharex=True, squeeze=False)[:, 0]
    buildings = list(dict.fromkeys(one.building for one in trends))
    for (key, counts), axes in zip(keys, panels, strict=False):
        for trend in (one for one in trends if (one.key, one.counts) == (key, counts)):
            colour = f"C{buildings.index(trend.building) % 10}"
            axes.plot(_dates(trend.days), trend.percents, "o", color=colour)
            days = np.linspace(trend.days.min(), trend.days.max() + YEAR_DAYS, 30)
            middle, reach = trend.at(days)
            axes.plot(_dates(days), middle, "--", color=colour)
            band = (middle - reach).clip(0), (middle + reach).clip(max=100)
            axes.fill_between(_dates(days), *band, color=colour, alpha=0.15, linewidth=0)
        boxed = ", in boxes, which is more than the area damaged" * (counts == BOXES)
        axes.set_title(load_taxonomy().describe(key).term + boxed, loc="left", fontsize=10)
        axes.set(ylabel="% of area seen", ylim=(0, None))
    if log:
        panels[-1].plot(log.moments, log.values, color="#555555", linewidth=0.7)
        panels[-1].set_title(log.heading, loc="left", fontsize=10)
        if limit is not None:
            panels[-1].axhline(limit, color="#b2182b", linewidth=1)
    if any(buildings) and len(buildings) <= MOST_NAMED:
        marks = [panels[0].plot([], [], "o", color=f"C{at}")[0] for at in range(len(buildings))]
        names = [name or "Unnamed" for name in buildings]
        figure.legend(marks, names, loc="outside lower center", ncols=4, frameon=False)
    panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    title = "Surveys, and their straight trend a year on, with its 95% range from three dates"
    figure.suptitle(title, fontsize=11)
    return picture_bytes(figure)
