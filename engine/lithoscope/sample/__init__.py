"""The sample wall: Poly Haven's "Damaged Plaster" scan (polyhaven.com, CC0 1.0), unchanged.

Its real size is not recorded, so its scale is nominal: it makes the bricks about life size.
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

IMAGE = Path(__file__).with_name("wall.jpg")
CREDIT = 'Sample wall: "Damaged Plaster" by Poly Haven, CC0 1.0'
NOMINAL_PIXEL_SIZE_MM = 1.0


def sample_window(height: int, width: int) -> "NDArray[np.uint8]":
    """RGB from the wall's top left corner. It may be smaller than was asked."""
    import numpy as np
    from PIL import Image

    with Image.open(IMAGE) as image:
        return np.asarray(image)[:height, :width]
