"""How an algorithm stands in the toolbox."""

from __future__ import annotations

from qgis.core import QgsProcessingAlgorithm
from qgis.PyQt.QtGui import QIcon

from ..plugin.resources import icon, tr


class ListedAlgorithm(QgsProcessingAlgorithm):
    """`label` and `heading`, its group, are in English, and are translated when shown."""

    key: str
    label: str
    heading: str
    icon_name = "lithoscope"

    def createInstance(self) -> ListedAlgorithm:
        return type(self)()

    def name(self) -> str:
        return self.key

    def displayName(self) -> str:
        return tr(self.label)

    def group(self) -> str:
        return tr(self.heading)

    def groupId(self) -> str:
        return self.heading.lower().replace(" ", "_")

    def icon(self) -> QIcon:
        return icon(self.icon_name)
