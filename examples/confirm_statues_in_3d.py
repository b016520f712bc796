"""Match two statues on their photos, then confirm the pair on their scans or meshes.

python examples/confirm_statues_in_3d.py damaged.jpg intact.jpg damaged.laz intact.obj results
"""

import sys
from pathlib import Path

import lithoscope


def confirm(photo: Path, reference: Path, scan: Path, reference_scan: Path, folder: Path) -> None:
    matched = lithoscope.match(photo, reference, output=folder / "match")
    print(matched.summary())
    if matched.matched:
        checked = lithoscope.deviation(
            scan,
            reference_scan,
            align=True,
            output=folder / "deviation.gpkg",
            points=folder / "distances.laz",
        )
        print(checked.summary())


if __name__ == "__main__":
    confirm(*map(Path, sys.argv[1:]))
