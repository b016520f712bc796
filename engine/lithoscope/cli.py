"""The `lithoscope` command, derived from the tools' declarations."""

import argparse
import io
import json
import re
import sys
from collections.abc import Sequence

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.tools.declaration import TOOLS, Parameter
from lithoscope.tools.description import full_help, plain, usage_name
from lithoscope.version import __version__

BROKEN_INSTALL = 1
BAD_INPUT = 2
INTERRUPTED = 130


class Terminal(progress.Listener):
    """Progress on standard error: one line that counts up, or every tenth in a log."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown = 0

    def advance(self, fraction: float) -> None:
        percent = int(fraction * 100) if self._live else int(fraction * 10) * 10
        if percent > self._shown:
            self._shown = percent
            print(f"{percent:>3}%", end="\r" if self._live else "\n", file=sys.stderr, flush=True)

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        self.say(f"Warning: {message}")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lithoscope", description="Survey damage on built heritage."
    )
    parser.add_argument("--version", action="version", version=f"lithoscope {__version__}")
    commands = parser.add_subparsers(title="tools", metavar="TOOL", required=True)
    for tool in TOOLS.values():
        command = commands.add_parser(
            tool.command,
            help=tool.help.partition("\n")[0].replace("%", "%%"),
            description=tool.help,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.set_defaults(tool=tool)
        # Otherwise a value such as -5,0,2 is taken for an option.
        command._negative_number_matcher = re.compile(r"-\.?\d")
        for parameter in tool.parameters:
            _add_parameter(command, parameter)
        command.add_argument("--json", action="store_true", help="Print the result as JSON.")
    return parser


def _add_parameter(command: argparse.ArgumentParser, parameter: Parameter) -> None:
    text = full_help(parameter).replace("%", "%%")
    flags = ["-o", parameter.flag] if parameter.name == "output" else [parameter.flag]
    if parameter.type is bool:
        action = argparse.BooleanOptionalAction if parameter.default else "store_true"
        command.add_argument(*flags, action=action, default=None, help=text)
        return
    kind = parameter.type if parameter.type in (int, float) else str
    name = usage_name(parameter)
    if parameter.positional:
        count = "+" if parameter.many else None if parameter.required else "?"
        command.add_argument(parameter.name, type=kind, nargs=count, metavar=name, help=text)
    else:
        command.add_argument(
            *flags,
            type=kind,
            action="append" if parameter.many else "store",
            required=parameter.required,
            metavar=name,
            help=text,
        )


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that cannot show m² or a wall's name must not fail a finished run.
        sys.stdout.reconfigure(errors="replace")
    given = vars(build_parser().parse_args(arguments))
    tool, as_json = given.pop("tool"), given.pop("json")
    try:
        with progress.listening(Terminal()):
            result = tool.function(**given)
    except LithoscopeError as error:
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    except ImportError as error:
        print(f"Error: a library does not load ({error}). Run lithoscope doctor.", file=sys.stderr)
        return BROKEN_INSTALL
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return INTERRUPTED
    print(json.dumps(plain(result), allow_nan=False) if as_json else result.summary())
    return BAD_INPUT if getattr(result, "failed", None) else 0
