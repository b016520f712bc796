"""The files that name a folder's classes."""

from pathlib import Path

import yaml

from lithoscope.datasets.layout import read_text, reading
from lithoscope.errors import LithoscopeError


def read_class_names(path: Path) -> dict[int, str]:
    """Names by their number from 0: one to a line, or under `names` in an ultralytics file."""
    with reading(path, "as a list of classes"):
        text = read_text(path)
        if path.suffix.lower() in (".yaml", ".yml"):
            # BaseLoader, or a class called "no" or "010" would come back as something else.
            names = yaml.load(text, yaml.BaseLoader)["names"]
            names = [names] if isinstance(names, str) else names
        else:
            names = [line for line in text.splitlines() if line.strip()]
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        found = {int(number): name.strip() for number, name in numbered}
    if not found:
        raise LithoscopeError(f"{path} names no class. Write one name on each line.")
    return found
