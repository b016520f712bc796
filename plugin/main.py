"""What the plugin adds to QGIS, and takes away again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsApplication

from ..processing.provider import LithoscopeProvider
from .engine_link.client import close_engines

if TYPE_CHECKING:
    from qgis.gui import QgisInterface

    from .desktop import Desktop


class LithoscopePlugin:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self._provider: LithoscopeProvider | None = None
        self.desktop: Desktop | None = None

    def initProcessing(self) -> None:
        """All that `qgis_process` calls."""
        if self._provider is None:
            self._provider = LithoscopeProvider()
            self._provider.register()

    def initGui(self) -> None:
        from .desktop import Desktop

        self.initProcessing()
        self.desktop = Desktop(self._iface)

    def unload(self) -> None:
        if self.desktop is not None:
            self.desktop.remove()
            self.desktop = None
        close_engines()
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider("lithoscope")
            self._provider = None
