"""A survey: one GeoPackage of defects, their centre lines, what was seen, and the runs."""
