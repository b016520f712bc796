"""Dataclasses from JSON or TOML that a person may have edited, with each value's type checked."""

import dataclasses
import functools
import struct
import types
import typing
import zlib
from collections.abc import Sequence
from typing import Any, TypeVar

Record = TypeVar("Record")

# What a damaged file can provoke in a parser.
MALFORMED = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError),
    *(OSError, EOFError, SyntaxError, struct.error, zlib.error),
)
LARGEST_NUMBER = 1e15
_WANTED = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    dict: "a table of settings",
    tuple: "a list",
}


_hints_of: Any = functools.cache(typing.get_type_hints)


def record_of(kind: type[Record], plain: Any, **given: Any) -> Record:
    """Raises ValueError, which names the field. `given` are fields that the file does not hold."""
    hints = _hints_of(kind)
    values = _checked(dict, plain, "an entry")
    if unknown := [name for name in values if name not in hints or name in given]:
        raise ValueError(f"it has the unknown setting {unknown[0]!r}")
    for field in dataclasses.fields(typing.cast(Any, kind)):
        optional = (field.default, field.default_factory) != (dataclasses.MISSING,) * 2
        if not optional and field.name not in {*values, *given}:
            raise ValueError(f"it lacks {field.name!r}")
    return kind(**given, **{name: _checked(hints[name], values[name], name) for name in values})


def _checked(hint: Any, value: Any, name: str) -> Any:
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in (types.UnionType, typing.Union):
        return None if value is None else _checked(parts[0], value, name)
    if dataclasses.is_dataclass(kind):
        return record_of(hint, _checked(dict, value, name))
    if kind in (tuple, list, Sequence):
        if isinstance(value, list):
            return tuple(_checked(parts[0], one, f"each of {name}") for one in value)
        kind = tuple
    elif kind in (bool, int, float):
        if isinstance(value, int | float) and abs(value) < LARGEST_NUMBER and kind(value) == value:
            return kind(value)
    elif isinstance(value, kind):
        # JSON can spell half a character, which no file or database takes.
        return value.encode().decode() if kind is str else value
    raise ValueError(f"{name} must be {_WANTED[kind]}")
