import csv
import io
import os
import signal
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

import lithoscope
from lithoscope import LithoscopeError
from lithoscope.feeds import watching
from lithoscope.survey.reading import read_survey
from synthetic import RED, wall

FIRST, SECOND = (20, 20, 80, 60), (120, 90, 170, 140)


def view(*losses):
    rgb = wall(160, 240)
    for left, top, right, bottom in losses:
        rgb[top:bottom, left:right] = RED
    return rgb


def encoded(*losses, kind="PNG"):
    Image.fromarray(view(*losses)).save(buffer := io.BytesIO(), kind, quality=95)
    return buffer.getvalue()


def alerts(result):
    with result.alert_table.open(encoding="utf-8-sig") as file:
        return [(row["picture"], row["alert"]) for row in csv.DictReader(file)]


@pytest.fixture
def detect(tmp_path, colour_model):
    return lambda source, **options: lithoscope.detect(
        source, **{"output": tmp_path / "out", "model": colour_model, **options}
    )


@pytest.fixture
def watch(tmp_path, detect, monkeypatch):
    """Runs a watch on a clock of its own. Each event is a file and its bytes, at its second."""
    (folder := tmp_path / "camera").mkdir()

    def run(events, **options):
        clock = SimpleNamespace(now=0)

        def sleep(seconds):
            clock.now += seconds
            if callable(event := events.get(clock.now)):
                event()
            elif event:
                (folder / event[0]).parent.mkdir(exist_ok=True)
                (folder / event[0]).write_bytes(event[1])

        stand_in = SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep)
        monkeypatch.setattr(watching, "time", stand_in)
        return detect(folder, **{"watch": True, "stop_after": 8, "pixel_size_mm": 2, **options})

    return run


def test_a_video_is_sampled_and_each_object_reported_once(tmp_path, detect):
    path = tmp_path / "flight.AVI"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (240, 160))
    for frame in range(35):
        video.write(view(*(FIRST, SECOND)[: 1 + (frame > 15)])[..., ::-1].copy())
    video.release()
    result = detect(path, output=tmp_path / "out.gpkg")
    assert [one.name for one in result.surveys] == [f"flight_000m0{s}.000s.gpkg" for s in range(4)]
    assert [len(read_survey(one).defects) for one in result.surveys] == [1, 1, 2, 2]
    told = "New loss, of unknown size"
    assert alerts(result) == [("flight_000m00.000s.jpg", told), ("flight_000m02.000s.jpg", told)]
    again = detect(path, every=0.5)
    assert (again.done_before, len(again.surveys)) == (4, 3)


@pytest.mark.parametrize("dpi", [72, 300])
def test_a_pdfs_photos_keep_their_pixels(tmp_path, detect, dpi):
    pages = [Image.fromarray(view(*losses)) for losses in ([FIRST], [])]
    pages[0].save(tmp_path / "a.pdf", save_all=True, append_images=pages[1:], resolution=dpi)
    rules = tmp_path / "rules.csv"
    rules.write_text("class;measure;at least;alert\nloss;area_m2;0,2;Large loss\n")
    result = detect(tmp_path / "a.pdf", pixel_size_mm=10, alerts=rules)
    first, second = map(read_survey, result.surveys)
    assert (first.grid.width, first.grid.height, second.defects) == (240, 160, [])
    assert first.grid.to_pixels(first.defects[0].shape).bounds == pytest.approx(FIRST, abs=1)
    assert alerts(result) == [("a_page001.png", "Large loss, by its box")]


@pytest.mark.parametrize("name", ["a.mp4", "a.pdf"])
def test_a_file_that_cannot_be_read_leaves_nothing(tmp_path, detect, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(2000))
    with pytest.raises(LithoscopeError, match=f"{name} cannot be read"):
        detect(tmp_path / name)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_watch_waits_for_whole_files_and_outlives_bad_ones(watch, kind):
    whole, name = encoded(FIRST, kind=kind), f"a.{kind.lower()}"
    events = {
        1: (name, whole[:100]),
        2: (name, whole[: -len(whole) // 5]),
        3: ("bad.jpg", b"no picture"),
        10: (name, whole),
        11: ("notes.txt", b""),
    }
    result = watch(events)
    assert ([one.name for one in result.surveys], list(result.failed)) == (["a.gpkg"], ["bad.jpg"])
    assert alerts(result) == [(name, "New loss of material, by its box")]


def test_a_stopped_watch_goes_on_where_it_was(watch, tmp_path):
    inside = {"output": tmp_path / "camera/surveys"}
    stop = {1: ("a.png", encoded(FIRST)), 6: lambda: os.kill(os.getpid(), signal.SIGTERM)}
    (survey,) = watch(stop, stop_after=None, **inside).surveys
    stored = survey.read_bytes()
    events = {1: ("b.png", encoded(FIRST)), 5: ("c.png", encoded(FIRST, SECOND))}
    result = watch(events, **inside)
    assert (result.done_before, result.alert_count, survey.read_bytes()) == (1, 1, stored)
    assert [picture for picture, _ in alerts(result)] == ["a.png", "c.png"]


def test_a_camera_that_overwrites_one_name_loses_no_survey(watch):
    pictures = [encoded(FIRST), encoded(FIRST, SECOND), encoded(SECOND), encoded(SECOND)]
    result = watch({1 + 5 * at: ("north/now.png", one) for at, one in enumerate(pictures)})
    assert [len(read_survey(one).defects) for one in result.surveys] == [1, 2, 1]
    assert read_survey(result.surveys[1]).image.read_bytes() == pictures[1]


def test_options_that_do_not_fit_the_source(tmp_path, detect):
    (picture := tmp_path / "a.png").write_bytes(encoded())
    for source, options, words in (
        (picture, {"watch": True}, "not a folder"),
        (picture, {"alerts": picture}, "Alert rules are for"),
        (tmp_path, {"stop_after": 1}, "--watch"),
        (tmp_path, {"watch": True, "output": tmp_path}, "watched too"),
    ):
        with pytest.raises(LithoscopeError, match=words):
            detect(source, **options)
