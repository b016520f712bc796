"""QGIS runs this, with the folder that holds pytest and then pytest's arguments."""

import os
import sys
from pathlib import Path

sys.path.append(sys.argv[1])

import pytest

os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
here = Path(__file__).parent
alone = ["-c", os.devnull, f"--rootdir={here}", f"--confcutdir={here}", "-p", "no:cacheprovider"]
report = ["-p", "no:faulthandler", "--tb=short", "--show-capture=stdout", "-rN", "--durations=5"]
sys.exit(pytest.main([*alone, *report, *sys.argv[2:]]))
