"""The running quantities, by class."""

from __future__ import annotations

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ..resources import tr
from ..widgets import figure, swatch
from .open_survey import ClassFacts, OpenSurvey


class TotalsTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setColumnCount(5)
        self.setRootIsDecorated(False)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumHeight(80)
        self.setToolTip(tr("All but the rejected defects. Percentages are of the area seen."))
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(20)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)

    def fill(self, survey: OpenSurvey) -> None:
        metric = bool(survey.image and survey.image.pixel_size_mm)
        units = ("m²", "%", "m") if metric else ("px²", "%", "px")
        self.setHeaderLabels([tr("Class"), tr("No."), *units])
        self.clear()
        totals = survey.ledger.totals
        for key in (*survey.keys_in_use, *[None] * bool(totals[None].count)):
            total, kind = totals[key], survey.classes.get(key or "")
            outlines = total.count - total.box_count
            if outlines:
                length = total.length_m if metric else total.length_px
                self._add_row(
                    kind,
                    survey.term(key),
                    str(outlines),
                    figure(total.area_m2 if metric else total.area_px),
                    figure(100 * total.area_px / kind.seen_px) if kind and kind.seen_px else "",
                    figure(length) if total.length_px > 0.5 else "",
                )
            if total.box_count:
                area = figure(total.boxed_m2 if metric else total.boxed_px)
                name = tr("{}, boxes").format(survey.term(key))
                self._add_row(kind, name, str(total.box_count), f"({area})")
            if not total.count:
                self._add_row(kind, survey.term(key), "0")

    def _add_row(self, kind: ClassFacts | None, *cells: str) -> None:
        item = QTreeWidgetItem(self, list(cells))
        if kind:
            item.setIcon(0, swatch(kind.colour))
        for at in range(1, 5):
            for one in (item, self.headerItem()):
                one.setTextAlignment(at, Qt.AlignmentFlag.AlignRight)
