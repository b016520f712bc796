"""How a call to the engine, or its set-up, can end without a result."""

from qgis.core import QgsProcessingException


class EngineError(QgsProcessingException):
    """Its message is for the user."""


class SetupNeededError(EngineError):
    """Set-up can mend this, by adding `extra` if one is named."""

    def __init__(self, message: str, extra: str = "") -> None:
        super().__init__(message)
        self.extra = extra


class CancelledError(EngineError):
    pass
