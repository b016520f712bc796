"""The second page: one defect at a time, from the keyboard, with the totals in view."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from qgis.core import QgsFeature, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QGridLayout,
    QMenu,
    QProgressBar,
    QPushButton,
    QSpinBox,
    QWidget,
)

from ..layers import save_edits
from ..notices import notices
from ..resources import tr
from ..widgets import (
    ask_for_text,
    button,
    choice,
    column,
    figure,
    plain_label,
    reporting,
    row,
    swatch,
)
from . import legend
from .drawing_tools import DrawingTools
from .keys import Keys
from .ledger import ACCEPTED, BOX, MANUAL, PREDICTED, REJECTED, plain
from .open_survey import OpenSurvey
from .review import Review
from .status import Status
from .totals_table import TotalsTable
from .why import Why


class ReviewPage(QWidget):
    """For one survey."""

    def __init__(self, iface: QgisInterface, survey: OpenSurvey, status: Status) -> None:
        super().__init__()
        self._iface, self._canvas, self.survey = iface, iface.mapCanvas(), survey
        self._keys_listed: list[str] = []
        review = self.review = Review(self, survey, self._canvas)
        self.drawing = DrawingTools(review, self._canvas)
        self.order = choice({"doubt": tr("Least certain first"), "size": tr("Largest first")})
        self.only = choice()
        self.progress = QProgressBar()
        self.defect = plain_label()
        self.defect.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.defect.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 4)
        self.why = Why(self, review, status)
        self.ask_why = button(
            tr("Why? (W)"), self.why.toggle, tip=tr("Show where the model looked")
        )
        self.threshold = QSpinBox(minimum=1, maximum=100, value=90, suffix=" %")
        self.threshold.setToolTip(tr("The model's confidence"))
        self.accept_above = button(tr("Accept above"), partial(self._by_confidence, ACCEPTED))
        self.reject_below = button(tr("Reject below"), partial(self._by_confidence, REJECTED))
        self.totals = TotalsTable()
        self.about_boxes = plain_label(tr("A box's area, in brackets, is not a damaged area."))
        self.colours = choice({"class": tr("Colour by class"), "grade": tr("Colour by grade")})
        self.colours.setCurrentIndex(int(legend.coloured_by(survey) == "grade"))
        self.save = button(tr("Save"), self._save, "save")

        steps: dict[str, tuple[str, str, Callable[[], Any]]] = {
            "Left": ("", tr("← Back"), partial(review.step, -1)),
            "A": ("accept", tr("Accept (A)"), partial(review.judge, ACCEPTED)),
            "R": ("reject", tr("Reject (R)"), partial(review.judge, REJECTED)),
            "Right": ("", tr("Next →"), partial(review.step, 1)),
            "": ("", tr("Class (1–9)"), self._offer_classes),
            "G": ("", tr("Grade (G)"), review.cycle_grade),
            "N": ("", tr("Note (N)"), self._ask_note),
            "H": ("", tr("Hide (H)"), review.toggle_overlay),
        }
        self.buttons = {
            key: button(text, do, picture) for key, (picture, text, do) in steps.items()
        }
        keys = {key: do for key, (_, _, do) in steps.items() if key} | {"W": self.why.toggle}
        keys.update({str(number + 1): partial(self._class_key, number) for number in range(9)})
        Keys(self, self._canvas, keys | self.drawing.keys())
        self._lay_out()

        review.changed.connect(self._refresh)
        survey.layer.undoStack().indexChanged.connect(self._refresh_save)
        for box in (self.order, self.only):
            box.activated.connect(self._arrange)
        self.colours.activated.connect(self._colour)
        self.threshold.editingFinished.connect(self._threshold_typed)
        self._refresh()

    def _lay_out(self) -> None:
        grid = QGridLayout()
        for at, one in enumerate(self.buttons.values()):
            grid.addWidget(one, *divmod(at, 4))
        for one in (
            self.buttons["A"],
            self.buttons["R"],
            self.buttons["Left"],
            self.buttons["Right"],
        ):
            one.setMinimumHeight(32)
        in_hand = row(self.defect, self.ask_why)
        in_hand.setStretch(0, 1)
        in_hand.setAlignment(self.ask_why, Qt.AlignmentFlag.AlignTop)
        self.setLayout(
            column(
                row(self.order, self.only),
                self.progress,
                in_hand,
                grid,
                row(self.accept_above, self.threshold, self.reject_below),
                self.drawing,
                self.totals,
                self.about_boxes,
                row(self.colours, self.save),
            )
        )
        # The keys must go on working after a click in the dock.
        for widget in (*self.findChildren(QAbstractButton), *self.findChildren(QComboBox)):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for pushed in self.findChildren(QPushButton):
            pushed.pressed.connect(self.take_keys)

    def take_keys(self) -> None:
        """QGIS's undo and editing tools act on the active layer."""
        self._iface.setActiveLayer(self.survey.layer)
        self._canvas.setFocus()

    def _threshold_typed(self) -> None:
        if self.threshold.hasFocus():
            self.take_keys()

    def _arrange(self) -> None:
        self.review.arrange(self.order.currentData(), self.only.currentData())
        self.review.go_to(None)
        self.review.step(1)
        self.take_keys()

    def _colour(self) -> None:
        legend.colour_by(self.survey, self.colours.currentData())
        self.take_keys()

    def _by_confidence(self, status: str) -> None:
        self.review.judge_by_confidence(status, self.threshold.value() / 100)

    def _class_key(self, number: int) -> None:
        for key in list(self.survey.classes)[number : number + 1]:
            (self.drawing.choose_class if self.drawing.adding else self.review.set_class)(key)

    def _offer_classes(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for number, (key, kind) in enumerate(self.survey.classes.items(), 1):
            label = f"{self.survey.term(key).replace('&', '&&')}\t{number if number < 10 else ''}"
            menu.addAction(swatch(kind.colour), label).triggered.connect(partial(self._class, key))
        opener = self.buttons[""]
        menu.popup(opener.mapToGlobal(opener.rect().bottomLeft()))

    def _class(self, key: str, _checked: bool = False) -> None:
        with reporting():
            self.review.set_class(key)

    def _ask_note(self) -> None:
        ask_for_text(self, tr("Note:"), self.review.first_value("note") or "", self.review.set_note)

    def _save(self) -> None:
        save_edits(QgsProject.instance(), self.survey.path)
        notices.news.emit(tr("Saved in {}.").format(self.survey.path.name))

    def _refresh_save(self) -> None:
        self.save.setEnabled(self.survey.layer.isModified())

    def _refresh(self) -> None:
        survey, ledger = self.survey, self.survey.ledger
        self.progress.setMaximum(max(1, len(ledger.rows)))
        self.progress.setValue(len(ledger.rows) - ledger.statuses[PREDICTED])
        self.progress.setFormat(tr("%v of %m reviewed") if ledger.rows else tr("Nothing found"))
        self.defect.setText(self._describe())
        self.ask_why.setEnabled(self.review.current is not None)
        self.totals.fill(survey)
        self.about_boxes.setVisible(any(total.box_count for total in ledger.totals.values()))
        self._refresh_save()
        if (keys := survey.keys_in_use) != self._keys_listed or not self.only.count():
            self._keys_listed, chosen = keys, self.only.currentData()
            self.only.clear()
            self.only.addItem(tr("All classes"), "")
            for key in keys:
                self.only.addItem(survey.term(key), key)
            self.only.setCurrentIndex(max(0, self.only.findData(chosen)))
            if chosen and chosen not in keys:
                self.review.arrange(self.order.currentData(), "")
            legend.add_missing_classes(survey)

    def _describe(self) -> str:
        if selected := self.survey.layer.selectedFeatureCount():
            return tr("{} selected. The keys act on all of them.").format(selected)
        feature = self.review.feature
        if feature is None:
            return tr("Press → to go to a defect, or pick one on the map.")
        verdicts = {
            PREDICTED: tr("to review"),
            ACCEPTED: tr("accepted"),
            REJECTED: tr("rejected"),
            MANUAL: tr("drawn by hand"),
        }
        facts = [self.survey.term(plain(feature["class"])), verdicts.get(plain(feature["status"]))]
        if feature["confidence"]:
            facts.append(tr("{}% sure").format(round(100 * feature["confidence"])))
        if feature["grade"]:
            facts.append(tr("grade {}").format(feature["grade"]))
        size = _measures(feature)
        if self.survey.ledger.rows[feature.id()].drawn_as == BOX:
            size = tr("In a box of {}").format(size)
        lines = [", ".join(filter(None, facts)), size, plain(feature["note"])]
        return "\n".join(filter(None, lines))


def _measures(feature: QgsFeature) -> str:
    def given(metric: str, unit: str, pixels: str, pixel_unit: str = "px") -> str:
        if feature[metric]:
            return figure(feature[metric], unit)
        return figure(feature[pixels], pixel_unit) if feature[pixels] else ""

    if not (length := given("length_m", "m", "length_px")):
        return given("area_m2", "m²", "area_px", "px²")
    if feature["below_resolution"]:
        return tr("{} long, narrower than the image resolves").format(length)
    widths = given("width_mm", "mm", "width_px"), given("max_width_mm", "mm", "max_width_px")
    return tr("{} long, {} wide, {} at most").format(length, *widths)
