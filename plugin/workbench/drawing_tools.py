"""The buttons that fix and add defects, and what each does with the mouse."""

from __future__ import annotations

from functools import partial
from typing import Any

from qgis.core import QgsGeometry, QgsPointXY
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtWidgets import QGridLayout, QGroupBox, QLabel, QSizePolicy, QToolButton

from ..notices import notices
from ..resources import icon, tr
from ..widgets import ask_for_text, choice, column, reporting, row, swatch
from . import edits
from .map_tools import (
    CLICK_PX,
    BrushTool,
    CutTool,
    PickTool,
    RectangleTool,
    Tool,
    TwoClickTool,
)
from .outline_tool import OutlineTool
from .requests import ask, from_hex
from .review import Review


def _tools() -> dict[str, tuple[str, str, str]]:
    """Each tool's key, label and instruction."""
    return {
        "pick": ("V", tr("Pick"), tr("Click a defect. Shift-click or drag to select several.")),
        "outline": ("O", tr("Outline"), tr("Click inside a patch to outline it.")),
        "crack": ("C", tr("Crack"), tr("Click the two ends of a crack, and the line follows it.")),
        "brush": ("B", tr("Brush"), tr("Drag to paint. [ and ] change the brush's size.")),
        "erase": ("E", tr("Erase"), tr("Drag to erase. [ and ] change the size.")),
        "box": ("X", tr("Box"), tr("Drag a rectangle.")),
        "split": ("S", tr("Split"), tr("Drag a line right across a defect.")),
        "merge": ("M", tr("Merge"), tr("Join the selected defects into one.")),
    }


class DrawingTools(QGroupBox):
    def __init__(self, review: Review, canvas: QgsMapCanvas) -> None:
        super().__init__(tr("Fix and add"))
        self._review, self._survey, self._canvas = review, review.survey, canvas
        # The classes last drawn as a patch and as a line.
        detected = (one.key for one in self._survey.classes.values() if one.boxed and one.seen_px)
        self._last = {False: next(detected, "loss"), True: "crack"}
        on_map = (canvas, self, self._survey.layer)
        self.tools: dict[str, Tool] = {
            "pick": PickTool(*on_map, self._pick),
            "outline": OutlineTool(canvas, self, self._survey, self._paint),
            "crack": TwoClickTool(*on_map, self._follow_crack),
            "brush": BrushTool(*on_map, self._paint),
            "erase": BrushTool(*on_map, self._erase),
            "box": RectangleTool(*on_map, self._draw_box),
            "split": CutTool(*on_map, self._split),
        }
        self.buttons = {name: self._button(name) for name in _tools()}
        grid = QGridLayout()
        for at, one in enumerate(self.buttons.values()):
            grid.addWidget(one, *divmod(at, 4))
        self.draw_as = choice()
        self.draw_as.activated.connect(self._class_chosen)
        chooser = row(QLabel(tr("Draw as")), self.draw_as)
        chooser.setStretch(1, 1)
        self.setLayout(column(grid, chooser))
        self.layout().setContentsMargins(6, 6, 6, 6)
        canvas.mapToolSet.connect(self._mark_tool)
        review.moved.connect(self._follow_review)
        self._survey.described.connect(self._list_classes)
        self._list_classes()

    @property
    def active(self) -> Tool | None:
        return next((tool for tool in self.tools.values() if tool.isActive()), None)

    @property
    def adding(self) -> bool:
        """Whether a class key names what is drawn next, and not the defect in hand."""
        return any(self.tools[name].isActive() for name in ("outline", "crack", "brush", "box"))

    def keys(self) -> dict[str, Any]:
        return {
            **{key: partial(self.choose, name) for name, (key, _, _) in _tools().items()},
            "Return": lambda: self.active.finish() if self.active else None,
            "Enter": lambda: self.active.finish() if self.active else None,
            "Esc": lambda: self.active.abandon() if self.active else None,
            "Backspace": self._take_back_click,
            "[": partial(self._resize, -1),
            "]": partial(self._resize, 1),
        }

    def choose(self, name: str) -> None:
        self._canvas.setFocus()
        if name == "merge":
            self._review.merge()
            return
        notices.news.emit(_tools()[name][2])
        self._canvas.setMapTool(self.tools[name])
        if name in ("outline", "crack", "box"):
            self._show_class(self._last[name == "crack"])
        self._mark_tool()

    def put_down(self) -> None:
        if self.active:
            self._canvas.unsetMapTool(self.active)

    def choose_class(self, key: str) -> None:
        self._show_class(key)
        self._last[self._survey.classes[key].linear] = key

    def _button(self, name: str) -> QToolButton:
        key, label, instruction = _tools()[name]
        made = QToolButton(text=f"{label} ({key})", checkable=name in self.tools)
        made.setToolTip(instruction)
        made.setIcon(icon(name))
        made.setIconSize(QSize(20, 20))
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        made.setMinimumWidth(68)
        made.clicked.connect(partial(self._pressed, name))
        return made

    def _pressed(self, name: str, _checked: bool = False) -> None:
        with reporting():
            self.choose(name)

    def _mark_tool(self) -> None:
        for name, tool in self.tools.items():
            self.buttons[name].setChecked(self._canvas.mapTool() is tool)

    def _list_classes(self) -> None:
        chosen = self.draw_as.currentData() or self._last[False]
        self.draw_as.clear()
        for number, kind in enumerate(self._survey.classes.values(), 1):
            label = self._survey.term(kind.key) + (f" ({number})" if number < 10 else "")
            self.draw_as.addItem(swatch(kind.colour), label, kind.key)
        self.draw_as.addItem(tr("A new class…"), "")
        self._show_class(chosen)

    def _show_class(self, key: str | None) -> None:
        if key and (at := self.draw_as.findData(key)) >= 0:
            self.draw_as.setCurrentIndex(at)

    def _class_chosen(self) -> None:
        if key := self.draw_as.currentData():
            self.choose_class(key)
            self._canvas.setFocus()
        else:
            self._show_class(self._last[False])
            ask_for_text(self, tr("The name of the new class:"), "", self._add_class)

    def _add_class(self, name: str) -> None:
        terms = {self._survey.term(key).casefold(): key for key in self._survey.classes}
        if key := terms.get(name.casefold()) or "_".join(name.lower().split()):
            self._last[False] = key
            self.draw_as.insertItem(0, name, key)
            self.draw_as.setCurrentIndex(0)
            self._survey.describe(key)

    def _follow_review(self) -> None:
        """So that the brush adds to the defect in hand."""
        if self._review.current is not None and (self.tools["brush"].isActive() or not self.adding):
            self._show_class(self._survey.ledger.rows[self._review.current].key)

    def _take_back_click(self) -> None:
        if isinstance(tool := self.active, OutlineTool):
            tool.take_back_click()

    def _resize(self, by: int) -> None:
        if isinstance(tool := self.active, BrushTool):
            tool.resize(by)

    def _pick(self, shape: QgsGeometry) -> None:
        tool, layer, review = self.tools["pick"], self._survey.layer, self._review
        clicked = not shape.area()
        reach = shape.buffer(tool.span(CLICK_PX), 2) if clicked else shape
        fids = [one.id() for one in edits.defects_under(self._survey, reach)]
        # The smallest of several, since the others can be clicked beside it.
        fids = fids[-1:] if clicked else fids
        if tool.with_shift:
            held = set(layer.selectedFeatureIds() or filter(None, [review.current]))
            layer.selectByIds(list(held ^ set(fids) if clicked else held | set(fids)))
        elif clicked:
            review.go_to(fids[0] if fids else None, zoom=False)
        else:
            layer.selectByIds(fids)

    def _paint(self, shape: QgsGeometry, key: str = "") -> None:
        with reporting():
            fid = edits.paint(self._survey, shape, key or self.draw_as.currentData())
            self._review.go_to(fid, zoom=False)

    def _draw_box(self, shape: QgsGeometry) -> None:
        """Among a detector's boxes it is one more, and otherwise a rectangular patch."""
        kind = self._survey.classes.get(self.draw_as.currentData())
        if kind and kind.boxed:
            self._review.go_to(edits.add_box(self._survey, shape, kind.key), zoom=False)
        else:
            self._paint(shape)

    def _erase(self, shape: QgsGeometry) -> None:
        edits.erase(self._survey, shape, self._review.current)

    def _split(self, line: QgsGeometry) -> None:
        edits.split(self._survey, line, self._review.current)

    def _follow_crack(self, start: QgsPointXY, end: QgsPointXY) -> None:
        assert self._survey.image
        key = self.draw_as.currentData()
        ends: dict[str, Any] = {
            "start": list(start),
            "end": list(end),
            "image": self._survey.image.path,
        }
        ask(self, "follow_crack", lambda shape: self._paint(from_hex(shape), key), **ends)
