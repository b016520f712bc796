"""Which photos are good enough to survey from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.storage import staged_folder
from lithoscope.tools.declaration import About, tool

MARKER = "corrected.csv"


@dataclass(frozen=True)
class CheckPhotosResult:
    output: Path
    count: Annotated[int, About("Number of photos")]
    usable: Annotated[int, About("Usable photos")]
    rejected: dict[str, str]
    corrected: Path | None

    def summary(self) -> str:
        lines = [f"  {name}: {reasons}" for name, reasons in self.rejected.items()]
        start = f"{self.usable} of {self.count} photos are usable"
        return "\n".join([start, *lines, f"Table: {self.output}"])


@tool("Check photos", group="Survey")
def check_photos(
    folder: Annotated[Path, About("Photos", "A folder of them.", kind="folder")],
    *,
    output: Annotated[Path, About("Table", "CSV or XLSX.", "file", written=True, suffix=".csv")],
    corrected: Annotated[
        Path | None,
        About(
            "Corrected copies",
            "A folder for levelled, colour-balanced copies of those with no fault but a tilt.",
            kind="folder",
            written=True,
        ),
    ] = None,
) -> CheckPhotosResult:
    """Screen photos for blur, tilt, exposure, heavy shadow and near-duplicates.

    The table has each photo's measures and EXIF facts, and a reason for each rejection. The photos
    themselves are left as they are.
    """
    from lithoscope.photos import screening
    from lithoscope.photos.files import photos_in
    from lithoscope.tables.writing import Sheet, check_table_path, write_table
    from lithoscope.threads import each_in_parallel

    check_table_path(output)
    if not folder.is_dir() or not (paths := photos_in(folder)):
        raise LithoscopeError(
            f"{folder} is not a folder with photos (JPEG, PNG, TIFF and the like)."
        )
    if corrected and corrected.resolve() == folder.resolve():
        raise LithoscopeError(f"Copies in {folder} would replace its photos. Name another folder.")
    with progress.step(0, 0.5 if corrected else 1):
        photos = list(each_in_parallel(screening.screen, paths))
    screening.mark_duplicates(photos)
    if corrected:
        chosen = [one for one in photos if all(why.startswith("tilted") for why in one.reasons)]
        with staged_folder(corrected, MARKER) as draft:
            for done, one in enumerate(chosen, 1):
                screening.write_corrected(one, draft / one.path.name)
                progress.advance(0.5 + done / len(chosen) / 2)
            write_table(draft / MARKER, Sheet("", screening.HEADER, [one.row() for one in chosen]))
    write_table(output, Sheet("Photos", screening.HEADER, [one.row() for one in photos]))
    rejected = {one.path.name: "; ".join(one.reasons) for one in photos if one.reasons}
    return CheckPhotosResult(output, len(photos), len(photos) - len(rejected), rejected, corrected)
