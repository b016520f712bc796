"""Every raster in the shared orthos folder, against the facts that its README states."""

import numpy as np
import pytest
import rasterio

import lithoscope
from lithoscope.imagery.orthophoto import images_in, open_orthophoto
from synthetic import features

# Valid pixels, and the square metres in one where the README gives its size.
MAPPED = {
    "wall_001.png": (184_741, None),
    "wall_003.png": (277_896, None),
    "wall_022.png": (242_374, None),
    "odm_rgba.tif": (43_923, 0.500329 * 0.500136),
    "pix4d_rgba.tif": (455_325, 0.35272**2),
    "rgb_nodata0.tif": (86_492, 0.149816 * 0.149998),
    "rgb_extmask.tif": (86_117, 0.149816 * 0.149998),
    "rgb_nodata255.tif": (159_539, 0.01),
    "jpeg_ycbcr_mask.tif": (1_048_576, ...),
    "jpeg_ycbcr_mask_disc.tif": (230_052, ...),
    "bgra_uint16.tif": (127_316, ...),
    "palette.tif": (1066 * 706, ...),
    "grey_nodata0.tif": (299_434, ...),
    "rotated.tif": (400, 27.25),
    "rgb_degrees.tif": (1500 * 1500, 2.991919e-06**2 * 107_580 * 110_648),
    "worldfile.jpg": (3248 * 4385, None),
    "exif_orientation6.jpg": (1200 * 1800, None),
    "exif_orientation1.jpg": (1200 * 1800, None),
    "no_georef.jpg": (1316 * 2000, None),
}
REFUSED = {"all_nodata.tif": "no valid pixel", "gcp_only.tif": "control points"}


def test_every_file_is_listed(data):
    assert {path.name for path in images_in(data / "orthos")} == {*MAPPED, *REFUSED}


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("name", MAPPED)
def test_mapped(data, tmp_path, name):
    source, (valid, pixel_m2) = data / "orthos" / name, MAPPED[name]
    result = lithoscope.segment(source, output=tmp_path / "s.gpkg", fast=True)
    assert result.seen_px == valid
    if pixel_m2 is not ...:
        assert result.seen_m2 == (pixel_m2 and pytest.approx(valid * pixel_m2, rel=1e-3))
    (coverage,) = features(tmp_path / "s.gpkg", "coverage")
    with rasterio.open(source) as raster:
        assert coverage["shape"].area == pytest.approx(valid * abs(raster.transform.determinant))
        slack = 1e-3 * max(raster.res)
    seen = coverage["shape"].buffer(slack, join_style="mitre")
    for defect in features(tmp_path / "s.gpkg"):
        assert defect["shape"].is_valid
        assert seen.covers(defect["shape"])


@pytest.mark.parametrize("name", REFUSED)
def test_refused(data, tmp_path, name):
    with pytest.raises(lithoscope.LithoscopeError, match=f"{name}.*{REFUSED[name]}"):
        lithoscope.segment(data / "orthos" / name, output=tmp_path / "s.gpkg", fast=True)
    assert not list(tmp_path.iterdir())


def test_a_world_file_places_the_corner_half_a_pixel_from_its_centre(data):
    with open_orthophoto(data / "orthos" / "worldfile.jpg") as image:
        assert image.transform @ (0, 0) == pytest.approx((635615.4279, 853362.6431), abs=1e-3)


def test_ycbcr_comes_out_as_rgb(data):
    with open_orthophoto(data / "orthos" / "jpeg_ycbcr_mask.tif") as image:
        means = image.read(image.box).rgb.mean(axis=(0, 1))
    np.testing.assert_allclose(means, (110, 121, 127), atol=1)


@pytest.mark.parametrize("name", ["wall_001.png", "no_georef.jpg", "pix4d_rgba.tif"])
def test_a_truncated_file_is_an_error(data, tmp_path, colour_model, name):
    whole = (data / "orthos" / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(lithoscope.LithoscopeError, match=f"{name} is (truncated|not an image)"):
        lithoscope.segment(tmp_path / name, output=tmp_path / "s.gpkg", model=colour_model)
    assert not (tmp_path / "s.gpkg").exists()


@pytest.mark.parametrize("name", ["wall_001.png", "pix4d_rgba.tif", "jpeg_ycbcr_mask.tif"])
def test_a_file_with_a_stretch_of_zeros_is_an_error(data, tmp_path, colour_model, name):
    spoiled = bytearray((data / "orthos" / name).read_bytes())
    start = len(spoiled) * 3 // 4
    spoiled[start : start + 30_000] = bytes(30_000)
    (tmp_path / name).write_bytes(spoiled)
    with pytest.raises(lithoscope.LithoscopeError, match="corrupt"):
        lithoscope.segment(tmp_path / name, output=tmp_path / "s.gpkg", model=colour_model)
