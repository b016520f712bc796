"""Tells which work of a stopped run still holds for this one."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path

from lithoscope.packs.manifest import MANIFEST, Pack
from lithoscope.scanning.journal import Journal, journal_at
from lithoscope.storage import checksum
from lithoscope.survey.totals import ClassTotal, Totals
from lithoscope.version import __version__

# A survey's totals, and the pixels left out as background.
Outcome = tuple[Totals, dict[str, int]]


def journal_of(survey: Path) -> Path:
    return survey.with_name(f".{survey.name}.resume")


def job_key(tool: str, pack: Pack, settings: object, *files: Path | None) -> str:
    """Stands for all that decides a result. The device does not, so a run can move to another."""
    graphs = (
        pack.folder.glob("*.onnx") if (pack.folder / MANIFEST).is_file() else [pack.network_file]
    )
    weights = [checksum(graph) for graph in sorted(graphs) if graph.is_file()]
    model = replace(pack, network_file=Path())
    facts = (__version__, tool, model, weights, settings, [_stamp(file) for file in files])
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _stamp(path: Path | None) -> str:
    if path is None:
        return ""
    file = Path(str(path).partition("|layername=")[0])
    status = file.stat() if file.is_file() else None
    return f"{path.name} {status and (status.st_size, status.st_mtime_ns)}"


class FinishedImages:
    """The images of a folder that are done, for as long as none of their files has changed."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._done = dict(map(json.loads, journal.earlier()))

    def get(self, *files: Path | None) -> Outcome | None:
        if not (done := self._done.get("/".join(map(_stamp, files)))):
            return None
        totals, left_out = done
        given = [field.name for field in fields(ClassTotal) if field.init]
        classes = {
            key: ClassTotal(**{name: total[name] for name in given})
            for key, total in totals["classes"].items()
        }
        return Totals(**totals | {"classes": classes}), left_out

    def add(self, image: Path, survey: Path, mask: Path | None, outcome: Outcome) -> None:
        stamps = "/".join(map(_stamp, (image, survey, mask)))
        self._journal.add(json.dumps([stamps, [asdict(outcome[0]), outcome[1]]]).encode())


@contextmanager
def finished_images(folder: Path, key: str) -> Iterator[FinishedImages]:
    with journal_at(folder / ".surveys.resume", key) as journal:
        yield FinishedImages(journal)
