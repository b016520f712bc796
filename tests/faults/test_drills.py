"""A seeded sample of scripts/fuzz.py and scripts/fault_drill.py, which both want a process each."""

import subprocess
import sys
from pathlib import Path

from tool_jobs import JOBS

from lithoscope.tools.declaration import TOOLS

SCRIPTS = Path(__file__).parents[2] / "scripts"


def reports_of(script, *arguments):
    command = [sys.executable, SCRIPTS / script, *arguments]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return dict(line.split(": ", 1) for line in ended.stdout.splitlines())


def test_each_tool_has_a_job_to_time_and_to_drill():
    assert set(JOBS) == set(TOOLS)


def test_damaged_files_get_an_answer_or_our_error():
    reports = reports_of("fuzz.py", "--cases=40")
    assert set(reports.values()) == {"40 files, 0 kinds of fault"}


def test_a_kill_or_a_full_disk_leaves_earlier_files_whole(data):
    reports = reports_of("fault_drill.py", "--rounds=1", "segment", "quantify", "dataset")
    assert all("killed" in endings for endings in reports.values())
    assert any("refused" in endings for endings in reports.values())
