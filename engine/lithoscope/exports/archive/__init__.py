"""A deposit that makes sense without Lithoscope."""
