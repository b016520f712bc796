"""Each parser that we wrote, with small sound files for the fuzzer to damage."""

import base64
import io
import json
import struct
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import lithoscope
from lithoscope.change import alerts
from lithoscope.change.sensors import read_log
from lithoscope.clouds.reading import read_cloud
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.frames.file import read_frame
from lithoscope.packs.loading import shipped_pack
from lithoscope.quantities import rules, treatments
from lithoscope.quantities.bill import load_rates
from lithoscope.survey import taxonomy
from lithoscope.tables.writing import Sheet, write_table

Records = Sequence[Any]


@dataclass(frozen=True)
class Sample:
    """`read` takes the file, which is written beside those of `others`.

    From the line `first_record` on, if it is given, each line is one record.
    """

    name: str
    content: bytes
    read: Callable[[Path], Records]
    others: tuple[tuple[str, bytes], ...] = ()
    first_record: int | None = None


def _png(pixels: Any) -> bytes:
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _json(document: Any) -> bytes:
    return json.dumps(document, indent=1).encode()


WALL = _png(np.random.default_rng(0).integers(0, 255, (48, 64, 3)))
PICTURE = (("images/a.png", WALL),)


def _labels(path: Path) -> Records:
    records: list[Any] = []
    root = path.parent.parent if path.parent.name in ("labels", "masks") else path.parent
    for picture in read_labelled_folder(root).pictures:
        labels, shapes = picture.read_labels(), picture.read_shapes()
        assert all(mask.shape == picture.size for mask in labels.masks.values())
        for shape in labels.traced() if shapes is None else shapes:
            assert shape.geometry.is_valid and np.isfinite(shape.geometry.bounds).all()
            records.append((shape.class_name.encode(), shape.geometry.wkt))
    return records


def labelme() -> list[Sample]:
    drawn = {
        "polygon": [[2, 2], [30, 4], [20, 25]],
        "rectangle": [[5, 5], [20, 30]],
        "circle": [[40, 20], [45, 20]],
        "linestrip": [[1, 40], [30, 40], [30, 45]],
        "mask": [[50, 30], [53, 33]],
    }
    mask = base64.b64encode(_png(np.eye(4) * 255)).decode()
    shapes = [
        {"label": "loss", "shape_type": kind, "points": points, "group_id": 1, "mask": mask}
        for kind, points in drawn.items()
    ]
    document = {"shapes": shapes, "imagePath": "a.png", "imageHeight": 48, "imageWidth": 64}
    embedded = document | {"imageData": base64.b64encode(_png(np.eye(48, 64))).decode()}
    return [
        Sample("a.json", _json(document), _labels, PICTURE),
        Sample("a.json", _json(embedded), _labels),
    ]


def coco() -> list[Sample]:
    outlines = [[], [[2, 2, 30, 4, 20, 25]]]
    runs = [{"size": [48, 64], "counts": counts} for counts in ([100, 20, 2952], "T3d0Xl2")]
    document = {
        "images": [{"id": 1, "file_name": "a.png", "width": 64, "height": 48}],
        "categories": [{"id": 1, "name": "loss", "supercategory": "damage"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [4, 4, 9, 9], "segmentation": outline}
            for outline in (*outlines, *runs)
        ],
    }
    return [Sample("annotations.json", _json(document), _labels, PICTURE)]


def cvat() -> list[Sample]:
    text = b"""<annotations><meta><job><labels><label><name>loss</name></label></labels></job>
    </meta><image name="a.png" width="64" height="48" subset="train">
    <box label="loss" xtl="3" ytl="4" xbr="20" ybr="30" rotation="15"/>
    <polygon label="loss" points="2,2;30,4;20,25"/>
    <polyline label="crack" points="1,40;30,40" rotation="0"/>
    <ellipse label="loss" cx="40" cy="20" rx="5" ry="3"/>
    <mask label="loss" left="50" top="30" width="4" height="3" rle="2, 7, 3"/>
    </image></annotations>\n"""
    return [Sample("annotations.xml", text, _labels, PICTURE)]


def voc() -> list[Sample]:
    text = b"""<annotation><filename>a.png</filename>
    <size><width>64</width><height>48</height></size><object><name>loss</name>
    <bndbox><xmin>3</xmin><ymin>4</ymin><xmax>20</xmax><ymax>30</ymax></bndbox>
    </object></annotation>\n"""
    return [Sample("a.xml", text, _labels, PICTURE)]


def yolo() -> list[Sample]:
    lines = ("labels/a.txt", b"0 0.5 0.5 0.2 0.1\n1 0.1 0.1 0.4 0.1 0.3 0.5\n1 0.8 0.8 0.1 0.1\n")
    names = ("data.yaml", b"train: images\nnc: 2\nnames:\n  0: crack\n  1: loss\n")
    return [
        Sample(*lines, _labels, (*PICTURE, names), first_record=0),
        Sample(*names, _labels, (*PICTURE, lines)),
        Sample("classes.txt", b"crack\nloss\n", _labels, (*PICTURE, lines)),
    ]


def masks() -> list[Sample]:
    numbers = np.arange(48 * 64).reshape(48, 64) // 1024
    mask, names = ("masks/a.png", _png(numbers)), ("classes.txt", b"1 crack\n2 loss\n")
    coloured = ("masks/a.png", _png(np.eye(3)[numbers] * 255))
    colours = b"background:255,0,0::\ncrack #00ff00\nloss (0, 0, 255)\n"
    origin = {"picture": "p", "box": [0, 0, 64, 48], "group": 0, "unlabelled": ["loss"]}
    manifest = {"lithoscope_dataset": 1, "tiles": {"a": origin | {"pixel_size_m": 0.001}}}
    return [
        Sample(*mask, _labels, (*PICTURE, names)),
        Sample(*names, _labels, (*PICTURE, mask)),
        Sample("labelmap.txt", colours, _labels, (*PICTURE, coloured)),
        Sample("dataset.json", _json(manifest), _labels, (*PICTURE, mask, names)),
    ]


POINTS = [(512300.25 + n, 5403100.5 + n * n, 100.125 + n % 2) for n in range(6)]


def _rows(line: str) -> str:
    return "".join(line.format(*point, n=n) + "\n" for n, point in enumerate(POINTS, 1))


def _points(path: Path) -> Records:
    cloud = read_cloud(path)
    assert np.isfinite(cloud.points**2).all()
    assert cloud.hints is None or np.isfinite(cloud.hints.directions).all()
    assert cloud.faces is None or 0 <= cloud.faces.min() <= cloud.faces.max() < len(cloud)
    return list(map(tuple, cloud.points.tolist()))


def text_clouds() -> list[Sample]:
    pose = "1 2 3\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n1 2 3 1\n"
    texts = [
        ("a.xyz", _rows("{} {} {}"), 0),
        ("a.txt", _rows("{n},{},{},{}"), 0),
        ("a.txt", _rows("P{n}\t{}\t{}\t{}\t200"), 0),
        ("a.csv", "Id;Z;X;Y\n" + _rows("{n};{2};{0};{1}").replace(".", ","), 1),
        ("a.pts", "6\n" + _rows("{} {} {} -512 9 9 9"), 1),
        ("a.ptx", "2\n3\n" + pose + _rows("{} {} {} 0.5"), 10),
    ]
    return [Sample(name, text.encode(), _points, first_record=at) for name, text, at in texts]


def meshes() -> list[Sample]:
    axes = "".join(f"property double {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
    faces = "element face 2\nproperty list uchar int vertex_indices\n"
    header = f"ply\nformat {{}} 1.0\nelement vertex 6\n{axes}{faces}end_header\n"
    text = header.format("ascii") + _rows("{} {} {} 0 0 1") + "3 0 1 2\n4 2 3 4 5\n"
    binary = header.format("binary_little_endian").encode()
    binary += b"".join(struct.pack("<6d", *point, 0, 0, 1) for point in POINTS)
    binary += struct.pack("<B3iB3i", 3, 0, 1, 2, 3, 3, 4, 5)
    stl = f"solid a\nouter loop\n{_rows('vertex {} {} {}')}endloop\nendsolid a\n"
    files = [
        ("a.ply", text.encode()),
        ("a.ply", binary),
        ("a.obj", (_rows("v {} {} {}") + "f 1/1 2/2 3/3\nf -1 -2 -3 -4\n").encode()),
        ("a.stl", stl.encode()),
        ("a.stl", bytes(80) + struct.pack("<I12fH", 1, 0, 0, 1, *np.eye(3).ravel(), 0)),
    ]
    return [Sample(name, content, _points) for name, content in files]


def control_points() -> list[Sample]:
    def fitted(path: Path) -> Records:
        output = path.with_name("frame.json")
        lithoscope.frame(path.with_name("a.png"), control_points=path, output=output)
        return placed(output)

    def placed(path: Path) -> Records:
        corners = read_frame(path).to_site(np.array([[0.0, 0], [64, -48]]))
        assert np.isfinite(corners**2).all()
        return corners.round(4).tolist()

    table = "name,u,v,x,y,z\n" + "".join(
        f"T{u},{u},{-v},{100 + u / 10},200,{10 - v / 10}\n"
        for u, v in ((2, 3), (60, 5), (58, 44), (4, 40), (30, 20))
    )
    frame = {"origin": [1, 2, 3], "u_axis": [1, 0, 0], "v_axis": [0, 0, 1], "radius": 9.0}
    frame |= {"middle": 0.0, "crs": "EPSG:25832", "format_version": 1}
    return [
        Sample("targets.csv", table.encode(), fitted, (("a.png", WALL),)),
        Sample("frame.json", _json(frame), placed),
    ]


def packs() -> list[Sample]:
    def mapped(path: Path) -> Records:
        survey = path.with_name("survey.gpkg")
        survey.unlink(missing_ok=True)
        given: dict[str, Any] = {"fast": True, "pixel_size_mm": 1, "device": "cpu"}
        found = lithoscope.segment(path.with_name("a.png"), output=survey, model=path, **given)
        return list(found.classes)

    starter = shipped_pack("starter")
    settings = json.loads((starter / "pack.json").read_bytes())
    settings |= {"pixel_size_mm": 1, "pixel_size_range_mm": [0.5, 2], "channels": [0, 1]}
    settings |= {"classes": settings["classes"][:2], "preprocessing": {"contrast": 1.1}}
    others = (("a.png", WALL), ("model.onnx", (starter / "model.onnx").read_bytes()))
    return [Sample("pack.json", _json(settings), mapped, others)]


def _start(path: Path, lines: int) -> bytes:
    return b"".join(path.read_bytes().splitlines(keepends=True)[:lines])


def _finite(records: Records) -> Records:
    assert all(np.isfinite(cell) for row in records for cell in row if isinstance(cell, float))
    return records


def _rates(path: Path) -> Records:
    return _finite([rate[1:] for rate in load_rates(path, taxonomy.load_taxonomy()).rates])


def _readings(path: Path) -> Records:
    log = read_log(path, None)
    return _finite(list(zip(log.moments, log.values, strict=True)))


def tables() -> list[Sample]:
    rates = "class;grades;unit;rate (€)\ncrack;I-II;m;12,50\nloss;III;m²;1.250,00\nplant;;each;8\n"
    log = "date,humidity\n13/01/2026 08:00,61.5\n14/01/2026 08:00,70\n2026-01-15T08:00,82.25\n"
    texts: list[tuple[bytes, Callable[[Path], Records]]] = [
        (_start(rules.SHIPPED, 6), lambda path: _finite(rules.load_rules(path).own)),
        (_start(treatments.SHIPPED, 6), lambda path: treatments.load_treatments(path).own),
        (_start(alerts.SHIPPED, 4), lambda path: _finite(alerts.load_alerts(path))),
        (rates.encode(), _rates),
        (log.encode(), _readings),
    ]
    return [Sample("table.csv", text, read, first_record=1) for text, read in texts]


def workbooks() -> list[Sample]:
    """Both the archive, and the sheet inside a sound one."""

    def packed(sheet: Path) -> Records:
        with zipfile.ZipFile(path := sheet.with_name("rates.xlsx"), "w") as archive:
            for name, content in (parts | {inner: sheet.read_bytes()}).items():
                archive.writestr(name, content)
        return _rates(path)

    with tempfile.TemporaryDirectory() as folder:
        rows = [("crack", "m", 12.5), ("loss", "m2", 300)]
        write_table(path := Path(folder, "a.xlsx"), Sheet("Rates", ("class", "unit", "rate"), rows))
        book = path.read_bytes()
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    inner = "xl/worksheets/sheet1.xml"
    return [Sample("rates.xlsx", book, _rates), Sample("sheet.xml", parts[inner], packed)]


def taxonomies() -> list[Sample]:
    def described(path: Path) -> Records:
        classes = taxonomy.load_taxonomy(path).classes
        assert all(isinstance(one.materials, list | tuple) for one in classes)
        return [
            (one.rgb, " ".join([one.term, one.iscs, one.aat, *one.materials])) for one in classes
        ]

    text = '[salt]\nterm = "Salt"\ncolour = "#112233"\nhatch = "dots"\nmaterials = ["brick"]\n'
    return [Sample("classes.toml", f'{text}aat = "300379466"\n'.encode(), described)]


PARSERS = {
    make.__name__: make
    for make in (
        *(labelme, coco, cvat, voc, yolo, masks, text_clouds, meshes),
        *(control_points, packs, tables, workbooks, taxonomies),
    )
}
