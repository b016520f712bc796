"""What is installed, what it can run on, and what to fix."""

import sys
from dataclasses import dataclass
from typing import Annotated

from lithoscope.tools.declaration import About, tool
from lithoscope.version import __version__


@dataclass(frozen=True)
class DoctorResult:
    """`failed` names each broken part with its remedy. `advice` is for what works without."""

    ok: Annotated[bool, About("Ready to map")]
    version: str
    python: str
    libraries: dict[str, str | None]
    extras: dict[str, bool]
    devices: list[str]
    model: str | None
    advice: list[str]
    failed: dict[str, str]

    def summary(self) -> str:
        versions = (f"{name} {version or 'missing'}" for name, version in self.libraries.items())
        extras = (f"{name} ({'yes' if has else 'no'})" for name, has in self.extras.items())
        return "\n".join(
            [
                f"Lithoscope {self.version} on Python {self.python}",
                f"Libraries: {', '.join(versions)}",
                f"Extras: {', '.join(extras)}",
                f"Devices: {', '.join(self.devices) or 'none'}",
                f"Model: {self.model or 'does not run'}",
                *(f"Advice: {line}" for line in self.advice),
                *(f"Fix {part}: {remedy}" for part, remedy in self.failed.items()),
                "Ready to map." if self.ok else "Not ready to map.",
            ]
        )


@tool("Check the engine", group="Set-up")
def doctor() -> DoctorResult:
    """Check the install: versions, extras, devices, and what to fix.

    It loads each library and runs the starter model on a small tile. It downloads nothing.
    """
    from lithoscope.errors import EXTRA_MODULES, has_extra
    from lithoscope.health import examine

    health = examine()
    return DoctorResult(
        ok=not health.faults,
        version=__version__,
        python=f"{sys.version.split()[0]} ({sys.executable})",
        libraries=health.libraries,
        extras={extra: has_extra(extra) for extra in EXTRA_MODULES},
        devices=health.devices,
        model=health.model,
        advice=health.advice,
        failed=health.faults,
    )
