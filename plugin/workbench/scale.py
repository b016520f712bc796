"""An image gets its scale from two clicks and the distance between them."""

from __future__ import annotations

import re

from ..engine_link.errors import EngineError
from ..resources import tr

MILLIMETRES = {"mm": 1, "cm": 10, "m": 1000, "": 1000, "in": 25.4, "ft": 304.8}
DISTANCE = re.compile(r"(\d+[.,]?\d*|[.,]\d+)\s*([a-z]*)")
# 1,500 mm is one and a half millimetres in some countries, and as many metres in others.
THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def distance_mm(typed: str) -> float:
    """In metres unless it names a unit, with a decimal point or comma."""
    parts = DISTANCE.fullmatch(typed.strip().lower())
    if not parts or parts[2] not in MILLIMETRES or not re.search("[1-9]", parts[1]):
        message = tr("“{}” is not a distance. Type one such as 1.5 m, 150 cm or 5 ft.")
        raise EngineError(message.format(typed))
    if parts[2] in ("mm", "cm") and THOUSANDS.fullmatch(parts[1]):
        message = tr("“{}” can be read in two ways. Type it without a thousands separator.")
        raise EngineError(message.format(typed))
    return float(parts[1].replace(",", ".")) * MILLIMETRES[parts[2]]
