"""Weak labels to correct, for a wall on which no model helps yet."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from lithoscope import progress
from lithoscope.background import describe_left_out
from lithoscope.errors import LithoscopeError
from lithoscope.survey.totals import ClassTotal, add_up, describe_totals
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.options import AreaOfInterest, Images, OtherImage, PixelSize, SurveyOutput

SMALLEST_SUPERPIXEL, LARGEST_SUPERPIXEL = 12, 64
SUPERPIXELS_ACROSS = 50


@dataclass(frozen=True)
class Cluster:
    """`key` is its class in the survey, or None if it was left out."""

    number: int
    colour: str
    key: str | None


@dataclass(frozen=True)
class PrelabelResult:
    output: Path
    count: Annotated[int, About("Number of regions")]
    seen_px: int
    seen_m2: Annotated[float | None, About("Area seen", unit="m²")]
    classes: dict[str, ClassTotal]
    clusters: list[Cluster]
    left_out_px: dict[str, int]
    surveys: list[Path] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def summary(self) -> str:
        colours = ", ".join(f"{one.number} {one.colour}" for one in self.clusters)
        lines = [
            describe_totals(self.classes, self.seen_px, self.seen_m2),
            f"Colours: {colours}",
            "A cluster is a colour, not a diagnosis: check the regions before you rely on them.",
        ]
        if self.left_out_px:
            lines.append(describe_left_out(self.left_out_px, self.seen_px))
        if self.failed:
            lines.append(f"Failed: {', '.join(self.failed)}")
        where = f"{len(self.surveys)} surveys in" if self.output.is_dir() else "Survey:"
        return "\n".join([*lines, f"{where} {self.output}"])


@tool("Prelabel by colour", group="Models")
def prelabel(
    image: Images,
    *,
    output: SurveyOutput,
    clusters: Annotated[
        int, About("Clusters", "How many colours to divide the wall into.", minimum=2, maximum=12)
    ] = 5,
    names: Annotated[
        str | None,
        About(
            "Names",
            "Classes for the clusters of an earlier run with the same settings, such as "
            "1=moisture, 4=erosion. The other clusters are then left out.",
        ),
    ] = None,
    building_mask: Annotated[
        Literal["colour", "model", "none"],
        About(
            "Building mask",
            "colour leaves out a blue or white sky. model leaves out sky, windows and street.",
        ),
    ] = "colour",
    superpixel_px: Annotated[
        int | None,
        About(
            "Superpixel size",
            "About the smallest patch to outline. By default it follows the image's size.",
            unit="px",
            minimum=4,
            maximum=128,
        ),
    ] = None,
    compactness: Annotated[
        float,
        About(
            "Compactness",
            "Lower follows colour more closely. Higher gives squarer superpixels.",
            minimum=1,
            maximum=100,
            advanced=True,
        ),
    ] = 8.0,
    pixel_size_mm: PixelSize = None,
    aoi: AreaOfInterest = None,
    other_image: OtherImage = False,
) -> PrelabelResult:
    """Divide a wall into regions of like colour, as weak labels to name and correct.

    Colours are clustered by K-Means in CIELab, and outlined along SLIC superpixels. The classes
    are cluster_1 (the darkest), cluster_2 and so on. A cluster is not a diagnosis: name those that
    are damage, accept the regions that are right, and teach a model from them.
    """
    from lithoscope.background.finders import by_colour, by_model
    from lithoscope.clustering.naming import UNNAMED, classes_of, read_names
    from lithoscope.clustering.palette import fit_palette, sample_colours
    from lithoscope.clustering.superpixels import ClusterSegmenter
    from lithoscope.imagery.orthophoto import images_in
    from lithoscope.segmentation.job import Job, map_images
    from lithoscope.survey.writing import earlier_runs

    named = read_names(names or "")
    classes_of(clusters, named)
    images = images_in(image) if image.is_dir() else [image]
    if not images:
        raise LithoscopeError(f"{image} holds no image (GeoTIFF, JPEG, PNG and the like).")
    surveys = sorted(output.glob("*.gpkg")) if image.is_dir() or output.is_dir() else [output]
    earlier = [key for survey in surveys for run in earlier_runs(survey) for key in run.classes]

    finder = {"colour": by_colour, "model": by_model, "none": None}[building_mask]
    with progress.step(0, 0.15):
        sample = sample_colours(images, finder, aoi)
    palette = fit_palette(sample.colours, clusters)
    keys = classes_of(len(palette.centres), named)
    fitting = round(math.sqrt(sample.image_px) / SUPERPIXELS_ACROSS)
    size = superpixel_px or min(max(fitting, SMALLEST_SUPERPIXEL), LARGEST_SUPERPIXEL)
    cleared = list(filter(UNNAMED.fullmatch, earlier))
    segmenter = ClusterSegmenter(palette, keys, size, compactness, cleared)
    parameters = {
        "model": None,
        "colours": palette.colours,
        "names": keys,
        "building_mask": building_mask,
        "superpixel_px": size,
        "compactness": compactness,
    }
    job = Job("prelabel", segmenter, 50, pixel_size_mm, aoi, other_image, parameters, finder)
    with progress.step(0.15, 1):
        mapped = map_images(image, output, job)
    totals = add_up(list(mapped.surveys.values()))
    classes = {key: one for key, one in totals.classes.items() if key in keys or one.count}
    return PrelabelResult(
        output=output,
        count=sum(total.count for total in classes.values()),
        seen_px=totals.seen_px,
        seen_m2=totals.seen_m2,
        classes=classes,
        clusters=[
            Cluster(n, *pair) for n, pair in enumerate(zip(palette.colours, keys, strict=True), 1)
        ],
        left_out_px=dict(mapped.left_out_px),
        surveys=list(mapped.surveys),
        failed=mapped.failed,
    )
