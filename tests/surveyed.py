"""Synthetic surveys whose every measure is known."""

import lithoscope
from lithoscope.survey.geopackage import open_geopackage
from synthetic import DARK, RED, WALL, wall, write_image


def draw_wall():
    """At 1 mm a pixel: losses of 0.11 m² (with a hole), 0.02 and 0.0025 m², and a 0.5 m crack."""
    rgb = wall(600, 1000)
    rgb[50:350, 50:450] = rgb[400:500, 400:600] = rgb[100:150, 800:850] = RED
    rgb[100:200, 100:200] = WALL
    rgb[550:554, 250:750] = DARK
    return rgb


def survey_of(folder, model, rgb=None, name="wall", place=None, **options):
    image = write_image(folder / f"{name}.tif", draw_wall() if rgb is None else rgb, **place or {})
    return lithoscope.segment(image, output=folder / f"{name}.gpkg", model=model, **options).output


def review(survey, changes, where="1", values=()):
    with open_geopackage(survey, write=True) as package:
        package.execute(f"UPDATE damage SET {changes} WHERE {where}", values)
    return survey
