"""An orthophoto streams through a model, tile by tile, and comes out as defects."""
