"""Several clouds in one system, in metres, around one origin near them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lithoscope import progress
from lithoscope.clouds.cloud import Cloud, sample
from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import Floats
from lithoscope.frames.systems import UNITS, System, conversion

# 32-bit coordinates are refused once their step is past both of these.
COARSEST_STEP = 0.0005
COARSEST_SHARE = 1e-5


@dataclass(frozen=True)
class Site:
    """`system` is the reference's. `origin` is in its metres, and the clouds are relative to it."""

    system: System
    origin: Floats

    def stored(self, points: Floats) -> Floats:
        """As a file in the reference's system holds them."""
        return (points + self.origin) / self.system.metres

    def motion(self, transform: Floats) -> Floats:
        """A 4 × 4 transform about the origin, as one of the site's own metres."""
        moved = transform.copy()
        moved[:3, 3] += self.origin - transform[:3, :3] @ self.origin
        return moved

    def local(self, stored: Floats) -> Floats:
        return stored * self.system.metres - self.origin


def bring_together(clouds: Sequence[Cloud], unit: str | None) -> tuple[Site, list[Cloud]]:
    """The first cloud is the reference. A given `unit` overrules whatever the files declare."""
    declared = next((cloud for cloud in clouds if cloud.system.declared), clouds[0])
    systems = [_system(cloud, declared, unit) for cloud in clouds]
    if not systems[0].to_scale:
        raise LithoscopeError(
            f"{declared.path} is in {systems[0].crs.name if systems[0].crs else ''}, whose "
            "coordinates are not lengths with z up. Reproject it to a survey grid such as UTM."
        )
    middle = np.median(sample(clouds[0].points, 1000), axis=0)
    site = Site(systems[0], np.round(middle * systems[0].metres))
    return site, [_placed(*pair, site) for pair in zip(clouds, systems, strict=True)]


def _system(cloud: Cloud, declared: Cloud, unit: str | None) -> System:
    system = cloud.system if cloud.system.declared else declared.system
    if unit:
        return replace(system, across=UNITS[unit], up=UNITS[unit])
    if not cloud.system.declared and (system.metres != 1).any():
        progress.warn(
            f"{cloud.path.name} declares no units, so it takes those of {declared.path.name}."
        )
    return system


def _placed(cloud: Cloud, system: System, site: Site) -> Cloud:
    step = cloud.rounding * system.across
    extent = np.ptp(sample(cloud.points, 10_000), axis=0).max() * system.across
    if step > max(COARSEST_STEP, COARSEST_SHARE * extent):
        raise LithoscopeError(
            f"{cloud.path} has lost precision: its coordinates were rounded to 32-bit floats, in "
            f"steps of {1000 * step:,.1f} mm. Export it again from the scan as LAS, or as PLY "
            "with double precision."
        )
    try:
        convert = conversion(system, site.system, cloud.path.name) or (lambda points: points)
    except ValueError as error:
        raise LithoscopeError(f"{error}. Export both in one coordinate system.") from error
    placed = cloud.moved(lambda points: convert(points * system.metres) - site.origin)
    if not np.isfinite(sample(placed.points, 10_000)).all():
        raise LithoscopeError(f"{cloud.path} lies outside its CRS. Assign it the right one.")
    return placed
