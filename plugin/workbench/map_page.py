"""The first page: which wall, at what scale and sensitivity, into which survey."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayerProxyModel,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
)
from qgis.gui import QgisInterface, QgsFileWidget, QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QFileDialog, QFormLayout, QLabel, QSlider, QWidget

from ..engine_link import installation
from ..engine_link.errors import EngineError
from ..layers import file_of, layers_in, show_above_images, show_survey
from ..resources import tr
from ..widgets import (
    ask_for_text,
    button,
    choice,
    column,
    figure,
    group,
    plain_label,
    reporting,
    row,
)
from .map_tools import TwoClickTool, view_layer, visible_box
from .model_chooser import ModelChooser
from .open_survey import ImageFacts, OpenSurvey
from .preview import Preview
from .requests import ask
from .scale import distance_mm
from .status import Status

# Kept with the orthophoto's layer, and so in the project.
PIXEL_SIZE = "lithoscope/pixel_size_mm"
SURVEY = "lithoscope/survey"


class MapPage(QWidget):
    survey_chosen = pyqtSignal()
    mapped = pyqtSignal()

    def __init__(self, iface: QgisInterface, status: Status) -> None:
        super().__init__()
        self._iface, self._status = iface, status
        self._facts: ImageFacts | None = None
        self._survey: OpenSurvey | None = None
        self._ruler: TwoClickTool | None = None
        self.model = ModelChooser()
        self.previewer = Preview(self, iface.mapCanvas(), self.model, self._settings)

        self.images = QgsMapLayerComboBox()
        self.images.setFilters(QgsMapLayerProxyModel.Filter.RasterLayer)
        self.images.setExcludedProviders(["wms", "wcs", "arcgismapserver"])
        self.browse = button(tr("Open…"), self._browse, tip=tr("Open an orthophoto or a photo"))
        self.sample = button(tr("Try the sample"), self._try_sample, "lithoscope")
        self.scale = plain_label()
        self.set_scale = button(tr("Set scale"), self._start_ruler, "scale")
        self.area = choice({"all": tr("The whole image"), "view": tr("The current view")})
        self.area.addItem(tr("Inside a polygon layer"), "layer")
        self.areas = QgsMapLayerComboBox()
        self.areas.setFilters(QgsMapLayerProxyModel.Filter.PolygonLayer)
        self.fast = QCheckBox(tr("Fast, with more false alarms"))
        self.sensitivity = QSlider(Qt.Orientation.Horizontal, minimum=1, maximum=99, value=50)
        self.preview = button(tr("Preview this view"), self._toggle_preview, "preview")
        self.preview.setCheckable(True)
        self.output = QgsFileWidget()
        self.output.setStorageMode(QgsFileWidget.StorageMode.SaveFile)
        self.output.setFilter(tr("Surveys (*.gpkg)"))
        self.output.setConfirmOverwrite(False)
        self.reopen = button(tr("Open this survey"), self._reopen)
        self.run = button("", self.map_damage, "run")
        self.run.setMinimumHeight(34)
        self._lay_out()

        self.images.layerChanged.connect(self.image_changed)
        self.output.fileChanged.connect(self._output_changed)
        self.area.currentIndexChanged.connect(self._refresh)
        self.model.described.connect(self._refresh)
        status.busy_changed.connect(self._refresh)
        for signal in (self.sensitivity.valueChanged, self.model.changed, self.fast.toggled):
            signal.connect(self.previewer.renew)
            signal.connect(self._refresh)
        self.image_changed()

    def _lay_out(self) -> None:
        self._level = QLabel()
        picker, ruler = row(self.images, self.browse), row(self.scale, self.set_scale)
        for line in (picker, ruler):
            line.setStretch(0, 1)
        form = QFormLayout()
        form.addRow(tr("Model"), self.model)
        form.addRow(self._level, row(QLabel(tr("fewer")), self.sensitivity, QLabel(tr("more"))))
        self._details = [
            group(tr("What to find"), form, self.fast, self.preview),
            group(tr("Survey"), self.area, self.areas, self.output, self.reopen, self.run),
        ]
        page = column(group(tr("Orthophoto"), picker, ruler, self.sample), *self._details)
        page.addStretch()
        self.setLayout(page)

    @property
    def image(self) -> QgsRasterLayer | None:
        return self.images.currentLayer()

    @property
    def survey_path(self) -> Path | None:
        typed = self.output.filePath().strip()
        if not typed or self.image is None:
            return None
        # A bare name goes beside the image, not in QGIS's working folder.
        named = (file_of(self.image) or Path()).parent / Path(typed).expanduser()
        return Path(named if typed.lower().endswith(".gpkg") else f"{named}.gpkg").resolve()

    def open_image(self, path: Path) -> None:
        project = QgsProject.instance()
        shown = layers_in(project, path)
        layer = shown[0] if shown else QgsRasterLayer(str(path), path.stem)
        if not layer.isValid():
            raise EngineError(tr("{} is missing, or is not an image.").format(path))
        if not shown:
            show_above_images(project, layer)
            canvas = self._iface.mapCanvas()
            canvas.setExtent(canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent()))
        self.images.setLayer(layer)

    def take_up(self, survey: OpenSurvey) -> None:
        """Turn to a survey that came into the project, with its image and its model."""
        assert survey.image
        with reporting():
            self.open_image(Path(survey.image.path))
            self.output.setFilePath(str(survey.path))
            self.model.choose(survey.model)

    def set_survey(self, survey: OpenSurvey | None) -> None:
        self._survey = survey
        self._refresh()

    def image_changed(self) -> None:
        self._facts = None
        self._stop_preview()
        image = self.image
        file = file_of(image) if image is not None else None
        remembered = image.customProperty(SURVEY) if image is not None and file else None
        self.output.setFilePath(
            remembered or (f"{file.with_suffix('')}_survey.gpkg" if file else "")
        )
        if file and installation.is_ready():
            ask(self, "describe_image", partial(self._take_facts, image), image=str(file))
        self._refresh()

    def map_damage(self) -> None:
        self.start_mapping(self, self._mapped)

    def start_mapping(self, asker: QWidget, then: Callable[[dict[str, Any]], None]) -> None:
        parameters, image = self._settings(), self.image
        if self.survey_path is None:
            raise EngineError(tr("Name the survey's file first."))
        parameters["OUTPUT"] = str(self.survey_path)
        if self.area.currentData() == "view":
            parameters["AOI"] = view_layer(image, visible_box(self._iface.mapCanvas(), image))
        elif self.area.currentData() == "layer":
            if self.areas.currentLayer() is None:
                raise EngineError(tr("Add a polygon layer for the area, or choose another area."))
            parameters["AOI"] = self.areas.currentLayer()
        self._stop_preview()
        title = tr("Mapping. You can go on using QGIS.")
        self._status.run(asker, title, self.model.tool(), parameters, then)

    def _mapped(self, outputs: dict[str, Any]) -> None:
        show_survey(QgsProject.instance(), Path(outputs.get("SURVEY") or outputs["OUTPUT"]))
        self.mapped.emit()

    def _settings(self) -> dict[str, Any]:
        if self.image is None:
            raise EngineError(tr("Open an orthophoto first."))
        return {
            "INPUT": self.image.id(),
            "MODEL": self.model.path,
            "FAST": self.fast.isChecked(),
            "SENSITIVITY": self.sensitivity.value(),
            "PIXEL_SIZE_MM": self._given_size(),
        }

    def _given_size(self) -> float | None:
        given = self.image.customProperty(PIXEL_SIZE) if self.image is not None else None
        return float(given) if given else None

    def _browse(self) -> None:
        kinds = tr("Images (*.tif *.tiff *.jpg *.jpeg *.png *.jp2 *.vrt);;All files (*)")
        if path := QFileDialog.getOpenFileName(self, tr("Open an orthophoto"), "", kinds)[0]:
            self.open_image(Path(path))

    def _try_sample(self) -> None:
        where = {"OUTPUT": str(installation.home() / "sample")}
        self._status.run(self, tr("Mapping the sample wall…"), "demo", where, self._mapped)

    def _reopen(self) -> None:
        assert self.survey_path
        show_survey(QgsProject.instance(), self.survey_path)
        self.mapped.emit()

    def _toggle_preview(self) -> None:
        self.previewer.show(self.image if self.preview.isChecked() else None)

    def _stop_preview(self) -> None:
        if self.preview.isChecked():
            self.preview.setChecked(False)
            self.previewer.show(None)

    def _start_ruler(self) -> None:
        if self._ruler is not None:
            self._ruler.deleteLater()
        self._ruler = TwoClickTool(self._iface.mapCanvas(), self, self.image, self._ask_distance)
        self._iface.mapCanvas().setMapTool(self._ruler)
        self._status.say(tr("Click two points whose distance you know. The further, the better."))

    def _ask_distance(self, start: QgsPointXY, end: QgsPointXY) -> None:
        self._iface.actionPan().trigger()
        label = tr("The distance between the two points, such as 1.5 m or 150 cm:")
        ask_for_text(self, label, "", partial(self._take_distance, start.distance(end)))

    def _take_distance(self, units: float, typed: str) -> None:
        if self._facts and self.image is not None:
            size = distance_mm(typed) * self._facts.pixel_units / units
            self.image.setCustomProperty(PIXEL_SIZE, size)
            again = tr("Map again to bring the survey to it. Your review is kept.")
            self._status.say(tr("The scale is set.") + (f" {again}" if self._survey else ""))
            self._refresh()

    def _take_facts(self, image: QgsRasterLayer, facts: dict[str, Any]) -> None:
        if image is self.image:
            self._facts = ImageFacts(**facts)
            self._refresh()

    def _output_changed(self) -> None:
        if self.image is not None:
            self.image.setCustomProperty(SURVEY, self.output.filePath())
        self.survey_chosen.emit()
        self._refresh()

    def _refresh(self) -> None:
        chosen, idle, path = self.image is not None, self._status.job is None, self.survey_path
        exists = bool(path and path.is_file())
        for part in self._details:
            part.setEnabled(chosen)
        self.sample.setVisible(not chosen)
        self.sample.setEnabled(idle)
        self.set_scale.setVisible(self._facts is not None)
        self.scale.setText(self._describe_scale())
        self.areas.setVisible(self.area.currentData() == "layer")
        self._level.setText(tr("Sensitivity {}:").format(self.sensitivity.value()))
        self.preview.setEnabled(idle)
        self.reopen.setVisible(exists and self._survey is None)
        self.fast.setVisible(not self.model.has_one_stage)
        first = tr("Detect as boxes") if self.model.detects else tr("Map damage")
        self.run.setText(tr("Map again, keeping my review") if exists else first)
        self.run.setEnabled(idle)

    def _describe_scale(self) -> str:
        if self._facts is None:
            return "" if self.image is not None else tr("Open an orthophoto or a photo of a wall.")
        facts = (self._survey and self._survey.image) or self._facts
        if not (size := self._given_size() or facts.pixel_size_mm):
            return tr("It has no scale, so quantities would be in pixels.")
        sides = (figure(side * size / 1000) for side in (facts.width, facts.height))
        return tr("{} × {} m, at {} mm a pixel").format(*sides, figure(size))
