"""The engine's tools as tools.json describes them, so that they are listed before any set-up."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

DESCRIPTIONS = Path(__file__).with_name("tools.json")


@dataclass(frozen=True)
class Field:
    """A tool's parameter, or a field of its result. See lithoscope.tools.declaration."""

    key: str
    name: str
    label: str
    help: str
    type: str
    kind: str | None
    written: bool
    suffix: str
    unit: str
    minimum: float | None
    maximum: float | None
    advanced: bool
    required: bool
    default: Any
    many: bool
    choices: list[str]

    @property
    def takes_folder(self) -> bool:
        """QGIS has no widget for a layer or a folder, so such an input gets one of each."""
        return self.kind in ("image", "source") and not self.written

    @property
    def folder_key(self) -> str:
        return f"{self.key}_FOLDER"


@dataclass(frozen=True)
class Tool:
    name: str
    label: str
    group: str
    help: str
    extra: str
    parameters: list[Field]
    outputs: list[Field]

    @property
    def purpose(self) -> str:
        return self.help.partition("\n\n")[0].replace("\n", " ")


def read_tools() -> list[Tool]:
    tools = json.loads(DESCRIPTIONS.read_bytes())
    for tool in tools:
        for part in ("parameters", "outputs"):
            tool[part] = [Field(*(one[each.name] for each in fields(Field))) for one in tool[part]]
    return [Tool(**tool) for tool in tools]
