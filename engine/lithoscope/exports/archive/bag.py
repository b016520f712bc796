"""The tag files of a BagIt 1.0 bag.

The bagit library changes the process's working folder while it writes, and writes version 0.97.
"""

from datetime import date
from pathlib import Path

from lithoscope.errors import LithoscopeError
from lithoscope.storage import checksum
from lithoscope.version import __version__

MARKER = "bagit.txt"


def check_replaceable(bag: Path, identifier: str) -> None:
    """Only this survey's own package is replaced, and only if nobody has added to it."""
    payload = [path for path in (bag / "data").rglob("*") if path.is_file()]
    tags = [bag / "bag-info.txt", bag / "manifest-sha256.txt"]
    info, manifest = (one.read_text("utf-8", "replace") if one.is_file() else "" for one in tags)
    listed = manifest.splitlines() if identifier in info else []
    for path in payload:
        if _entry(path, bag) not in listed:
            raise LithoscopeError(
                f"{bag} holds {path.name}, which this tool did not write for this survey. "
                "Name a new or empty folder."
            )


def _entry(path: Path, bag: Path) -> str:
    return f"{checksum(path)}  {path.relative_to(bag).as_posix()}"


def seal(bag: Path, facts: dict[str, str | None]) -> None:
    """`bag` holds only its folder `data`, in which no name has a line break or a percent sign."""
    payload = sorted(path for path in (bag / "data").rglob("*") if path.is_file())
    info = facts | {
        "Bagging-Date": date.today().isoformat(),
        "Bag-Software-Agent": f"Lithoscope {__version__}",
        "Payload-Oxum": f"{sum(path.stat().st_size for path in payload)}.{len(payload)}",
    }

    def write(name: str, lines: list[str]) -> Path:
        (bag / name).write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")
        return bag / name

    tags = [
        write(MARKER, ["BagIt-Version: 1.0", "Tag-File-Character-Encoding: UTF-8"]),
        write("bag-info.txt", [f"{k}: {' '.join(v.split())}" for k, v in info.items() if v]),
        write("manifest-sha256.txt", [_entry(path, bag) for path in payload]),
    ]
    write("tagmanifest-sha256.txt", [_entry(path, bag) for path in tags])
