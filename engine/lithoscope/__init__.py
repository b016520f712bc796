"""Lithoscope surveys damage on built heritage. Each name here is one of its tools."""

from lithoscope.errors import LithoscopeError
from lithoscope.tools.check_photos import check_photos
from lithoscope.tools.compare import compare
from lithoscope.tools.dataset import dataset
from lithoscope.tools.demo import demo
from lithoscope.tools.detect import detect
from lithoscope.tools.deviation import deviation
from lithoscope.tools.doctor import doctor
from lithoscope.tools.evaluate import evaluate
from lithoscope.tools.explain import explain
from lithoscope.tools.export_archive import export_archive
from lithoscope.tools.export_dxf import export_dxf
from lithoscope.tools.export_ifc import export_ifc
from lithoscope.tools.frame import frame
from lithoscope.tools.history import history
from lithoscope.tools.match import match
from lithoscope.tools.pack import pack
from lithoscope.tools.prelabel import prelabel
from lithoscope.tools.quantify import quantify
from lithoscope.tools.report import report
from lithoscope.tools.second_look import second_look
from lithoscope.tools.segment import segment
from lithoscope.tools.similarity import similarity
from lithoscope.tools.teach import teach
from lithoscope.tools.train import train
from lithoscope.tools.units import units
from lithoscope.version import __version__

__all__ = [
    "LithoscopeError",
    "__version__",
    "check_photos",
    "compare",
    "dataset",
    "demo",
    "detect",
    "deviation",
    "doctor",
    "evaluate",
    "explain",
    "export_archive",
    "export_dxf",
    "export_ifc",
    "frame",
    "history",
    "match",
    "pack",
    "prelabel",
    "quantify",
    "report",
    "second_look",
    "segment",
    "similarity",
    "teach",
    "train",
    "units",
]
