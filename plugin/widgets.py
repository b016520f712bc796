"""Small parts that the plugin's windows share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from qgis.PyQt.QtCore import QLocale, Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPixmap
from qgis.PyQt.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QGroupBox,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from .engine_link.errors import EngineError
from .notices import notices
from .resources import NAME, icon


@contextmanager
def reporting() -> Iterator[None]:
    """What cannot be done is said at the foot of the dock."""
    try:
        yield
    except EngineError as error:
        notices.trouble.emit(str(error))


def plain_label(text: str = "") -> QLabel:
    """For text that may hold a file's or a class's name, which must not be read as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def button(text: str, pressed: Callable[[], Any], picture: str = "", tip: str = "") -> QPushButton:
    def press() -> None:
        with reporting():
            pressed()

    made = QPushButton(icon(picture) if picture else QIcon(), text)
    made.setToolTip(tip)
    made.clicked.connect(lambda: press())
    return made


def choice(options: dict[str, str] | None = None) -> QComboBox:
    """`options` are each value's label. It may be narrower than they are, as the dock is."""
    box = QComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    for value, label in (options or {}).items():
        box.addItem(label, value)
    return box


def swatch(colour: str) -> QIcon:
    picture = QPixmap(12, 12)
    picture.fill(QColor(colour))
    return QIcon(picture)


def row(*parts: QWidget | QLayout) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts)


def column(*parts: QWidget | QLayout) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts)


def group(title: str, *parts: QWidget | QLayout) -> QGroupBox:
    box = QGroupBox(title)
    box.setLayout(column(*parts))
    box.layout().setContentsMargins(6, 6, 6, 6)
    return box


def _filled(layout: QBoxLayout, parts: tuple[QWidget | QLayout, ...]) -> QBoxLayout:
    layout.setSpacing(4)
    for part in parts:
        (layout.addWidget if isinstance(part, QWidget) else layout.addLayout)(part)
    return layout


def ask_for_text(parent: QWidget, label: str, text: str, typed: Callable[[str], None]) -> None:
    def take(answer: str) -> None:
        with reporting():
            typed(answer.strip())

    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(NAME)
    dialog.setLabelText(label)
    dialog.setTextValue(text)
    dialog.textValueSelected.connect(take)
    dialog.open()


def figure(value: float, unit: str = "") -> str:
    """Three significant digits or whole units, in the user's way of writing numbers."""
    decimals = next((at for at in range(6) if abs(value) >= 10 ** (2 - at)), 6 if value else 0)
    return f"{QLocale().toString(float(value), 'f', decimals)} {unit}".strip()
