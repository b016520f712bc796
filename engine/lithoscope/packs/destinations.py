"""Where a new pack may be written, settled before the minutes that it takes to make."""

from pathlib import Path

from lithoscope.errors import LithoscopeError
from lithoscope.packs.cards import CARD
from lithoscope.packs.loading import shipped_pack
from lithoscope.packs.manifest import MANIFEST, NETWORK


def check_output(output: Path, needed: Path | None = None) -> None:
    """`needed` is a model that the new pack is made from and cannot stand in for."""
    folder = output.resolve()
    if folder.parent == shipped_pack("starter").resolve().parent and (folder / MANIFEST).exists():
        raise LithoscopeError(f"{output} is the {folder.name} pack itself. Name a new folder.")
    if needed and needed.resolve() in (folder, folder / MANIFEST, folder / NETWORK):
        raise LithoscopeError(f"{output} holds the model to start from. Name a new folder.")
    for name in () if (folder / MANIFEST).exists() else (NETWORK, CARD):
        if (folder / name).exists():
            raise LithoscopeError(
                f"{output} already holds {name}, and is not a pack. Name a new or empty folder."
            )
