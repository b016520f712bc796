"""Images that have broken other programs. The tests of `segment` hold the same cases for it."""

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image, ImageOps
from rasterio.windows import Window

import lithoscope
from box_models import colour, write_detector
from labelled_files import patch, save, texture, write_labelme, write_masks
from lithoscope import LithoscopeError, sample
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.photos.files import Photo
from synthetic import MILLIMETRES, UTM, features, on_map, wall, write_image

RGBA = ("red", "green", "blue", "alpha")
DEPTHS = {
    "8-bit": lambda rgb: rgb,
    "16-bit": lambda rgb: rgb.astype(np.uint16) * 257,
    "12-bit": lambda rgb: rgb.astype(np.uint16) * 16,
}


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return write_detector(tmp_path_factory.mktemp("model") / "m.onnx", imgsz=[512, 512])


@pytest.fixture(scope="module")
def bricks(data):
    with Image.open(data / "walls/photos/brick_wall_005.jpg") as photo:
        return np.array(photo.resize((384, 384)))


def shapes_in(path, layer="damage"):
    return [row["shape"] for row in features(path, layer)]


@pytest.mark.parametrize(
    ("tool", "layer"), [("detect", "damage"), ("prelabel", "damage"), ("units", "units")]
)
def test_the_depth_of_colour_changes_no_polygon(tmp_path, bricks, tool, layer):
    rgb = np.array(Image.open(sample.IMAGE))[:384, :384] if tool == "detect" else bricks
    options, found = {"fast": True} if tool == "detect" else {}, []
    for name, deepened in DEPTHS.items():
        image = write_image(tmp_path / f"{name}.tif", deepened(rgb))
        result = getattr(lithoscope, tool)(image, output=image.with_suffix(".gpkg"), **options)
        found.append(shapes_in(result.output, layer))
    assert found[0]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("bands", [1, 3, 4])
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_photo_of_any_depth_is_screened_and_compared_in_its_own_colours(
    tmp_path, depth, suffix, bands
):
    rgb, opaque = texture(0), patch(0, 0, 100 if bands == 4 else 128, 96)
    planes = DEPTHS[depth](np.dstack([rgb, opaque * np.uint8(255)])[..., :bands]).transpose(2, 0, 1)
    path, options = tmp_path / f"a{suffix}", {"photometric": "RGB", "alpha": "YES"}
    options = options if suffix == ".tif" and bands == 4 else {}
    with rasterio.open(path, "w", None, 128, 96, bands, dtype=planes.dtype, **options) as raster:
        raster.write(planes)
    shown, subject = Photo(path).reduced(128)
    assert np.array_equal(shown[:, :90], rgb[:, :90])
    assert np.array_equal(subject, opaque) if bands == 4 else subject is None


def test_no_box_and_no_stone_lies_on_a_ragged_border(tmp_path, bricks, detector):
    rows, columns = np.indices(bricks.shape[:2])
    outside = columns < 90 + 40 * np.sin(rows / 23) + 12 * np.sin(rows / 3.1)
    rgba = np.dstack([bricks, np.full(outside.shape, 255, np.uint8)])
    rgba[outside] = 0
    rgba[100:140, 5:30, :3] = colour(0)
    rgba[200:230, 300:330, :3] = 255
    image = write_image(tmp_path / "wall.tif", rgba, colorinterp=RGBA)
    assert lithoscope.detect(image, output=tmp_path / "s.gpkg", model=detector).count == 0
    stones = shapes_in(lithoscope.units(image, output=tmp_path / "u.gpkg").output, "units")
    assert shapely.area(stones).sum() == pytest.approx((~outside).sum() / 1e6, rel=0.02)
    assert shapely.union_all(stones).covers(on_map(300, 200, 330, 230)), "a highlight is no nodata"


@pytest.mark.parametrize("gap", [0, 20])
def test_a_plant_under_a_transparent_sky_keeps_its_box(tmp_path, detector, gap):
    rgba = np.dstack([wall(200, 200), np.uint8(255) * patch(0, 100, 200, 200, (200, 200))])
    rgba[100 + gap : 140 + gap, 50:90, :3] = colour(0)
    rgba[0, 0, 3] = 255
    image = write_image(tmp_path / "wall.tif", rgba, colorinterp=RGBA)
    (box,) = shapes_in(lithoscope.detect(image, output=tmp_path / "s.gpkg", model=detector).output)
    assert box.bounds == pytest.approx(on_map(50, 100 + gap, 90, 140 + gap).bounds, abs=1e-6)


def test_a_box_past_column_32768_of_a_sparse_image_is_in_its_place(tmp_path, detector):
    rgb = wall(512, 512)
    rgb[100:130, 100:140] = colour(0)
    image, layout = tmp_path / "a.tif", {"tiled": True, "sparse_ok": True, "dtype": "uint8"}
    with rasterio.open(image, "w", "GTiff", 40_000, 2000, 3, UTM, MILLIMETRES, **layout) as raster:
        raster.write(rgb.transpose(2, 0, 1), window=Window(38_400, 1024, 512, 512))
    mask = tmp_path / "m.tif"
    result = lithoscope.detect(image, output=tmp_path / "s.gpkg", model=detector, mask=mask)
    (box,) = shapes_in(result.output)
    assert box.bounds == pytest.approx(on_map(38_500, 1124, 38_540, 1154).bounds, abs=1e-6)
    assert (result.seen_px, mask.stat().st_size < 2**20) == (512 * 512, True)
    with rasterio.open(mask) as raster:
        assert raster.read(1, window=Window(38_400, 1024, 512, 512)).sum() == 1200


def test_a_box_of_a_square_metre_in_degrees(tmp_path, detector):
    rgb = wall(130, 140)
    rgb[10:110, 20:120] = colour(0)
    # Metres in a degree of longitude and of latitude at 60° N, from published tables.
    transform = Affine(0.01 / 55_800, 0, 10, 0, -0.01 / 111_412, 60)
    image = write_image(tmp_path / "wall.tif", rgb, "EPSG:4326", transform)
    (box,) = features(lithoscope.detect(image, output=tmp_path / "s.gpkg", model=detector).output)
    assert box["area_m2"] == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_detector_learns_the_box_on_the_patch_under_every_orientation(tmp_path, orientation):
    from lithoscope.detectors.pictures import boxed

    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = save(tmp_path / "a.png", np.uint8(255) * patch(16, 8, 48, 32), exif=exif)
    left, top, right, bottom = ImageOps.exif_transpose(Image.open(photo)).getbbox()
    write_labelme(photo, [("loss", "rectangle", [[left, top], [right, bottom]])])
    lesson = boxed(read_labelled_folder(tmp_path).pictures[0], ["loss"])
    assert lesson.corners.tolist() == [list(Image.fromarray(lesson.rgb).getbbox())]


@pytest.mark.parametrize("tool", ["detect", "explain", "evaluate", "second_look", "teach", "train"])
def test_a_gpu_chosen_on_another_machine_is_a_clear_error(tmp_path, monkeypatch, tool):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    pictures = {str(seed): (texture(seed), patch(16, 8, 48, 32)) for seed in range(4)}
    folder = write_masks(tmp_path / "labelled", pictures, ["loss"])
    source = folder / "images/0.png" if tool in ("detect", "explain") else folder
    output = tmp_path / {"detect": "s.gpkg", "explain": "h.tif"}.get(tool, "out")
    with pytest.raises(LithoscopeError, match="cuda is not available"):
        getattr(lithoscope, tool)(source, output=output, device="cuda")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_detector_of_unknown_layout_is_not_made_a_pack(tmp_path):
    model = write_detector(tmp_path / "m.onnx", "unknown")
    with pytest.raises(LithoscopeError, match="no known layout"):
        lithoscope.pack(model, output=tmp_path / "pack")
    assert list(tmp_path.iterdir()) == [model]
