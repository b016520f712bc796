"""Lithoscope surveys damage on built heritage. Each name here is one of its tools."""

from lithoscope.errors import LithoscopeError
from lithoscope.tools.dataset import dataset
from lithoscope.tools.demo import demo
from lithoscope.tools.doctor import doctor
from lithoscope.tools.evaluate import evaluate
from lithoscope.tools.prelabel import prelabel
from lithoscope.tools.quantify import quantify
from lithoscope.tools.segment import segment
from lithoscope.tools.teach import teach
from lithoscope.tools.train import train
from lithoscope.tools.deviation import deviation
from lithoscope.tools.frame import frame
from lithoscope.tools.similarity import similarity
from lithoscope.tools.match import match
from lithoscope.version import __version__

__all__ = [
    "LithoscopeError",
    "__version__",
    "dataset",
    "demo",
    "doctor",
    "evaluate",
    "prelabel",
    "quantify",
    "segment",
    "match",
    "similarity",
    "frame",
    "deviation",
    "train",
    "teach",
]
