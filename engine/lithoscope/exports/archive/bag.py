"""The tag files of a BagIt 1.0 bag.

The bagit library changes the process's working folder while it writes, and writes version 0.97.
"""

from datetime import date
from pathlib import Path

from lithoscope.storage import checksum
from lithoscope.version import __version__

MARKER = "bagit.txt"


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

    def manifest(paths: list[Path]) -> list[str]:
        return [f"{checksum(path)}  {path.relative_to(bag).as_posix()}" for path in paths]

    tags = [
        write(MARKER, ["BagIt-Version: 1.0", "Tag-File-Character-Encoding: UTF-8"]),
        write("bag-info.txt", [f"{k}: {' '.join(v.split())}" for k, v in info.items() if v]),
        write("manifest-sha256.txt", manifest(payload)),
    ]
    write("tagmanifest-sha256.txt", manifest(tags))
