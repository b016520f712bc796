"""Labelled pictures: reading them from any label format or a survey, and writing datasets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lithoscope.datasets.folder import read_labelled_folder
    from lithoscope.datasets.pictures import Split

__all__ = ["Split", "read_labelled_folder"]


def __getattr__(name: str) -> Any:
    """On first use, so that declaring a tool does not load the image libraries."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("lithoscope.datasets.folder"), name)
