"""Remakes docs/pictures. With a screen (or under xvfb-run), the QGIS window is shown on it."""

import argparse
import base64
import importlib
import io
import os
import re
import sys
from pathlib import Path

import ifcopenshell.geom
import numpy as np
import pypdfium2
import rasterio
import shapely
import synthetic_statues as carver
from benchmarking import DATA, scratch
from checkout import ROOT
from in_qgis import new_profile, run_in_window
from PIL import Image
from synthetic_scans import bowl, masonry, wall, write_las

import lithoscope
from lithoscope.drawings.charts import new_figure
from lithoscope.drawings.overlay import by_class
from lithoscope.imagery.layers import read_layer
from lithoscope.reports.condition import plan_of
from lithoscope.survey.reading import read_survey
from lithoscope.survey.taxonomy import load_taxonomy

PICTURES = ROOT / "docs/pictures"
SCREEN = {"QT_QPA_PLATFORM": "xcb"} if os.environ.get("DISPLAY") else {}


def keep(picture: Image.Image, name: str, width: int = 1200) -> None:
    picture.thumbnail((width, width))
    picture.convert("RGB").save(PICTURES / f"{name}.jpg", quality=82)


def tutorial(folder: Path) -> None:
    image = folder / "garden_wall.jpg"
    Image.open(DATA / "walls/photos/red_brick_plaster_patch_02.jpg").resize((1024, 1024)).save(
        image
    )
    (shots := folder / "shots").mkdir()
    run_in_window(new_profile(folder), "window_tutorial.py", image, shots, **SCREEN)
    for shot in shots.iterdir():
        keep(Image.open(shot), shot.stem, 1360)


def designer(folder: Path) -> None:
    run_in_window(new_profile(folder), "window_designer.py", folder, **SCREEN)
    keep(Image.open(folder / "Full survey.png"), "designer")


def sample(folder: Path) -> None:
    made = lithoscope.demo(output=folder / "demo")
    keep(Image.open(made.overlay), "sample", 1000)
    pdf = lithoscope.report(
        made.survey, output=folder / "report.pdf", title="The sample wall"
    ).output
    pages = [np.asarray(page.render(1).to_pil()) for page in pypdfium2.PdfDocument(pdf)]
    keep(Image.fromarray(np.hstack(pages[:3])), "report", 1500)


def deviation(folder: Path) -> None:
    def changed(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return (
            masonry(u, v) + bowl(u, v, (0.4, 0.6), 0.2, 0.02) - bowl(u, v, (1.1, 0.4), 0.25, 0.01)
        )

    later = write_las(folder / "b.las", wall(200_000, 1, changed))
    earlier = write_las(folder / "a.las", wall(200_000, 2))
    found = lithoscope.deviation(later, earlier, output=folder / "d.gpkg", raster=folder / "d.tif")
    figure = new_figure(7, 4)
    axes = figure.subplots()
    with rasterio.open(found.raster) as raster:
        west, south, east, north = raster.bounds
        extent = (west, east, south, north)
        shown = axes.imshow(1000 * raster.read(1), "RdBu", vmin=-20, vmax=20, extent=extent)
    for ring in shapely.get_rings(shapely.get_parts(read_layer(found.output).geometries)):
        axes.plot(*ring.xy, color="black", linewidth=0.7)
    figure.colorbar(shown, label="mm")
    figure.savefig(folder / "d.png")
    keep(Image.open(folder / "d.png"), "deviation")


def statues(folder: Path) -> None:
    (photos := folder / "photos").mkdir()
    random, designs = np.random.default_rng(3), carver.designs(384)
    for number, design in enumerate(designs):
        for name, missing in (("a", 0), ("b", 0), ("c", 0.3)):
            rgb = carver.sibling(design, random, carver.Variation(missing=missing))
            Image.fromarray(rgb).save(photos / f"{number + 1}{name}.png")
    ranked = lithoscope.similarity(photos, output=folder / "ranked").output
    keep(Image.open(ranked / "contact_sheet.png"), "references")
    pair = lithoscope.match(photos / "1c.png", photos / "1a.png", output=folder / "pair")
    keep(Image.open(pair.overlay or pair.picture), "overlay")


def ifc(folder: Path) -> None:
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection

    survey = lithoscope.demo(output=folder / "demo").survey
    frame = folder / "frame.json"
    frame.write_text('{"origin": [3, 6.5, 2.3], "u_axis": [0, -0.001, 0], "v_axis": [0, 0, 0.001]}')
    host = DATA / "ifc/Building-Architecture.ifc"
    result = lithoscope.export_ifc(survey, host=host, frame=frame, output=folder / "m.ifc")
    model, settings = ifcopenshell.open(result.output), ifcopenshell.geom.settings()
    settings.set("use-world-coords", True)
    figure = new_figure(7, 5)
    axes = figure.add_subplot(projection="3d", computed_zorder=False, elev=12, azim=-155)
    walls = model.by_type("IfcWall")
    damage = [one for one in model.by_type("IfcElement") if one.ObjectType == "Damage"]
    for order, elements in enumerate((walls, damage)):
        faces, colours = [], []
        for shape in ifcopenshell.geom.iterate(settings, model, include=elements):
            corners = np.reshape(shape.geometry.verts, (-1, 3))[
                np.reshape(shape.geometry.faces, (-1, 3))
            ]
            paint = shape.geometry.materials[0].diffuse.components if order else (0.9, 0.88, 0.82)
            normals = np.cross(*np.diff(corners, axis=1).swapaxes(0, 1))
            faces.append(corners := corners[normals @ (-0.9, -0.4, 0.2) > 0])
            colours += [paint] * len(corners)
        solids = Poly3DCollection(np.concatenate(faces), facecolors=colours, shade=not order)
        axes.add_collection3d(solids).set_zorder(order)
    axes.set_box_aspect(np.ptp(np.reshape(axes.get_w_lims(), (3, 2)), axis=1), zoom=1.5)
    axes.set_axis_off()
    figure.savefig(folder / "m.png")
    keep(Image.open(folder / "m.png"), "ifc")
    print(result.summary())


def detection(folder: Path) -> None:
    """Leaves and a wall that the plant detector did not learn from."""
    sys.path.append(str(ROOT / "models"))
    scenes, random = importlib.import_module("plants.recipe.plant_scenes"), np.random.default_rng(0)
    leaves = [
        one for picture in scenes.read_weeds(DATA, "test") for one in scenes.leaves_of(picture)
    ]
    ground = Image.open(DATA / "walls/photos/medieval_red_brick.jpg").crop((0, 0, 1024, 520))
    for place in range(8):
        plant = Image.fromarray(leaves[random.integers(len(leaves))])
        plant.thumbnail((side := int(random.integers(70, 190)), side))
        left, top = np.array([place % 4 * 250, place // 4 * 250]) + random.integers(15, 70, 2)
        ground.paste(plant, (int(left), int(top)), plant)
    ground.save(image := folder / "wall.png")
    found = lithoscope.detect(
        image, model=Path("plants"), pixel_size_mm=2, output=folder / "s.gpkg"
    )
    survey = read_survey(found.output)
    plan = plan_of(survey, by_class(survey, load_taxonomy(), {}))
    keep(Image.open(io.BytesIO(plan)), "detection", 900)


def box_scores(folder: Path) -> None:
    weeds, renames = DATA / "damage/weeds", ["crop=plant", "weed=plant"]
    page = lithoscope.evaluate(
        weeds, model=Path("plants"), rename=renames, output=folder / "e"
    ).page
    shown = re.findall(r'base64,([^"]+)', page.read_text("utf-8"))[:4]
    curves, *panels = (
        Image.open(io.BytesIO(base64.b64decode(one))).convert("RGB") for one in shown
    )
    strip = Image.fromarray(np.hstack(list(map(np.asarray, panels))))
    strip.thumbnail((curves.width, curves.width))
    keep(Image.fromarray(np.vstack([np.asarray(curves), np.asarray(strip)])), "box_scores", 900)


def main() -> None:
    every = (tutorial, designer, sample, deviation, statues, ifc, detection, box_scores)
    makers = {maker.__name__: maker for maker in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=", ".join(makers))
    with scratch() as name:
        for chosen in parser.parse_args().only or makers:
            makers[chosen](Path(name))


if __name__ == "__main__":
    main()
