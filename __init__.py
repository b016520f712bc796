"""The Lithoscope plugin for QGIS."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin.main import LithoscopePlugin

    return LithoscopePlugin(iface)
