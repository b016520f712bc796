"""The part of make_pictures.py that does the tutorial inside QGIS."""

import sys
from pathlib import Path

from qgis.core import QgsRectangle
from qgis.PyQt.QtWidgets import QDockWidget, QInputDialog, QToolBar
from qgis.utils import iface
from qgis_driving import click, desktop, pause, press, push, type_text, wait_until


def main() -> None:
    image, pictures = map(Path, sys.argv[1:])
    window, canvas = iface.mainWindow(), iface.mapCanvas()
    window.resize(1360, 860)
    for bar in window.findChildren(QToolBar):
        bar.setVisible(bar.objectName() in ("mMapNavToolBar", "mFileToolBar", "mPluginToolBar"))
    for panel in window.findChildren(QDockWidget):
        panel.setVisible(panel.objectName() == "Layers")
    desktop().open_dock()
    dock = desktop().dock
    requests = sys.modules["lithoscope_qgis.plugin.workbench.requests"]

    def settle() -> None:
        for _ in range(3):
            pause(0.3)
            busy = (lambda: dock.status.job or dock.mapping.previewer.busy, requests.waiting)
            wait_until(lambda: not any(one() for one in busy) and not canvas.isDrawing(), 600)  # noqa: B023

    def shoot(name: str) -> None:
        settle()
        iface.messageBar().clearWidgets()
        pause(1)
        window.grab().save(str(pictures / f"{name}.png"))

    def refocus() -> None:
        settle()
        window.activateWindow()
        pause(0.3)

    settle()
    dock.mapping.open_image(image)
    settle()
    dock.mapping.output.setFilePath("garden_wall_survey.gpkg")
    push(dock.mapping.set_scale)
    click((24, -512))
    click((1000, -512))
    pause(0.5)
    dock.mapping.findChild(QInputDialog).activateWindow()
    pause(0.3)
    type_text("2 m")
    press("Return")
    refocus()
    push(dock.mapping.preview)
    shoot("preview")
    push(dock.mapping.run)
    settle()
    dock.reviewing.take_keys()
    press("Right", "R", "R", "A")
    shoot("review")
    canvas.setExtent(QgsRectangle(100, -800, 500, -400))
    canvas.refresh()
    press("O", "7")
    settle()
    click((250, -620))
    shoot("outline")
    press("Return")
    push(dock.reviewing.accept_above)
    canvas.zoomToFullExtent()
    dock.tabs.setCurrentIndex(2)
    push(dock.teaching.learn)
    shoot("taught")


if __name__ == "__main__":
    main()
