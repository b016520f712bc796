import os
import sys
import traceback
from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsProject
from qgis.utils import iface
from qgis_driving import pause, wait_until

SITE = Path(os.environ["TEST_SITE"])


@pytest.fixture
def wall():
    """See ../drawn_wall.py."""
    return SITE / "façade nord.tif"


@pytest.fixture
def model():
    return SITE / "colours"


@pytest.fixture
def project():
    return QgsProject.instance()


@pytest.fixture(autouse=True)
def clean_window(monkeypatch, project):
    """An exception in a slot fails the test, where QGIS would show a dialog and go on."""
    faults = []
    monkeypatch.setattr(sys, "excepthook", lambda *e: faults.extend(traceback.format_exception(*e)))
    iface.mainWindow().resize(1400, 900)
    iface.mainWindow().activateWindow()
    yield
    QgsApplication.taskManager().cancelAll()
    wait_until(lambda: not QgsApplication.taskManager().countActiveTasks())
    for layer in project.mapLayers().values():
        if layer.isEditable():
            layer.rollBack()
    project.clear()
    iface.mapCanvas().setRenderFlag(True)
    iface.messageBar().clearWidgets()
    pause(0.02)
    assert not faults, "".join(faults)
