"""The files that derive from the tools' declarations and from pyproject.toml."""

import json
from pathlib import Path

from checkout import ROOT, requirements

from lithoscope.tools.declaration import TOOLS, Parameter, Tool
from lithoscope.tools.description import describe_tools, full_help, usage_name

INTRODUCTION = """\
# Tool reference

<!-- Written by `python3 scripts/tasks.py generate` from the tools' declarations. -->

Each tool is a command, a Python function and a QGIS Processing algorithm, with the same results.
In Python, an option is a keyword with underscores: `--pixel-size-mm 2` is `pixel_size_mm=2`.

`--json` prints the result as one JSON object, and progress goes to standard error. Bad input exits
with status 2, or raises `LithoscopeError` in Python.
"""


def generated_files() -> dict[Path, str]:
    for_users = {part: wanted for part, wanted in requirements().items() if part != "test"}
    return {
        ROOT / "processing/tools.json": _json(describe_tools()),
        ROOT / "plugin/requirements.json": _json(for_users),
        ROOT / "docs/tools.md": _reference(),
    }


def _json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def _reference() -> str:
    contents = [
        (f"[{tool.command}](#{tool.command})", tool.label, _paragraphs(tool)[0])
        for tool in TOOLS.values()
    ]
    sections = [
        _section(tool, [one["key"] for one in described["parameters"]])
        for tool, described in zip(TOOLS.values(), describe_tools(), strict=True)
    ]
    return "\n".join([INTRODUCTION, _table(("Tool", "In QGIS", "Purpose"), contents), *sections])


def _paragraphs(tool: Tool) -> list[str]:
    return tool.help.split("\n\n")


def _section(tool: Tool, keys: list[str]) -> str:
    needed = [_usage(one) for one in tool.parameters if one.required]
    parts = [
        f"## {tool.command}\n",
        f"{tool.help}\n",
        f"```\n{' '.join(['lithoscope', tool.command, *needed])}\n```\n",
        f"`lithoscope.{tool.name}` in Python, and `lithoscope:{tool.name}` in QGIS."
        + (f" It needs the `{tool.extra}` extra.\n" if tool.extra else "\n"),
    ]
    if tool.parameters:
        rows = [
            (f"`{_usage(one)}`", f"`{key}`", full_help(one))
            for one, key in zip(tool.parameters, keys, strict=True)
        ]
        parts.append(_table(("Command line", "QGIS", "Meaning"), rows))
    if tool.outputs:
        rows = [(f"`{one.name}`", f"`{one.name.upper()}`", full_help(one)) for one in tool.outputs]
        parts.append(_table(("Result", "QGIS", "Meaning"), rows))
    return "\n".join(parts)


def _usage(parameter: Parameter) -> str:
    if parameter.positional:
        return usage_name(parameter) + ("..." if parameter.many else "")
    flag = "-o" if parameter.name == "output" else parameter.flag
    return flag if parameter.type is bool else f"{flag} {usage_name(parameter)}"


def _table(header: tuple[str, str, str], rows: list[tuple[str, str, str]]) -> str:
    lines = (
        " | ".join(cell.replace("|", "\\|").replace("\n", " ") for cell in row)
        for row in (header, ("---",) * len(header), *rows)
    )
    return "".join(f"| {line} |\n" for line in lines)


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
        print(path.relative_to(ROOT))
