"""The surveys in a folder, and the guard that keeps a result from replacing one."""

import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

import shapely

from lithoscope.errors import LithoscopeError
from lithoscope.survey.geopackage import GeoPackage, open_geopackage


def surveys_in(source: Path, subfolders: bool = False) -> list[Path]:
    """A file stands for itself. In a folder, results and other layers are passed over."""
    if not source.is_dir():
        return [source]
    found = []
    for path in sorted(source.rglob("*") if subfolders else source.iterdir()):
        hidden = any(part.startswith(".") for part in path.relative_to(source).parts)
        if path.suffix.lower() == ".gpkg" and path.is_file() and not hidden:
            with open_geopackage(path) as package:
                if package.has("damage") and package.has("runs"):
                    found.append(path)
    if not found:
        raise LithoscopeError(f"{source} holds no survey. Choose a folder that Map damage filled.")
    return found


def check_suffix(path: Path, *endings: str) -> None:
    if path.suffix.lower() not in endings:
        raise LithoscopeError(f"{path} must end in {' or '.join(endings)}.")


def check_replaceable(path: Path, main: str, others: Collection[str] = ()) -> None:
    """A GeoPackage is replaced only if it has the layer `main`, and beside it only `others`."""
    check_suffix(path, ".gpkg")
    if not path.is_file() or not path.stat().st_size:
        return
    with open_geopackage(path) as package:
        layers = {name for (name,) in package.execute("SELECT table_name FROM gpkg_contents")}
    foreign = layers - {main, *others, "layer_styles"} if main in layers else layers
    if foreign:
        raise LithoscopeError(
            f"{path} holds the layer '{min(foreign)}', which would be lost. Name a new file."
        )


def _fingerprint(package: GeoPackage, layer: str) -> str:
    table = package.read(layer)
    content = repr(table.columns).encode() + b"".join(filter(None, shapely.to_wkb(table.shapes)))
    return f"As Lithoscope wrote it: {zlib.crc32(content):08x}"


def mark_unedited(package: GeoPackage, layer: str) -> None:
    """For a layer that people are meant to correct."""
    query = "UPDATE gpkg_contents SET description = ? WHERE table_name = ?"
    package.execute(query, [_fingerprint(package, layer), layer])


def check_unedited(path: Path, layer: str, others: Collection[str] = ()) -> None:
    """As `check_replaceable`, and the layer must be as `mark_unedited` left it."""
    check_replaceable(path, layer, others)
    if path.is_file() and path.stat().st_size:
        with open_geopackage(path) as package:
            query = "SELECT description FROM gpkg_contents WHERE table_name = ?"
            marks = package.execute(query, [layer]).fetchall()
            if marks and marks != [(_fingerprint(package, layer),)]:
                raise LithoscopeError(
                    f"The layer '{layer}' in {path} has been edited, and the edits would be lost. "
                    "Write the result somewhere else."
                )


def check_apart(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    files = {Path(str(path).partition("|")[0]).resolve() for path in inputs if path}
    for path in outputs:
        if path and path.resolve() in files:
            raise LithoscopeError(f"{path} is also an input, and would be lost. Name a new file.")
