"""How a running tool tells its caller what it is doing.

The command line and the QGIS worker each install a listener. From Python, messages and warnings
go to the `lithoscope` logger.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


class Listener:
    def advance(self, fraction: float) -> None:
        """`fraction` of the whole job, from 0 to 1, is done."""

    def say(self, message: str) -> None:
        logging.getLogger("lithoscope").info(message)

    def warn(self, message: str) -> None:
        logging.getLogger("lithoscope").warning(message)


# Process-wide, so that a tool's own threads reach the same listener.
_listeners = [Listener()]
_spans = [(0.0, 1.0)]


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def step(start: float, end: float) -> Iterator[None]:
    """Let the code inside count from 0 to 1 while the job goes from `start` to `end`."""
    span = (_overall(start), _overall(end))
    _spans.append(span)
    try:
        yield
    finally:
        _spans.remove(span)


def _overall(fraction: float) -> float:
    start, end = _spans[-1]
    return start + (end - start) * fraction


def advance(fraction: float) -> None:
    _listeners[-1].advance(_overall(fraction))


def say(message: str) -> None:
    _listeners[-1].say(message)


def warn(message: str) -> None:
    _listeners[-1].warn(message)
