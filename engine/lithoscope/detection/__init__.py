"""A detector's boxes, from tiles of an image of any size, with each object once."""
