"""Checkpoints from torch.save, read as weights only."""

import zipfile
from pathlib import Path
from typing import Any

import torch


class _Shell:
    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


def read_pickled(path: Path) -> Any:
    """Every class and function that the file names becomes an empty shell, so none of it runs."""
    zipped = zipfile.is_zipfile(path)
    named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipped else []
    with torch.serialization.safe_globals([(_Shell, name) for name in named]):
        return torch.load(path, map_location="cpu", weights_only=True)
