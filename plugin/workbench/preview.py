"""What a run would find in the current view: the first stage at once, and then the second."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessing, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, QTimer

from ..jobs import Job
from ..layers import survey_layer
from ..notices import notices
from ..resources import tr
from ..widgets import reporting
from .map_tools import view_layer, visible_box
from .model_chooser import ModelChooser
from .scratch_layers import polygon_layer, show_as, withdraw

ROLE = "preview"
REST_MS = 250
# About what the first stage does in a second on a laptop.
MOST_PX = 3_000_000


class Preview(QObject):
    """`settings` gives the parameters of the real run. It follows the map while it is `on`."""

    def __init__(
        self,
        parent: QObject,
        canvas: QgsMapCanvas,
        model: ModelChooser,
        settings: Callable[[], dict[str, Any]],
    ) -> None:
        super().__init__(parent)
        self._canvas, self._model, self._settings = canvas, model, settings
        self._image: QgsRasterLayer | None = None
        self._job: Job | None = None
        self._outdated = False
        self._rest = QTimer(self, singleShot=True, interval=REST_MS, timeout=self._start)
        canvas.extentsChanged.connect(self.renew)

    @property
    def busy(self) -> bool:
        return self._job is not None or self._rest.isActive()

    def show(self, image: QgsRasterLayer | None) -> None:
        """None turns it off."""
        self._image = image
        self.renew()
        if image is None:
            self._rest.stop()
            withdraw(ROLE)

    def renew(self) -> None:
        if self._job:
            self._outdated = True
            self._job.cancel()
        elif self._image is not None:
            self._rest.start()

    def _start(self) -> None:
        image = self._image
        assert image is not None
        box = visible_box(self._canvas, image).intersect(image.extent())
        pixels = box.area() / (image.rasterUnitsPerPixelX() * image.rasterUnitsPerPixelY())
        if box.isEmpty():
            notices.trouble.emit(tr("The orthophoto is not in view."))
            return
        box.scale(min(1, math.sqrt(MOST_PX / pixels)))
        with reporting():
            parameters = self._settings() | {
                "AOI": view_layer(image, box),
                "OUTPUT": QgsProcessing.TEMPORARY_OUTPUT,
            }
            notices.news.emit(tr("Previewing…"))
            self._run(parameters, quick=True, whole=pixels <= MOST_PX)

    def _run(self, parameters: dict[str, Any], quick: bool, whole: bool) -> None:
        job = self._job = Job(self._model.tool(), parameters | {"FAST": quick}, hidden=True)
        job.succeeded.connect(partial(self._succeeded, parameters, quick, whole))
        job.failed.connect(self._failed)
        job.start()

    def _still_wanted(self) -> bool:
        outdated, self._outdated, self._job = self._outdated, False, None
        if outdated:
            self.renew()
        return not outdated

    def _failed(self, message: str) -> None:
        if self._still_wanted():
            notices.trouble.emit(message)

    def _succeeded(
        self, parameters: dict[str, Any], quick: bool, whole: bool, outputs: dict[str, Any]
    ) -> None:
        if not self._still_wanted():
            return
        found = survey_layer(Path(outputs["OUTPUT"]), "damage")
        rows = ((one.geometry(), (one["class"], one["status"])) for one in found.getFeatures())
        shown = polygon_layer(tr("Preview"), found, ("class", "status"), rows)
        shown.setRenderer(found.renderer().clone())
        show_as(ROLE, shown)
        counted = tr("{} in view.") if whole else tr("{} in the middle of the view.")
        said = tr("Preview: {}").format(counted.format(outputs["COUNT"]))
        if quick and not (parameters["FAST"] or self._model.has_one_stage):
            said += " " + tr("That is the quick stage. The careful one is checking them…")
            self._run(parameters, quick=False, whole=whole)
        notices.news.emit(said)
