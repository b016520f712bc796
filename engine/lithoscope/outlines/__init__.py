"""Masks become polygons that follow their pixels, without ever holding a whole mask."""
