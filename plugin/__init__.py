"""The QGIS side of Lithoscope. It imports only qgis and the standard library of Python 3.9."""
