"""How a call to the engine, or its set-up, can end without a result."""

from collections.abc import Iterator
from contextlib import contextmanager

from qgis.core import QgsProcessingException


class EngineError(Exception):
    """Its message is for the user."""


class SetupNeededError(EngineError):
    """Set-up can mend this, by adding `extra` if one is named."""

    def __init__(self, message: str, extra: str = "") -> None:
        super().__init__(message)
        self.extra = extra


class CancelledError(EngineError):
    pass


@contextmanager
def for_processing() -> Iterator[None]:
    """Processing shows a traceback for any other exception, even for a subclass of its own."""
    try:
        yield
    except EngineError as error:
        raise QgsProcessingException(str(error)) from None
