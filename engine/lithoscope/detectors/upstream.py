"""The only door to ultralytics.

Left alone, its import looks up two hosts, writes a settings file, arms its analytics and its pip
installs, and changes how NumPy, OpenCV, Pillow and torch behave in the whole process.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import cv2
import numpy as np
import torch
from PIL import Image

__all__ = ["DetectionModel", "dist2bbox", "make_anchors", "v8DetectionLoss", "yaml_model_load"]

QUIET = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}


@contextmanager
def _contained() -> Iterator[None]:
    threads = cv2.getNumThreads()
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, QUIET, YOLO_CONFIG_DIR=folder),
        patch.multiple(cv2, imread=cv2.imread, imwrite=cv2.imwrite),
        patch.object(Image, "open", Image.open),
        patch.object(torch, "save", torch.save),
        np.printoptions(),
    ):
        yield
    cv2.setNumThreads(threads)


with _contained():
    from ultralytics.nn.tasks import DetectionModel, yaml_model_load
    from ultralytics.utils.loss import v8DetectionLoss
    from ultralytics.utils.tal import dist2bbox, make_anchors
