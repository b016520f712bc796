import csv
import io
import os
import signal
from types import SimpleNamespace

import cv2
import numpy as np
import pypdfium2
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

import lithoscope
from boxed import box, save_boxes
from lithoscope import LithoscopeError
from lithoscope.change.alerts import Alert
from lithoscope.feeds import watching
from lithoscope.feeds.alerting import Landmark, raised
from lithoscope.survey.reading import read_survey
from synthetic import RED, wall, write_image

FIRST, SECOND = (20, 20, 80, 60), (120, 90, 170, 140)


def view(*losses, grain=0):
    rgb = wall(160, 240) + np.random.default_rng(0).integers(0, grain + 1, (160, 240, 1), np.uint8)
    for left, top, right, bottom in losses:
        rgb[top:bottom, left:right] = RED
    return rgb


def encoded(*losses, kind="PNG", grain=0):
    Image.fromarray(view(*losses, grain=grain)).save(buffer := io.BytesIO(), kind, quality=95)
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


@pytest.mark.parametrize("scanned", [False, True])
def test_a_pdfs_paper_and_print_are_not_seen(tmp_path, detect, scanned):
    with PdfPages(path := tmp_path / "a.pdf") as document:
        for photos in (1, 0):
            page = Figure((420 / 72, 600 / 72), dpi=144)
            page.text(0.1, 0.8, "The north wall was inspected in May.\n" * 3, size=7)
            if photos:
                page.figimage(view(FIRST), 200, 440)
            document.savefig(page, dpi=144)
    if scanned:
        first, second = (page.render(2).to_pil() for page in pypdfium2.PdfDocument(path))
        first.save(path := tmp_path / "scan.pdf", save_all=True, append_images=[second])
    (survey,) = map(read_survey, detect(path).surveys)
    assert survey.grid.to_pixels(survey.seen()).bounds == pytest.approx((200, 600, 440, 760), abs=1)
    assert [one.key for one in survey.defects] == ["loss"]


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
        6: (name, whole[: -len(whole) // 5] + bytes(5000)),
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


def shots(*pictures):
    return {1 + 4 * at: (f"{at}.png", encoded(*one, grain=40)) for at, one in enumerate(pictures)}


def test_a_defect_is_reported_when_it_is_large_enough_and_when_it_grows_again(watch):
    seedling, regrown = (120, 90, 140, 110), (20, 20, 55, 60)
    result = watch(
        shots([FIRST, seedling], [FIRST, SECOND], [SECOND], [regrown], [regrown, SECOND])
    )
    assert [picture for picture, _ in alerts(result)] == ["0.png", "1.png", "3.png"]


def test_rules_for_growth_alone_raise_alerts(watch, tmp_path):
    rules = tmp_path / "rules.csv"
    rules.write_text("change,measure,at least,alert\ngrown,delta_px,1000,Grown\n")
    result = watch(shots(*([(20, 20, right, 60)] for right in (80, 95, 110))), alerts=rules)
    assert alerts(result) == [("2.png", "Grown, by its box")]


def test_what_a_model_misses_for_a_while_is_not_reported_again(tmp_path):
    picture = write_image(tmp_path / "a.tif", wall(160, 240))
    landmarks, counts = [], []
    for at, corners in enumerate([FIRST, SECOND, FIRST, SECOND]):
        save_boxes(
            path := tmp_path / f"{at}.gpkg", picture, [box("plant", *corners)], model=str(at)
        )
        rows, told = raised(
            survey := read_survey(path), landmarks, [Alert("", "new", "area_px", 1, "")]
        )
        landmarks[:0] = [Landmark(survey, told)] * (told is not None)
        counts.append(len(rows))
    assert counts == [1, 1, 0, 0]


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
