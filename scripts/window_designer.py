"""The part of make_pictures.py that opens the workflows in the Model Designer."""

import sys
from pathlib import Path

from processing.modeler.ModelerDialog import ModelerDialog
from qgis.PyQt.QtWidgets import QAction, QDockWidget
from qgis_driving import desktop, pause


def main() -> None:
    pictures = Path(sys.argv[1])
    for action in desktop().workflows.actions():
        action.trigger()
        designer = ModelerDialog.dlgs[-1]
        designer.resize(1360, 860)
        for panel in designer.findChildren(QDockWidget):
            panel.hide()
        pause(0.5)
        designer.findChild(QAction, "mActionZoomToItems").trigger()
        pause(0.5)
        designer.grab().save(str(pictures / f"{designer.model().name()}.png"))
        designer.close()


if __name__ == "__main__":
    main()
