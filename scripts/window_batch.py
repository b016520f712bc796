"""The part of benchmark_batch.py that runs inside QGIS. It prints the seconds taken."""

import sys
import time
from pathlib import Path

from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import QgsApplication
from qgis_driving import pause, wait_until


def main() -> None:
    photos, surveys, fast = sys.argv[1:]
    rows = [
        {"INPUT": str(photo), "OUTPUT": f"{surveys}/{photo.stem}.gpkg", "FAST": fast == "true"}
        for photo in sorted(Path(photos).iterdir())
    ]
    dialog = BatchAlgorithmDialog(
        QgsApplication.processingRegistry().createAlgorithmById("lithoscope:segment")
    )
    dialog.show()
    pause(2)
    started = time.perf_counter()
    dialog.execute(rows)
    wait_until(dialog.runButton().isEnabled, 3600)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main()
