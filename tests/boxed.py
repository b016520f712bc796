"""Surveys of boxes that are known beforehand, saved as a detector's run."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import shapely

from lithoscope.imagery.orthophoto import open_orthophoto
from lithoscope.storage import checksum
from lithoscope.survey.defects import multipolygons
from lithoscope.survey.measuring import measured
from lithoscope.survey.runs import Run
from lithoscope.survey.writing import save_run


def box(key, *corners, score=0.9, **fields):
    return SimpleNamespace(key=key, corners=corners, score=score, fields=fields)


def save_boxes(survey, picture, boxes, classes=("plant",), seen=None, **described):
    with open_orthophoto(picture) as image:
        grid, defects = image.grid, []
        for one in boxes:
            shapes = multipolygons(np.array([shapely.box(*one.corners)]))
            defects.append(replace(measured(grid, one.key, shapes, [one.score])[0], **one.fields))
        findings = SimpleNamespace(
            defects=lambda: iter([defects]), coverage=lambda: shapely.box(*seen or image.box)
        )
        parameters = {"shapes": "boxes"}
        run = Run(
            "detect", picture, checksum(picture), grid, classes, parameters=parameters, **described
        )
        return save_run(survey, image, run, findings)
