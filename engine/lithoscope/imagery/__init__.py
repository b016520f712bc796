"""Orthophotos and photos: their pixels, their place on the map and their scale."""
