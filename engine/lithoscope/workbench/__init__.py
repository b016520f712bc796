"""What the QGIS plugin asks of the engine between runs of the tools.

Paths come as text, places in map coordinates, and shapes as hexadecimal WKB.
"""
