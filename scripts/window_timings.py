"""The part of benchmark_qgis.py that runs inside QGIS."""

import sys
import time
from collections.abc import Callable
from typing import Any

from qgis import processing
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis_driving import desktop, pause, press, wait_until


def timed(label: str, work: Callable[[], Any], repeats: int = 1) -> None:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        QgsApplication.processEvents()
        times.append(time.perf_counter() - started)
        pause(0.2)
    print(f"{label}: {1000 * max(times):.0f} ms" + f" at worst of {repeats}" * (repeats > 1))


def main() -> None:
    image, survey = sys.argv[1:]
    for label, fast in (("First run", True), ("Second run", True), *[("Both stages", False)] * 2):
        given = {"INPUT": image, "FAST": fast, "OUTPUT": "TEMPORARY_OUTPUT"}
        timed(label, lambda: processing.run("lithoscope:segment", given))  # noqa: B023
    desktop().open_dock()
    dock = desktop().dock

    def open_survey() -> None:
        QgsProject.instance().addMapLayer(QgsVectorLayer(f"{survey}|layername=damage", "Damage"))
        wait_until(lambda: dock.reviewing)

    timed("Opening 50,000 defects", open_survey)
    dock.reviewing.take_keys()
    press("Right", "A")
    pause(1)
    for key in ("Right", "A", "R", "G", "3"):
        timed(f"The key {key}", lambda: press(key), 10)  # noqa: B023
    timed("Undo", dock.survey.layer.undoStack().undo, 10)
    assert dock.survey.ledger.statuses["rejected"] == 10


if __name__ == "__main__":
    main()
