"""The sample wall: Poly Haven's "Damaged Plaster" scan (polyhaven.com, CC0 1.0), unchanged.

Its real size is not recorded, so its scale is nominal: it makes the bricks about life size.
"""

from pathlib import Path

IMAGE = Path(__file__).with_name("wall.jpg")
CREDIT = 'Sample wall: "Damaged Plaster" by Poly Haven, CC0 1.0'
NOMINAL_PIXEL_SIZE_MM = 1.0
