"""Scores of found damage against a reference. Counts add up, so scores pool over pictures."""

from lithoscope.scoring.counts import TOLERANCE_PX, CentreLineCounts, PixelCounts

__all__ = ["TOLERANCE_PX", "CentreLineCounts", "PixelCounts"]
