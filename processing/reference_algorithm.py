"""The step between ranking statues and checking one pair, in a Processing model."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputFile,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterFile,
    QgsProcessingParameterString,
)

from ..plugin.resources import tr
from .listed_algorithm import ListedAlgorithm

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp")
# A mesh often has a material file and a texture of its own name beside it.
SCAN_SUFFIXES = (".las", ".laz", ".e57", ".ply", ".ptx", ".pts", ".xyz", ".obj", ".stl")


class ReferenceAlgorithm(ListedAlgorithm):
    key = "best_reference"
    label = "Pick a statue's best reference"
    heading = "Statues"

    def flags(self) -> Any:
        return super().flags() | QgsProcessingAlgorithm.Flag.FlagHideFromToolbox

    def shortHelpString(self) -> str:
        return tr(
            "Take the first of a statue's ranked references that has a scan, and find the photo "
            "and the scan of both. A statue's files are named after it."
        )

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        folder = QgsProcessingParameterFile.Behavior.Folder
        for parameter in (
            QgsProcessingParameterFile("INPUT", tr("Best references"), extension="csv"),
            QgsProcessingParameterString("STATUE", tr("The damaged statue's name")),
            QgsProcessingParameterFile("PHOTOS", tr("Folder of photos"), folder),
            QgsProcessingParameterFile("SCANS", tr("Folder of scans or meshes"), folder),
        ):
            self.addParameter(parameter)
        for output in (
            QgsProcessingOutputString("REFERENCE", tr("The reference's name")),
            QgsProcessingOutputNumber("SIMILARITY", tr("Similarity")),
            QgsProcessingOutputFile("PHOTO", tr("The statue's photo")),
            QgsProcessingOutputFile("SCAN", tr("The statue's scan")),
            QgsProcessingOutputFile("REFERENCE_PHOTO", tr("The reference's photo")),
            QgsProcessingOutputFile("REFERENCE_SCAN", tr("The reference's scan")),
        ):
            self.addOutput(output)

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        table, statue, photo_folder, scan_folder = (
            self.parameterAsString(parameters, key, context).strip()
            for key in ("INPUT", "STATUE", "PHOTOS", "SCANS")
        )
        photos, scans = _Files(photo_folder, PHOTO_SUFFIXES), _Files(scan_folder, SCAN_SUFFIXES)
        photo, scan = photos.only(statue), scans.only(statue)
        rows = csv.DictReader(Path(table).read_text("utf-8-sig").splitlines())
        ranked = [row for row in rows if photos.named(row["name"]) == [photo]]
        best = next((row for row in ranked if scans.named(row["reference"])), None)
        if best is None:
            message = tr("{folder} has a scan of none of the references of {statue}: {names}.")
            names = ", ".join(row["reference"] for row in ranked)
            raise QgsProcessingException(
                message.format(folder=scan_folder, statue=statue, names=names)
            )
        said = tr("The reference is {reference}: rank {rank}, similarity {similarity}.")
        feedback.pushInfo(said.format(**best))
        return {
            "REFERENCE": best["reference"],
            "SIMILARITY": float(best["similarity"]),
            "PHOTO": photo,
            "SCAN": scan,
            "REFERENCE_PHOTO": photos.only(best["reference"]),
            "REFERENCE_SCAN": scans.only(best["reference"]),
        }


class _Files:
    """A folder's files of some kinds, by the statue that they are named after."""

    def __init__(self, folder: str, suffixes: tuple[str, ...]) -> None:
        self._folder, self._suffixes = folder, suffixes
        self._by_name: dict[str, list[str]] = {}
        for path in sorted(Path(folder).absolute().glob("*")):
            if path.suffix.lower() in suffixes:
                self._by_name.setdefault(path.stem.casefold(), []).append(str(path))

    def named(self, statue: str) -> list[str]:
        # In a table, an apostrophe keeps a name such as -3 from being taken for a formula.
        name = statue.casefold()
        return self._by_name.get(name) or self._by_name.get(name.removeprefix("'"), [])

    def only(self, statue: str) -> str:
        if len(files := self.named(statue)) != 1:
            message = tr("{folder} must hold one file named {statue} ({kinds}), and holds {count}.")
            kinds = ", ".join(self._suffixes)
            raise QgsProcessingException(
                message.format(folder=self._folder, statue=statue, kinds=kinds, count=len(files))
            )
        return files[0]
