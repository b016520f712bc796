"""Centre lines of cracks, and their length, width and orientation."""
