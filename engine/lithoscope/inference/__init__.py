"""Tiles in, masks out. Needs only NumPy, OpenCV and a runtime, so it runs on a bare GPU host."""
