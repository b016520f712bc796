import csv

import pytest

import lithoscope
from box_models import write_detector
from labelled_files import patch, write_masks
from synthetic import DARK, wall


def test_only_what_the_labels_lack_is_listed_largest_first(tmp_path, colour_model):
    rgb = wall(96, 128)
    drawn_thin, missed, missed_short = (10, 10, 100, 18), (10, 50, 110, 53), (20, 80, 40, 83)
    for box in (drawn_thin, missed, missed_short):
        rgb[patch(*box)] = DARK
    folder = write_masks(tmp_path / "set", {"=a&b": (rgb, patch(10, 13, 100, 15))}, ["Crack"])
    result = lithoscope.second_look(folder, output=tmp_path / "look", model=colour_model)
    rows = list(csv.reader(result.table.read_text().splitlines()))[1:]
    assert [tuple(map(int, row[3:])) for row in rows] == [(300, *missed), (60, *missed_short)]
    assert result.classes == {"crack": 2}
    assert result.page.read_text("utf-8").count("=a&amp;b") == 2


def test_a_detector_is_named_as_the_cause(tmp_path):
    folder = write_masks(tmp_path / "set", {"a": (wall(96, 128), patch(0, 0, 9, 9))}, ["plant"])
    with pytest.raises(lithoscope.LithoscopeError, match="is a detector"):
        lithoscope.second_look(
            folder, output=tmp_path / "o", model=write_detector(tmp_path / "m.onnx")
        )
