"""What the QGIS plugin asks of the engine between runs of the tools."""
