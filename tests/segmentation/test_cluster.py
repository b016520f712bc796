"""A real scheduler and real workers, each a process of its own on the loopback address."""

import json
import socket
import subprocess
import sys

import cv2
import distributed
import pytest

import lithoscope
from box_models import colour, write_detector
from lithoscope import progress
from lithoscope.scanning import cluster as clusters
from synthetic import (
    DARK,
    RED,
    defects_in,
    on_map,
    wall,
    write_image,
    write_polygons,
)

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
UNGUARDED_SCRIPT = """
import json, sys, lithoscope, psutil
class Watch(lithoscope.progress.Listener):
    def advance(self, fraction):
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)] * (not hosts):
            hosts.update(c.laddr.ip for c in process.net_connections() if c.status == "LISTEN")
hosts = set()
with lithoscope.progress.listening(Watch()):
    lithoscope.segment(sys.argv[1], output=sys.argv[2], model=sys.argv[3], scheduler="local")
print(json.dumps(sorted(hosts)))
"""


class Site:
    def __init__(self, folder):
        self.folder, file = folder, folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        self.workers = [
            self._start("worker", "--scheduler-file", file, "--nthreads", "1", "--no-nanny")
            for _ in range(2)
        ]
        with distributed.Client(scheduler_file=file, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            self.address = client.scheduler.address

    def _start(self, kind, *options):
        command = [sys.executable, "-P", "-m", f"distributed.cli.dask_{kind}", *LOOPBACK, *options]
        return subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("cluster"))
    yield site
    for process in (*site.workers, site.scheduler):
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    rgb = wall(1500, 1500)
    cv2.line(rgb, (30, 20), (1400, 1480), DARK, 3)
    cv2.circle(rgb, (300, 900), 250, RED, -1)
    rgb[300:800, 900:960], rgb[:200, 1200:] = colour(0), 0
    return write_image(tmp_path_factory.mktemp("image") / "wall.tif", rgb, nodata=0)


class Killer(progress.Listener):
    def __init__(self, process):
        self.process = process

    def advance(self, fraction):
        if fraction > 0.2:
            self.process.kill()


def test_a_cluster_gives_what_one_process_gives(tmp_path, site, image, colour_model):
    """One story, since each step uses up a part of the cluster."""
    aoi = write_polygons(tmp_path / "aoi.gpkg", [on_map(10, 10, 1400, 1300)])
    detector = write_detector(tmp_path / "m.onnx", masks=True)

    def same_both_ways(tool, name, listener=None, **options):
        alone, shared = tmp_path / f"{name}.gpkg", tmp_path / f"{name}-shared.gpkg"
        expected = tool(image, output=alone, **options)
        with progress.listening(listener or progress.Listener()):
            result = tool(image, output=shared, scheduler=site.address, **options)
        assert defects_in(shared) == defects_in(alone) != []
        assert (result.seen_px, result.left_out_px) == (expected.seen_px, expected.left_out_px)

    same_both_ways(lithoscope.segment, "area", model=colour_model, aoi=aoi, clean_background=True)
    same_both_ways(lithoscope.detect, "boxes", model=detector, outlines=True)
    same_both_ways(lithoscope.segment, "killed", Killer(site.workers[0]), model=colour_model)
    assert site.workers[0].poll() is not None

    options = {"output": tmp_path / "s.gpkg", "model": colour_model}
    with pytest.raises(lithoscope.LithoscopeError, match=r"worker of the cluster.*device mps"):
        lithoscope.segment(image, scheduler=site.address, device="mps", **options)
    with (
        pytest.raises(lithoscope.LithoscopeError, match="repeat the command"),
        progress.listening(Killer(site.scheduler)),
    ):
        lithoscope.segment(image, scheduler=site.address, **options)
    assert (tmp_path / ".s.gpkg.resume").exists()
    lithoscope.segment(image, **options)
    assert defects_in(tmp_path / "s.gpkg") == defects_in(tmp_path / "killed.gpkg")


def test_local_listens_on_the_loopback_address_only(tmp_path, image, colour_model):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, "-P", script, image, tmp_path / "s.gpkg", colour_model]
    assert json.loads(subprocess.check_output(command, timeout=180)) == ["127.0.0.1"]
    lithoscope.segment(image, output=tmp_path / "alone.gpkg", model=colour_model)
    assert defects_in(tmp_path / "s.gpkg") == defects_in(tmp_path / "alone.gpkg")


def test_an_address_where_no_scheduler_listens_is_an_error(
    tmp_path, image, colour_model, monkeypatch
):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(lithoscope.LithoscopeError, match="No dask scheduler answers"):
            lithoscope.segment(
                image, output=tmp_path / "s.gpkg", model=colour_model, scheduler=address
            )
