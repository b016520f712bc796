"""One job for each tool, on inputs whose size is chosen, for the benchmark and the fault drill."""

import math
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rasterio
import synthetic_scans
import synthetic_statues
from affine import Affine
from benchmarking import DATA
from numpy.typing import NDArray

import lithoscope
from lithoscope.packs.loading import shipped_pack
from lithoscope.survey.geopackage import open_geopackage
from lithoscope.tables.writing import Sheet, write_table
from lithoscope.tools.declaration import TOOLS
from lithoscope.tools.description import describe_tools

MILLIMETRES = Affine(0.001, 0, 500_000, 0, -0.001, 5_500_000)
WALL_PX = 1024


@dataclass(frozen=True)
class Inputs:
    """`scale` is how many times the smallest size they are. Each is made when first asked for."""

    folder: Path
    scale: int

    def count(self, smallest: int) -> int:
        return smallest * self.scale

    def side(self, smallest: int) -> int:
        return round(smallest * math.sqrt(self.scale))

    def _new_folder(self, name: str) -> Path:
        (self.folder / name).mkdir(parents=True)
        return self.folder / name

    def _photos(self, pattern: str = "*") -> list[Path]:
        return sorted((DATA / "walls/photos").glob(f"{pattern}.jpg"))

    def _mosaic(self, name: str, photos: list[Path], smallest: int = WALL_PX) -> Path:
        side = self.side(smallest)
        across = math.ceil(side / WALL_PX)
        walls = [_read(photos[at % len(photos)], WALL_PX) for at in range(across**2)]
        rgb = np.vstack([np.hstack(walls[row::across]) for row in range(across)])[:side, :side]
        path = self._new_folder(name) / f"{name}.tif"
        with rasterio.open(
            path, "w", "GTiff", side, side, 3, "EPSG:32633", MILLIMETRES, "uint8", tiled=True
        ) as raster:
            raster.write(rgb.transpose(2, 0, 1)[::-1])
        return path

    @cached_property
    def wall(self) -> Path:
        return self._mosaic("wall", self._photos("castle_brick_07") + self._photos()[::3])

    @cached_property
    def detail(self) -> Path:
        return self._mosaic("detail", self._photos("cracked_concrete_wall"), WALL_PX // 2)

    @cached_property
    def brickwork(self) -> Path:
        return self._mosaic("brickwork", self._photos("brick_wall_005"))

    def _mapped(self, name: str, sensitivity: int) -> Path:
        output = self.wall.with_name(f"{name}.gpkg")
        lithoscope.segment(self.wall, output=output, fast=True, sensitivity=sensitivity)
        return output

    @cached_property
    def survey(self) -> Path:
        return self._mapped("survey", 80)

    @cached_property
    def earlier_survey(self) -> Path:
        return self._mapped("earlier", 70)

    @cached_property
    def surveys(self) -> Path:
        """Of one wall, a year apart."""
        folder = self._new_folder("surveys")
        first = Inputs(folder.with_name("first"), 1).survey
        for year in range(1990, 1990 + self.count(3)):
            shutil.copy(first, survey := folder / f"{year}.gpkg")
            with open_geopackage(survey, True) as package:
                package.execute("UPDATE runs SET survey_date = ?", [f"{year}-05-01"])
        return folder

    @cached_property
    def photos(self) -> Path:
        folder, walls = self._new_folder("photos"), self._photos()
        for number in range(self.count(5)):
            photo = _read(walls[number % len(walls)], 4000)[:3000]
            cv2.imwrite(str(folder / f"{number}.jpg"), photo)
        return folder

    @cached_property
    def labelled(self) -> Path:
        folder, source = self._new_folder("labelled"), DATA / "damage/dais-masonry/train"
        for kind in ("images", "masks"):
            (folder / kind).mkdir()
            for path in sorted((source / kind).iterdir())[: self.count(10)]:
                shutil.copyfile(path, folder / kind / path.name)
        (folder / "classes.txt").write_text("crack\n")
        return folder

    def _carvings(self, name: str, count: int, side: int, designs: int) -> Path:
        folder, random = self._new_folder(name), np.random.default_rng(self.scale)
        shapes = synthetic_statues.designs(160, meshes=synthetic_statues.MESHES[:designs])
        for number in range(count):
            rgb = synthetic_statues.sibling(shapes[number % designs], random)
            cv2.imwrite(str(folder / f"{number}.jpg"), cv2.resize(rgb[..., ::-1], (side, side)))
        return folder

    @cached_property
    def statues(self) -> Path:
        return self._carvings("statues", self.count(20), 320, designs=4)

    @cached_property
    def twins(self) -> list[Path]:
        return sorted(self._carvings("twins", 2, self.side(1000), designs=1).iterdir())

    @cached_property
    def scans(self) -> list[Path]:
        def hollowed(u: NDArray[Any], v: NDArray[Any]) -> NDArray[Any]:
            return synthetic_scans.masonry(u, v) + synthetic_scans.bowl(u, v, (0.5, 0.5), 0.2, 0.01)

        folder, size = self._new_folder("scans"), (self.scale**0.5, self.scale**0.5)
        return [
            synthetic_scans.write_las(
                folder / f"{seed}.laz", synthetic_scans.wall(self.count(50_000), seed, relief, size)
            )
            for seed, relief in enumerate((hollowed, synthetic_scans.masonry))
        ]

    @cached_property
    def control_points(self) -> Path:
        pixels = np.random.default_rng(0).uniform(0, self.side(WALL_PX), (self.count(5), 2))
        rows = [(*(MILLIMETRES @ (x, y)), x / 1000, 0, -y / 1000) for x, y in pixels.tolist()]
        write_table(path := self.folder / "targets.csv", Sheet("", list("uvxyz"), rows))
        return path


def _read(photo: Path, side: int) -> NDArray[np.uint8]:
    return cv2.resize(cv2.imread(str(photo)), (side, side))


@dataclass(frozen=True)
class Job:
    """`size` says what the smallest input is. `written` names each output file or folder."""

    size: str
    given: Callable[[Inputs], dict[str, Any]]
    output: str
    written: dict[str, str] = field(default_factory=dict)
    grows: bool = True

    def arguments(self, inputs: Inputs, folder: Path) -> dict[str, Any]:
        names = {"output": self.output, **self.written}
        return self.given(inputs) | {key: folder / name for key, name in names.items() if name}


def _on_survey(output: str, **written: str) -> Job:
    return Job("The survey of 1 MP", lambda its: {"survey": its.survey}, output, written)


JOBS = {
    "segment": Job(
        "1 MP, `--fast`", lambda its: {"image": its.wall, "fast": True}, "s.gpkg", {"mask": "m.tif"}
    ),
    "detect": Job(
        "1 MP, `--fast`", lambda its: {"image": its.wall, "fast": True}, "s.gpkg", {"mask": "m.tif"}
    ),
    "explain": Job("0.26 MP, `--fast`", lambda its: {"image": its.detail, "fast": True}, "h.tif"),
    "prelabel": Job("1 MP", lambda its: {"image": its.wall}, "s.gpkg"),
    "units": Job("1 MP", lambda its: {"image": its.brickwork}, "u.gpkg"),
    "frame": Job(
        "5 points", lambda its: {"image": its.wall, "control_points": its.control_points}, "f.json"
    ),
    "quantify": _on_survey("q.gpkg", table="q.xlsx"),
    "report": _on_survey("r.pdf"),
    "export_dxf": _on_survey("p.dxf"),
    "export_ifc": _on_survey("m.ifc", bcf="t.bcf"),
    "export_archive": Job(
        "The survey of 1 MP", lambda its: {"survey": its.survey, "orthophoto": True}, "bag"
    ),
    "compare": Job(
        "Two such", lambda its: {"before": its.earlier_survey, "after": its.survey}, "c.gpkg"
    ),
    "history": Job("3 such", lambda its: {"folder": its.surveys}, "h.csv"),
    "check_photos": Job("5 photos of 12 MP", lambda its: {"folder": its.photos}, "q.csv"),
    "similarity": Job("20 statues", lambda its: {"source": its.statues}, "ranked"),
    "match": Job("Two of 1 MP", lambda its: dict(zip("ab", its.twins, strict=True)), "pair"),
    "deviation": Job(
        "Two of 50,000 points",
        lambda its: {"compared": its.scans[0], "reference": its.scans[1], "viewpoint": "0,-5,0"},
        "d.gpkg",
        {"raster": "d.tif", "points": "p.laz"},
    ),
    "dataset": Job("10 pictures of 224 px", lambda its: {"sources": [its.labelled]}, "tiles"),
    "evaluate": Job(
        "The same, `--fast`", lambda its: {"source": its.labelled, "fast": True}, "scores"
    ),
    "second_look": Job(
        "The same, `--fast`", lambda its: {"source": its.labelled, "fast": True}, "omissions"
    ),
    "pack": Job(
        "The same, to quantize the starter",
        lambda its: {"model": shipped_pack("starter"), "quantize": True, "pictures": its.labelled},
        "pack",
    ),
    "teach": Job("The same, 2 steps", lambda its: {"source": its.labelled, "steps": 2}, "pack"),
    "train": Job(
        "The same, 2 steps of `small`",
        lambda its: {"dataset": its.labelled, "steps": 2, "arch": "small"},
        "pack",
    ),
    "demo": Job("The sample, `--fast`", lambda _: {"fast": True}, "demo", grows=False),
    "doctor": Job("", lambda _: {}, "", grows=False),
}


def call(name: str, arguments: dict[str, Any]) -> None:
    TOOLS[name].function(**arguments)


def command_words(name: str, arguments: dict[str, Any]) -> list[str]:
    words = [TOOLS[name].command]
    for parameter in (one for one in TOOLS[name].parameters if one.name in arguments):
        value = arguments[parameter.name]
        words += [] if parameter.positional else [parameter.flag]
        words += [] if value is True else map(str, value if parameter.many else [value])
    return words


def processing_words(name: str, arguments: dict[str, Any]) -> list[str]:
    described = next(one for one in describe_tools() if one["name"] == name)
    keys = {one["name"]: one["key"] for one in described["parameters"]}
    pairs = [
        f"{keys[key]}={'true' if one is True else one}"
        for key, value in arguments.items()
        for one in (value if isinstance(value, list) else [value])
    ]
    return ["run", f"lithoscope:{name}", "--", *pairs]
