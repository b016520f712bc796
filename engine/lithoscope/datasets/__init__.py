"""Labelled pictures: reading them from any label format or a survey, and writing datasets."""

from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.datasets.pictures import LabelledPicture, LabelledSet, Labels, Split
from lithoscope.datasets.shapes import Shape

__all__ = ["LabelledPicture", "LabelledSet", "Labels", "Shape", "Split", "read_labelled_folder"]
