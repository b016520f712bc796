"""Tools and their results as plain data, for whatever cannot import the engine."""

import dataclasses
import math
from pathlib import Path
from typing import Any

from lithoscope.tools.declaration import TOOLS, Parameter


def plain(value: Any) -> Any:
    """A result in JSON's types."""
    if dataclasses.is_dataclass(value):
        return {one.name: plain(getattr(value, one.name)) for one in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def usage_name(parameter: Parameter) -> str:
    if parameter.choices:
        return "{" + ",".join(parameter.choices) + "}"
    return "N" if parameter.type in (int, float) else parameter.name.upper()


def full_help(parameter: Parameter) -> str:
    about = parameter.about
    parts = [about.help or f"{about.label}."]
    if about.unit:
        parts.append(f"In {about.unit}.")
    if about.minimum is not None and about.maximum is not None:
        parts.append(f"From {about.minimum:g} to {about.maximum:g}.")
    if parameter.default not in (None, "") and parameter.type is not bool:
        default = f"{parameter.default:g}" if parameter.type is float else parameter.default
        parts.append(f"Default: {default}.")
    return " ".join(parts)


def describe_tools() -> list[dict[str, Any]]:
    """`key` is a parameter's name in Processing, where a tool's first input is always INPUT."""
    return [
        {
            "name": tool.name,
            "label": tool.label,
            "group": tool.group,
            "help": tool.help,
            "extra": tool.extra,
            "parameters": [
                _describe(one, "INPUT" if one.positional and index == 0 else one.name.upper())
                for index, one in enumerate(tool.parameters)
            ],
            "outputs": [_describe(one, one.name.upper()) for one in tool.outputs],
        }
        for tool in TOOLS.values()
    ]


def _describe(parameter: Parameter, key: str) -> dict[str, Any]:
    fields = plain(parameter)
    return {"key": key, **fields.pop("about"), **fields, "type": parameter.type.__name__.lower()}
