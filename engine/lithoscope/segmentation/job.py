"""Maps one image, or a folder of them, into surveys."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import rasterio
import shapely

from lithoscope import progress
from lithoscope.background.finders import Finder
from lithoscope.background.layer import store_left_out
from lithoscope.background.region import Building
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.area import read_area
from lithoscope.imagery.orthophoto import Orthophoto, images_in, open_orthophoto
from lithoscope.packs.loading import shipped_pack
from lithoscope.packs.manifest import Pack
from lithoscope.scanning.cluster import Cluster
from lithoscope.scanning.journal import Interrupted, journal_at
from lithoscope.scanning.scan import Scan
from lithoscope.scanning.scanner import Model, Region, Scanner
from lithoscope.scanning.workers import local_workers
from lithoscope.segmentation.findings import Masks
from lithoscope.segmentation.resuming import finished_images, job_key, journal_of
from lithoscope.storage import checksum, staged_file
from lithoscope.survey.dates import day_taken
from lithoscope.survey.defects import Defect
from lithoscope.survey.geopackage import open_geopackage
from lithoscope.survey.runs import Run, relative_to
from lithoscope.survey.totals import Totals
from lithoscope.survey.writing import check_fits, earlier_runs, save_run
from lithoscope.version import __version__

# No damage to masonry shows in a coarser pixel, so such a scale is more likely a mistake.
COARSEST_PIXEL_MM = 50
MOST_DEFECTS = 2_000_000


class Method(Protocol):
    """How a model's answers become defects."""

    def scanner(self, pack: Pack) -> type[Scanner]: ...

    def classes(self, pack: Pack) -> dict[str, bool]:
        """The survey's classes, and whether each gets centre lines."""

    def defects(self, scan: Scan, mask: Path | None) -> Iterator[list[Defect]]:
        """With `mask`, that GeoTIFF is written after the last defect."""


@dataclass(frozen=True)
class Job:
    """What to do to each image. `parameters` go into the survey's record of the run."""

    tool: str
    model: Model
    sensitivity: float = 50
    pixel_size_mm: float | None = None
    aoi: Path | None = None
    other_image: bool = False
    parameters: dict[str, Any] = field(default_factory=dict)
    background: Finder | None = None
    building: str | None = None
    date: str | None = None
    method: Method = field(default_factory=Masks)
    cluster: Cluster | None = None
    warns_of_scale: bool = True

    @property
    def device(self) -> str:
        return self.cluster.device if self.cluster else self.model.runtime.device


@dataclass(frozen=True)
class Mapped:
    """The surveys written, why each image that failed did, and the background by kind."""

    surveys: dict[Path, Totals]
    failed: dict[str, str]
    left_out_px: Counter[str]


def map_images(source: Path, output: Path, job: Job, mask: Path | None = None) -> Mapped:
    """A folder of images gives a folder of surveys, and one of masks."""
    if not source.is_dir():
        totals, left_out = map_image(source, output, job, mask)
        return Mapped({output: totals}, {}, Counter(left_out))
    images = images_in(source)
    if not images:
        raise LithoscopeError(f"{source} holds no image (GeoTIFF, JPEG, PNG and the like).")
    for folder in filter(None, (output, mask)):
        if folder.is_file() or folder.suffix.lower() in (".gpkg", ".tif", ".tiff"):
            raise LithoscopeError(f"{source} is a folder, so {folder} must be a folder too.")
    if mask and mask.resolve() == source.resolve():
        raise LithoscopeError(f"Masks in {source} would replace its images. Name another folder.")
    mapped = Mapped({}, {}, Counter())
    stems = Counter(image.stem.casefold() for image in images)
    key = job_key(job.tool, job.model.pack, _settings(job), job.aoi, mask)
    with finished_images(output, key) as finished:
        for index, image in enumerate(images):
            name = image.stem if stems[image.stem.casefold()] == 1 else image.name
            survey, its_mask = output / f"{name}.gpkg", mask and mask / f"{name}.tif"
            done = finished.get(image, survey, its_mask)
            progress.say(f"{image.name} ({index + 1} of {len(images)}){' was done' * bool(done)}")
            try:
                if not done:
                    with progress.step(index / len(images), (index + 1) / len(images)):
                        done = map_image(image, survey, job, its_mask)
                    finished.add(image, survey, its_mask, done)
                mapped.surveys[survey] = done[0]
                mapped.left_out_px.update(done[1])
            except Interrupted:
                raise
            except LithoscopeError as error:
                progress.warn(str(error))
                mapped.failed[image.name] = str(error)
    if not mapped.surveys:
        first = next(iter(mapped.failed.values()))
        raise LithoscopeError(f"No image in {source} could be mapped. The first: {first}")
    return mapped


def map_image(
    source: Path, output: Path, job: Job, mask: Path | None = None
) -> tuple[Totals, dict[str, int]]:
    """The survey's totals, and the pixels left out as background."""
    if output.is_dir():
        raise LithoscopeError(f"{output} is a folder. Name a .gpkg file for the survey.")
    earlier = earlier_runs(output)
    with ExitStack() as stack:
        image = stack.enter_context(open_orthophoto(source, job.pixel_size_mm))
        if mask and mask.resolve() in (source.resolve(), output.resolve()):
            raise LithoscopeError(f"The mask would replace {mask}. Give it a name of its own.")
        fingerprint = checksum(source)
        last = earlier[-1] if earlier else None
        # A scale that was given once holds for every later run into the same survey.
        given = last.grid.given_pixel_size_mm if last and job.pixel_size_mm is None else None
        if last and given and last.grid.transform == image.transform:
            image = stack.enter_context(open_orthophoto(source, given))
        run = _described(_record(image, fingerprint, job, output), last, image)
        check_fits(output, earlier, run, job.other_image)
        pack = job.model.pack
        if job.warns_of_scale:
            _warn_of_scale(image, pack)
        area = read_area(job.aoi, image) if job.aoi else None
        regions: list[Region] = [area] if area else []
        if job.background:
            with progress.step(0, 0.05):
                regions = [Building(image, job.background, regions), *regions]
        scanner = job.method.scanner(pack)(image, pack, job.sensitivity, regions)
        settings = (fingerprint, image.grid.given_pixel_size_mm, job.sensitivity, job.parameters)
        key = job_key(job.tool, pack, (*settings, area and area.shape.wkb), *image.files)
        journal = stack.enter_context(journal_at(journal_of(output), key))
        draft = stack.enter_context(staged_file(mask)) if mask else None
        working = job.cluster.workers(scanner) if job.cluster else local_workers(scanner, job.model)
        scan = Scan(scanner, stack.enter_context(working), journal)
        findings = _Findings(scan, job.method.defects(scan, draft), run.parameters.get("material"))
        with progress.step(0.05 if job.background else 0, 0.98):
            saved = save_run(output, image, run, findings, job.other_image)
    left_out = scan.left_out()
    if left_out or earlier:
        with open_geopackage(output, write=True) as package:
            store_left_out(package, run, left_out)
    progress.advance(1)
    return saved, {kind: round(shape.area) for kind, shape in left_out.items()}


@dataclass(frozen=True)
class _Findings:
    scan: Scan
    batches: Iterator[list[Defect]]
    material: str | None

    def defects(self) -> Iterator[list[Defect]]:
        count = 0
        for batch in self.batches:
            if (count := count + len(batch)) > MOST_DEFECTS:
                raise LithoscopeError(
                    f"{self.scan.scanner.image.path} gives over {MOST_DEFECTS:,} defects, which is "
                    "the limit of one run. Lower the sensitivity, choose a model that suits this "
                    "wall, or map it in parts."
                )
            if self.material:
                batch = [replace(one, material=one.material or self.material) for one in batch]
            yield batch

    def coverage(self) -> shapely.Geometry:
        return self.scan.coverage


def _settings(job: Job) -> tuple[Any, ...]:
    return job.sensitivity, job.pixel_size_mm, job.parameters, job.building, job.date


def _record(image: Orthophoto, fingerprint: str, job: Job, survey: Path) -> Run:
    pack = job.model.pack
    classes = job.method.classes(pack)
    shipped = pack.folder == shipped_pack(pack.name) or not pack.network_file.is_file()
    parameters = {
        "model": None if shipped else relative_to(pack.network_file, survey),
        "sensitivity": job.sensitivity,
        "pixel_size_mm": image.grid.given_pixel_size_mm,
        "aoi": job.aoi.name if job.aoi else None,
        "device": job.device,
    }
    return Run(
        tool=job.tool,
        image=image.path,
        image_sha256=fingerprint,
        grid=image.grid,
        classes=tuple(classes),
        linear_classes=tuple(key for key, linear in classes.items() if linear),
        model=pack.name,
        model_sha256=checksum(pack.network_file) if pack.network_file.is_file() else None,
        parameters=parameters | job.parameters,
        building=job.building,
        survey_date=job.date,
        versions={
            "lithoscope": __version__,
            "gdal": rasterio.__gdal_version__,
            "numpy": np.__version__,
        },
    )


def _described(run: Run, last: Run | None, image: Orthophoto) -> Run:
    """What was said of the wall once holds for later runs, and the date for those on one image."""
    same_image = last and last.image_sha256 == run.image_sha256
    material = run.parameters.get("material") or (last and last.parameters.get("material"))
    return replace(
        run,
        building=run.building or (last.building if last else None),
        survey_date=run.survey_date
        or (last.survey_date if last and same_image else None)
        or day_taken(image.tags),
        parameters=run.parameters | ({"material": material} if material else {}),
    )


def _warn_of_scale(image: Orthophoto, pack: Pack) -> None:
    name, size = image.path.name, image.pixel_size_mm
    finest, coarsest = pack.pixel_size_range_mm or (0, COARSEST_PIXEL_MM)
    if size is None:
        progress.warn(
            f"{name} has no scale, so results are in pixels and percent. "
            "Give the pixel size to get metres."
        )
    elif not finest <= size <= coarsest:
        suited = f"{finest:g} to {coarsest:g}" if finest else f"up to {coarsest:g}"
        progress.warn(
            f"A pixel of {name} is {size:,.4g} mm, and the model suits {suited} mm. "
            "If the image's scale is wrong, give the pixel size."
        )
