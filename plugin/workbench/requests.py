"""The workbench's short questions to the engine, answered one at a time and in order."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from qgis.core import QgsGeometry
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject

from .. import main_thread
from ..engine_link.client import for_workbench
from ..engine_link.errors import EngineError, SetupNeededError
from ..jobs import Transcript
from ..notices import notices

_queue = ThreadPoolExecutor(1)
_unanswered: set[Future[Any]] = set()


def ask_now(name: str, **arguments: Any) -> Any:
    """Waits for the answer, or raises an EngineError."""
    return _queue.submit(_call, name, arguments).result()


def ask(
    asker: QObject,
    name: str,
    then: Callable[[Any], None],
    failed: Callable[[str], None] = notices.trouble.emit,
    **arguments: Any,
) -> None:
    """One of the two callbacks is run in the main thread, unless `asker` has gone by then."""

    def deliver() -> None:
        _unanswered.discard(answer)
        if sip.isdeleted(asker):
            return
        if isinstance(error := answer.exception(), EngineError):
            failed(str(error))
        else:
            then(answer.result())

    answer = _queue.submit(_call, name, arguments)
    _unanswered.add(answer)
    answer.add_done_callback(lambda _: main_thread.post(deliver))


def waiting() -> bool:
    return bool(_unanswered)


def _call(name: str, arguments: dict[str, Any]) -> Any:
    transcript = Transcript()
    transcript.line.connect(notices.news)
    try:
        return for_workbench.call(name, arguments, transcript).result
    except SetupNeededError as error:
        notices.setup_needed.emit(str(error), error.extra)
        raise


def to_hex(shape: QgsGeometry) -> str:
    return bytes(shape.asWkb()).hex()


def from_hex(text: str) -> QgsGeometry:
    shape = QgsGeometry()
    shape.fromWkb(bytes.fromhex(text))
    return shape
