"""Packs the plugin, its engine and the shipped models for QGIS's Install from ZIP."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from checkout import ROOT

PACKAGE = "lithoscope_qgis"
QGIS_SIDE = ("__init__.py", "plugin", "processing")
CONTENTS = (*QGIS_SIDE, "LICENSE", "README.md", "engine", "models")
# The official plugin repository takes nothing larger.
LARGEST_BYTES = 25_000_000
# It also demands these in metadata.txt, which only whoever publishes the plugin can supply.
PUBLISHER_FIELDS = ("email", "repository", "tracker")


def _files(entries: tuple[str, ...]) -> Iterator[Path]:
    """Relative to the root."""
    for entry in entries:
        for path in sorted((ROOT / entry).rglob("*")) or [ROOT / entry]:
            name = path.relative_to(ROOT)
            hidden = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
            if path.is_file() and not hidden and name.parts[:3:2] != ("models", "recipe"):
                yield name


def _metadata(publisher: Mapping[str, str]) -> str:
    text = (ROOT / "metadata.txt").read_text(encoding="utf-8")
    # Its readers take a lone per cent sign for the start of a reference to another field.
    filled = {field: value.replace("%", "%%") for field, value in publisher.items()}
    return re.sub(r"(?m)^(\w+)=$", lambda line: line[0] + filled.get(line[1], ""), text)


def write_zip(folder: Path, publisher: Mapping[str, str] | None = None) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{PACKAGE}.part"
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in _files(CONTENTS):
            archive.write(ROOT / name, f"{PACKAGE}/{name.as_posix()}")
        entry = zipfile.ZipInfo.from_file(
            ROOT / "metadata.txt", f"{PACKAGE}/metadata.txt", strict_timestamps=False
        )
        archive.writestr(entry, _metadata(publisher or {}))
    if (size := draft.stat().st_size) >= LARGEST_BYTES:
        draft.unlink()
        raise SystemExit(f"The ZIP would be {size:,} bytes, and must be under {LARGEST_BYTES:,}.")
    return draft.replace(draft.with_suffix(".zip"))


def stage_qgis_side(folder: Path) -> Path:
    package = folder / PACKAGE
    shutil.rmtree(package, ignore_errors=True)
    for name in _files(QGIS_SIDE):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, package / name)
    return package
