"""Scores of found damage against a reference. Counts add up, so scores pool over pictures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lithoscope.scoring.counts import CentreLineCounts, PixelCounts

__all__ = ["CentreLineCounts", "PixelCounts"]


def __getattr__(name: str) -> Any:
    """On first use, so that declaring a tool does not load the image libraries."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("lithoscope.scoring.counts"), name)
