"""How sharp, level and evenly lit a photo is, whatever its size and contrast."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.inference.segmenter import Rgb

Grey = NDArray[np.float32]

# Our defaults. Sharpness is about 0.5 for crisp stone, and 0.15 at a blur of 2.5 pixels.
LEAST_SHARPNESS, MOST_STREAK = 0.27, 2.35
MOST_TILT_DEG = 5
DARKEST, MOST_CLIPPED = 40, 0.25
MOST_SHADOW = 0.15
# Shadow is at most this share of the light beside it.
SHADE = 0.5


@dataclass(frozen=True)
class Quality:
    """`streak` is the sharpest direction over the softest. `tilt_deg` is anticlockwise."""

    sharpness: float
    streak: float
    tilt_deg: float | None
    brightness: float
    clipped_share: float
    shadow_share: float

    def faults(self) -> list[str]:
        found = []
        if self.streak > MOST_STREAK and self.sharpness < 1.4 * LEAST_SHARPNESS:
            found.append("motion blur")
        elif self.sharpness < LEAST_SHARPNESS:
            found.append("out of focus")
        if abs(self.tilt_deg or 0) > MOST_TILT_DEG:
            found.append(f"tilted by {abs(self.tilt_deg or 0):.1f} degrees")
        if self.brightness < DARKEST:
            found.append("underexposed")
        if self.clipped_share > MOST_CLIPPED:
            found.append("overexposed")
        if self.shadow_share > MOST_SHADOW:
            found.append("heavy shadow")
        return found


def assess_photo(rgb: Rgb) -> Quality:
    grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.float32)
    by_direction = [_sharpness(grey, *step) for step in ((0, 1), (1, 0), (1, 1), (1, -1))]
    return Quality(
        sharpness=min(by_direction),
        streak=max(by_direction) / max(min(by_direction), 1e-3),
        tilt_deg=_tilt(grey),
        brightness=float(grey.mean()),
        clipped_share=float((grey >= 250).mean()),
        shadow_share=_shadow(grey),
    )


def _sharpness(grey: Grey, down: int, across: int) -> float:
    """The share of the steps in one direction that a little more blur would take away."""
    line = np.zeros((5, 5), np.float32)
    line[2 + down * np.arange(-2, 3), 2 + across * np.arange(-2, 3)] = (1, 2, 3, 2, 1)
    steps = grey - np.roll(grey, (down, across), (0, 1))
    # Sensor noise and JPEG blocks are sharp even in a blurred photo, but are no longer than this.
    along = np.rot90(line) / 9
    steps = cv2.filter2D(steps, -1, along)[4:-4, 4:-4]
    energy = cv2.norm(steps, cv2.NORM_L2SQR)
    kept = cv2.norm(cv2.filter2D(steps, -1, line / 9), cv2.NORM_L2SQR)
    return (1 - kept / energy) / (1.5 if down and across else 1) if energy else 0.0


def _tilt(grey: Grey) -> float | None:
    """From courses and edges. None on a surface with no straight lines to go by."""
    zoom = 640 / max(grey.shape)
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    side = min(small.shape) // 2 * 2
    if side < 64:
        return None
    top, left = ((length - side) // 2 for length in small.shape)
    square = small[top : top + side, left : left + side]
    window = cv2.createHanningWindow((side, side), cv2.CV_32F)
    power = np.abs(np.fft.fftshift(np.fft.fft2((square - square.mean()) * window))) ** 2
    # Straight lines put their power along one ray of the spectrum.
    centre = (side / 2, side / 2)
    rays = cv2.warpPolar(power.astype(np.float32), (side // 2, 1440), centre, side / 2, 1)
    rays = rays[:, side // 20 : side // 3]
    strength = (rays / (np.median(rays, axis=0) + 1e-9)).mean(axis=1).reshape(4, 360).mean(axis=0)
    strength = np.convolve(np.tile(strength, 3), np.hanning(13), "same")[360:720]
    tilt = float(45 - (strength.argmax() / 4 + 45) % 90)
    # Nobody holds a camera far askew, so a steep line is more likely a crack or a roof.
    needed = 1.4 if abs(tilt) < 15 else 2.2
    return tilt if strength.max() > needed * np.median(strength) + 1e-9 else None


def _shadow(grey: Grey) -> float:
    zoom = 128 / max(grey.shape)
    size = [max(1, round(side * zoom)) for side in grey.shape[::-1]]
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    # Closing takes away dark bricks and joints, and leaves what is dark over a broad area.
    light = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
    return float((light < SHADE * np.quantile(light, 0.85)).mean())
