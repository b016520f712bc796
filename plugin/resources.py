"""The plugin's own files and words."""

from pathlib import Path

from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

ROOT = Path(__file__).resolve().parents[1]
NAME = "Lithoscope"


def tr(text: str) -> str:
    return QCoreApplication.translate(NAME, text)


def icon(name: str = "lithoscope") -> QIcon:
    return QIcon(str(ROOT / "plugin" / "icons" / f"{name}.svg"))
