"""What a labelled folder holds: which file is a picture, of which split, and whose label."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from zipfile import BadZipFile

import yaml
from PIL.Image import DecompressionBombError
from shapely.errors import ShapelyError

from lithoscope.datasets.pictures import Split
from lithoscope.errors import LithoscopeError
from lithoscope.photos.files import PICTURE_SUFFIXES
from lithoscope.records import MALFORMED

LABEL_FILE_SUFFIXES = (".json", ".xml", ".yaml", ".yml")

_SPLIT_NAME = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:[ _-]?set|\d{4})?")
_MASK_FOLDERS = frozenset({"masks", "mask", "segmentationclass", "labels", "annotations"})
_PICTURE_FOLDERS = frozenset({"images", "image", "imgs", "img", "jpegimages"})
# Neither pictures nor class masks: what archives and labelling tools put beside them.
_SKIPPED_FOLDERS = frozenset({"__macosx", "segmentationobject", "segmentationclassvisualization"})


def folded(name: str) -> str:
    """A name as it compares across Windows, macOS and Linux."""
    return unicodedata.normalize("NFC", name).casefold()


def class_name_of(typed: object) -> str:
    """A name on one line, spelled the same whichever keyboard or system it came from."""
    if isinstance(typed, dict | list):
        raise ValueError("a class's name is not text")
    text = unicodedata.normalize("NFKC", "" if typed is None else str(typed))
    if not (name := " ".join(re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", text).split())):
        raise ValueError("a class has no name")
    return name


def split_named(name: str) -> Split | None:
    splits: dict[str, Split] = {"train": "train", "val": "val", "test": "test"}
    match = _SPLIT_NAME.fullmatch(folded(name))
    return splits[match[1]] if match else None


def is_labelled_folder(source: Path) -> bool:
    """A label file stands for the folder that holds it."""
    return source.is_dir() or source.suffix.lower() in LABEL_FILE_SUFFIXES


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a malformed label file provokes into a message that names it."""
    try:
        yield
    except KeyError as error:
        raise LithoscopeError(
            f"{path} is not valid {what}: {error} is missing. Export it again."
        ) from error
    except UnicodeDecodeError as error:
        raise LithoscopeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (*MALFORMED, BadZipFile, ShapelyError, DecompressionBombError, yaml.YAMLError) as error:
        raise LithoscopeError(
            f"{path} is not valid {what}: {error}. Correct it or export it again."
        ) from error


def listed(names: Iterable[object], most: int = 3) -> str:
    """The first few names, for a message."""
    everything = [str(name) for name in names]
    more = f" and {len(everything) - most} more" if len(everything) > most else ""
    return ", ".join(everything[:most]) + more


class Layout:
    """The files under a labelled folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = sorted(_walk(root, frozenset()))
        rasters = self.with_suffix(*PICTURE_SUFFIXES)
        if any(path.name == "dataset.json" for path in self.files):
            rasters = [path for path in rasters if path.name != "contact_sheet.jpg"]
        self.masks = [path for path in rasters if self._is_mask(path)]
        self.pictures = [path for path in rasters if not self._is_mask(path)]
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for picture in self.pictures:
            self._by_stem[folded(picture.stem)].append(picture)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def folders(self, path: Path) -> list[str]:
        return [folded(part) for part in path.parts[len(self.root.parts) : -1]]

    def split_of(self, path: Path) -> Split | None:
        names = [*self.folders(path), self.root.name]
        return next(filter(None, map(split_named, names)), None)

    def picture_for(self, label: Path, named: str | None = None) -> Path | None:
        """The picture of the label's stem, or the one that it names, nearest to the label."""
        # Names often carry the path on the labeller's own disk, in either kind of slash.
        name = PureWindowsPath(named or label.name)
        split = self.split_of(label)
        candidates = [
            picture
            for picture in self._by_stem.get(folded(name.stem), [])
            if split is None or self.split_of(picture) in (split, None)
        ]
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        place = self._place(label) | {folded(part) for part in name.parts[:-1]}
        place |= set(filter(None, map(split_named, re.split(r"[\W_]", label.stem))))

        def distance(picture: Path) -> tuple[bool, int]:
            return folded(picture.name) != folded(name.name), len(place ^ self._place(picture))

        best, second, *_ = sorted(candidates, key=distance)
        if distance(best) == distance(second):
            raise LithoscopeError(
                f"{label} could label {best} or {second}. Give the pictures different names."
            )
        return best

    def nearest(self, start: Path, names: Sequence[str]) -> Path | None:
        """A file such as classes.txt, in `start` or above it, up to the top of the dataset."""
        top = self.root
        while top != top.parent and (split_named(top.name) or folded(top.name) in _MASK_FOLDERS):
            top = top.parent
        for folder in (start, *start.parents):
            present = {folded(path.name): path for path in folder.iterdir()}
            if found := next((present[name] for name in names if name in present), None):
                return found
            if folder == top:
                break
        return None

    def _is_mask(self, path: Path) -> bool:
        roles = [name for name in self.folders(path) if name in _MASK_FOLDERS | _PICTURE_FOLDERS]
        return bool(roles) and roles[-1] in _MASK_FOLDERS

    def _place(self, path: Path) -> set[str]:
        names = set(self.folders(path)) - _MASK_FOLDERS - _PICTURE_FOLDERS
        return {split_named(name) or name for name in names}


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Every visible file. Linked folders are followed, unless they lead back up."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.name.startswith(".") or folded(path.name) in _SKIPPED_FOLDERS:
            continue
        if path.is_dir():
            yield from _walk(path, above | {real})
        else:
            yield path
