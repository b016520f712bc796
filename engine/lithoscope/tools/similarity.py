"""Which statues are most alike."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.storage import staged_folder
from lithoscope.tools.declaration import About, tool

if TYPE_CHECKING:
    from lithoscope.imagery.layers import Geometries
    from lithoscope.imagery.orthophoto import Orthophoto


@dataclass(frozen=True)
class SimilarityResult:
    output: Path
    count: Annotated[int, About("Number of statues")]
    groups: Annotated[int, About("Number of groups")]
    proposed: int
    references: Annotated[Path, About("Best references", kind="file")]
    statues: Annotated[Path | None, About("Statues", kind="vector")]
    failed: dict[str, str]

    def summary(self) -> str:
        lines = [f"{self.count:,} statues. Groups of two or more: {self.groups:,}"]
        lines += [f"Proposed: {self.proposed:,}. Check their outlines."] * bool(self.proposed)
        lines += [f"Failed: {', '.join(self.failed)}"] * bool(self.failed)
        return "\n".join([*lines, f"Results: {self.output}"])


@tool("Rank similar statues", group="Statues")
def similarity(
    source: Annotated[
        Path,
        About("Statues", "A folder of photos, or an orthophoto with outlines.", kind="image"),
    ],
    *,
    output: Annotated[Path, About("Folder", "For the results.", kind="folder", written=True)],
    units: Annotated[
        Path | None,
        About(
            "Outlines",
            "A polygon for each statue on the orthophoto. Given one, the others are proposed.",
            kind="vector",
        ),
    ] = None,
    survey: Annotated[
        Path | None,
        About("Survey", "Damaged parts are ignored, and intact references preferred.", "survey"),
    ] = None,
    method: Annotated[
        Literal["fused", "phash", "phash-mean", "ahash", "dhash", "sift"],
        About(
            "Method",
            "fused is ours. phash thresholds at the median, as imagehash does, and phash-mean at "
            "the mean, as the Yungang study does.",
        ),
    ] = "fused",
    mirror: Annotated[bool, About("Mirrored twins", "A mirror image counts as alike.")] = False,
    prepare: Annotated[
        Literal["auto", "always", "never"],
        About(
            "Cut out and level",
            "auto does it for outlines and plain backdrops, and leaves tight crops as they are.",
            advanced=True,
        ),
    ] = "auto",
    top: Annotated[
        int, About("References", "For each statue.", minimum=1, maximum=100, advanced=True)
    ] = 5,
    full_matrix: Annotated[
        bool, About("Full matrix", "Write matrix.csv past 10,000 statues too.", advanced=True)
    ] = False,
) -> SimilarityResult:
    """Find, for each statue, the others that are the best references for restoring it.

    Writes the similarity of every pair from 0 to 100, each statue's best references, groups, a heat
    map and a contact sheet. Outlined statues also become a layer: select one in QGIS to see its
    references side by side.
    """
    from lithoscope.imagery.orthophoto import open_orthophoto
    from lithoscope.statues import sheets, sources, writing
    from lithoscope.statues.ranking import catalogue, rank
    from lithoscope.survey.folders import check_apart, check_unedited
    from lithoscope.survey.reading import read_survey

    if not source.exists():
        raise LithoscopeError(f"{source} does not exist. Check the path.")
    if source.is_dir() == bool(units) or (survey and not units):
        raise LithoscopeError(
            "Give either a folder of photos, or an orthophoto with a layer of outlines (--units). "
            "A survey goes with an orthophoto."
        )
    check_apart([output, output / "statues.gpkg"], [source, units, survey])
    if units:
        check_unedited(output / "statues.gpkg", "statues", ["links"])
    with ExitStack() as stack, progress.step(0, 0.3):
        if units:
            image = stack.enter_context(open_orthophoto(source))
            shapes, names, given = _outlines(image, units)
            damage = read_survey(survey) if survey else None
            statues = sources.statues_on(image, shapes, names, damage)
        else:
            statues = sources.statues_in(source)
        found = catalogue(statues, method, prepare, mirror, outlined=bool(units))
    with progress.step(0.3, 0.85):
        ranking = rank(found, method, top)
    with staged_folder(output, writing.MARKER, ["matrix.csv"]) as folder, progress.step(0.85, 1):
        if ranking.matrix is not None or full_matrix:
            writing.write_matrix(folder / "matrix.csv", found, ranking)
        writing.write_tables(folder, found, ranking)
        sheets.draw_heat_map(folder / "heat_map.png", found, ranking)
        sheets.draw_contact_sheet(folder / "contact_sheet.png", found, ranking)
        if units:
            placed = image.grid.to_map(shapes[found.kept])
            writing.write_layers(folder / "statues.gpkg", found, ranking, placed, image.crs, given)
    return SimilarityResult(
        output=output,
        count=len(found.statues),
        groups=int(ranking.groups.max()),
        proposed=len(statues) - given if units else 0,
        references=output / writing.MARKER,
        statues=output / "statues.gpkg" if units else None,
        failed=found.failed,
    )


def _outlines(image: "Orthophoto", units: Path) -> "tuple[Geometries, list[str], int]":
    """In (column, row), with their names and how many of them the user gave."""
    import numpy as np

    from lithoscope.quantities.units import read_units, units_in
    from lithoscope.statues.proposing import propose

    given = units_in(read_units(units, "statues"), image.crs)
    shapes, names = image.grid.to_pixels(given.shapes), given.names
    if len(shapes) == 1:
        others = propose(image, shapes[0])
        if not len(others):
            raise LithoscopeError(f"Nothing on {image.path.name} is like the one outlined statue.")
        shapes = np.concatenate([shapes, others])
        names = [*names, *(f"{names[0]}-{number}" for number in range(1, len(shapes)))]
    return shapes, names, len(given.shapes)
