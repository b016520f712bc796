"""Algorithms run in threads of their own, but only the main thread may touch the project."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from qgis.PyQt.QtCore import QCoreApplication, QObject, pyqtSignal, pyqtSlot

Returned = TypeVar("Returned")


class _Courier(QObject):
    posted = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.moveToThread(QCoreApplication.instance().thread())
        self.posted.connect(self._deliver)

    @pyqtSlot(object)
    def _deliver(self, job: Callable[[], Any]) -> None:
        job()


_courier = _Courier()


def post(job: Callable[[], Any]) -> None:
    """Run `job` in the main thread: now if this is it, and otherwise when it is next idle."""
    _courier.posted.emit(job)


def call(job: Callable[[], Returned]) -> Returned:
    """Run `job` in the main thread and wait for what it returns or raises."""
    outcome: Future[Returned] = Future()

    def run() -> None:
        try:
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)

    post(run)
    return outcome.result()
