"""The statistics of a check."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lithoscope.clouds.checking import Check
from lithoscope.clouds.gauges import M3C2, Plane
from lithoscope.clouds.surface_map import Patch


def figures_of(check: Check, patches: Sequence[Patch]) -> dict[str, Any]:
    """Lengths are metres."""
    distances = check.readings.distance
    seen = distances[np.isfinite(distances)]
    above, below = seen[seen > 0], seen[seen < 0]
    figures = {
        "method": check.method,
        "count": len(seen),
        "mean": float(seen.mean()),
        "std": float(seen.std()),
        "rmse": float(np.sqrt(np.mean(seen**2))),
        "min": float(seen.min()),
        "max": float(seen.max()),
        "mean_positive": float(above.mean()) if len(above) else None,
        "mean_negative": float(below.mean()) if len(below) else None,
        "volume_lost_m3": sum((one.volume_m3 for one in patches if one.change == "loss"), 0.0),
        "volume_gained_m3": sum((one.volume_m3 for one in patches if one.change == "gain"), 0.0),
        "patches": len(patches),
        "not_seen": len(distances) - len(seen),
        "dropped": check.dropped,
        "outside": check.outside.description,
        "drawing": check.kind,
        "cell_size": float(check.map.cell),
    }
    if isinstance(gauge := check.gauge, M3C2):
        figures |= {"normal_radius": gauge.radii.normal, "cylinder_radius": gauge.radii.cylinder}
    if isinstance(gauge, Plane) and not check.level:
        figures["lean_deg"] = gauge.lean_deg
    if check.alignment:
        figures |= {"residual": check.alignment.residual, "overlap": check.alignment.overlap}
    return figures
