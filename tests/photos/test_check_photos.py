import csv

import cv2
import numpy as np
import pytest

import lithoscope


def tilted(bgr, degrees):
    turn = cv2.getRotationMatrix2D((512, 512), degrees, 1)
    return cv2.warpAffine(bgr, turn, (1024, 1024), flags=cv2.INTER_CUBIC)[150:-150, 150:-150]


SPOILED = {
    "out of focus": lambda bgr: cv2.GaussianBlur(bgr, (0, 0), 2.5),
    "motion blur": lambda bgr: cv2.blur(bgr, (15, 1)),
    "tilted by": lambda bgr: tilted(bgr, -8),
    "underexposed": lambda bgr: np.uint8(bgr * 0.2),
    "overexposed": lambda bgr: cv2.convertScaleAbs(bgr, alpha=2.6),
    "heavy shadow": lambda bgr: np.uint8(bgr * np.where(np.arange(1024) < 400, 0.3, 1)[:, None]),
}


def checked(folder, **options):
    result = lithoscope.check_photos(folder, output=folder / "q.csv", **options)
    return {row["file"]: row for row in csv.DictReader(result.output.read_text().splitlines())}


@pytest.mark.parametrize("name", ["brick_wall_13", "brick_wall_005", "sandstone_blocks_05"])
def test_real_walls_spoiled_by_known_amounts(data, tmp_path, name):
    bgr = cv2.imread(str(data / f"walls/photos/{name}.jpg"))[:1024, :1024]
    pictures = {"good": bgr, "level enough": tilted(bgr, 3), "twin": cv2.resize(bgr, (900, 900))}
    for stem, picture in (pictures | {why: spoil(bgr) for why, spoil in SPOILED.items()}).items():
        cv2.imwrite(str(tmp_path / f"{stem}.jpg"), picture)
    (tmp_path / "torn.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:9000])
    rows = checked(tmp_path, corrected=tmp_path / "copies")
    for why in SPOILED:
        assert why in rows[f"{why}.jpg"]["reasons"]
    assert float(rows["tilted by.jpg"]["tilt_deg"]) == pytest.approx(-8, abs=1)
    assert rows["level enough.jpg"]["verdict"] == "usable"
    assert sorted(rows[f"{n}.jpg"]["reasons"][:14] for n in ("good", "twin")) == [
        "",
        "near-duplicate",
    ]
    assert "cannot be read" in rows["torn.jpg"]["reasons"]
    assert abs(float(checked(tmp_path / "copies")["tilted by.jpg"]["tilt_deg"])) < 1
