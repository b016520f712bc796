"""A tool is declared once, as a typed function.

The command line, the Processing algorithm and the reference page all derive from it.
"""

import functools
import inspect
import math
import numbers
import os
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, ParamSpec, Protocol, TypeVar

from lithoscope.errors import LithoscopeError

# What a path stands for, which decides its widget in QGIS.
# "image" is a raster or a folder of them, "source" any file or folder, "model" a pack or a file.
PathKind = Literal[
    "image", "raster", "vector", "survey", "cloud", "model", "source", "file", "folder"
]


@dataclass(frozen=True)
class About:
    """What users see of a parameter or of a result's field, attached with `Annotated`."""

    label: str
    help: str = ""
    kind: PathKind | None = None
    written: bool = False
    suffix: str = ""
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    advanced: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    about: About
    type: type
    positional: bool
    required: bool
    default: Any
    many: bool
    choices: tuple[str, ...]

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> Any:
        """The value as the function expects it, whichever way in it came."""
        if value is None:
            if self.required:
                raise LithoscopeError(f"{self.about.label} ({self.name}) is required.")
            return self.default
        if not self.many:
            return self._check_one(value)
        values = value if isinstance(value, list | tuple) else [value]
        return [self._check_one(one) for one in values]

    def _check_one(self, value: Any) -> Any:
        if self.type is Path:
            if not isinstance(value, str | os.PathLike) or value == "":
                raise self._refusal(value, "a path")
            return Path(value).expanduser()
        if self.type is str and isinstance(value, list | tuple):
            value = ",".join(map(str, value))
        if self.choices and value not in self.choices:
            raise self._refusal(value, "one of " + ", ".join(self.choices))
        if self.type not in (int, float):
            if not isinstance(value, self.type):
                raise self._refusal(value, "true or false" if self.type is bool else "text")
            return value
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise self._refusal(value, "a number")
        number = self.type(float(value))
        if self.type is int and number != value:
            raise self._refusal(value, "a whole number")
        if self.about.minimum is not None and number < self.about.minimum:
            raise self._refusal(value, f"at least {self.about.minimum:g}")
        if self.about.maximum is not None and number > self.about.maximum:
            raise self._refusal(value, f"at most {self.about.maximum:g}")
        return number

    def _refusal(self, value: Any, wanted: str) -> LithoscopeError:
        return LithoscopeError(f"{self.about.label} ({self.name}) must be {wanted}, not {value!r}.")


class Result(Protocol):
    """A dataclass. Fields annotated with `About` become outputs of the Processing algorithm.

    A result with a non-empty `failed` field did part of its job, and the command exits 2.
    """

    def summary(self) -> str:
        """A few lines for a person."""


@dataclass(frozen=True)
class Tool:
    name: str
    label: str
    group: str
    help: str
    extra: str
    parameters: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    function: Callable[..., Result]

    @property
    def command(self) -> str:
        return self.name.replace("_", "-")


TOOLS: dict[str, Tool] = {}

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned", bound=Result)


def tool(
    label: str, group: str, extra: str = ""
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Declare a tool. Its docstring is its help, and `extra` the part of the install it needs.

    Inputs come first, and options after a `*`. Each is `Annotated` with an `About`, and is a
    Path, str, int, float, bool or Literal, or a list of them, or that or None.
    """

    def declare(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        signature = inspect.signature(function)
        hints = typing.get_type_hints(function, include_extras=True)
        parameters = tuple(
            _parameter(name, hints[name], given.default, given.kind is not given.KEYWORD_ONLY)
            for name, given in signature.parameters.items()
        )
        outputs = tuple(
            _parameter(name, hint, None, False)
            for name, hint in typing.get_type_hints(hints["return"], include_extras=True).items()
            if typing.get_origin(hint) is typing.Annotated
        )

        @functools.wraps(function)
        def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
            given = signature.bind_partial(*args, **kwargs).arguments
            call: Callable[..., Returned] = function
            return call(**{one.name: one.check(given.get(one.name)) for one in parameters})

        name = function.__name__
        text = inspect.getdoc(function) or ""
        TOOLS[name] = Tool(name, label, group, text, extra, parameters, outputs, checked)
        return checked

    return declare


def _parameter(name: str, hint: Any, default: Any, positional: bool) -> Parameter:
    kind, about = typing.get_args(hint)
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        kind = typing.get_args(kind)[0]
    many = typing.get_origin(kind) is list
    if many:
        kind = typing.get_args(kind)[0]
    choices = typing.get_args(kind) if typing.get_origin(kind) is Literal else ()
    required = default is inspect.Parameter.empty
    return Parameter(
        name=name,
        about=about,
        type=str if choices else kind,
        positional=positional,
        required=required,
        default=None if required else default,
        many=many,
        choices=choices,
    )
