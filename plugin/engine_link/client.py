"""Calls the engine, in processes that stay warm between calls. See lithoscope/worker.py."""

from __future__ import annotations

import json
import subprocess
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingFeedback

from ..resources import ROOT, tr
from . import installation
from .errors import CancelledError, EngineError, SetupNeededError
from .processes import Lines, kill, start_python

START = "import sys; sys.path.insert(0, sys.argv[1]); from lithoscope.worker import main; main()"
# How long a cancelled tool may take to remove its half-written files before it is killed.
UNWIND_SECONDS = 5
IDLE_SECONDS = 900


@dataclass(frozen=True)
class Reply:
    result: Any
    summary: str = ""


class Worker:
    """One engine process, for one caller at a time."""

    def __init__(self, interpreter: Path) -> None:
        self.interpreter = interpreter
        try:
            self._process = start_python(
                interpreter, ["-c", START, str(ROOT / "engine")], errors=subprocess.PIPE
            )
        except OSError as error:
            raise self._broken(error.strerror or str(error)) from error
        self._lines = Lines(self._process.stdout)
        self._complaints: deque[str] = deque(maxlen=12)
        self._drain = threading.Thread(
            target=self._complaints.extend, args=(self._process.stderr,), daemon=True
        )
        self._drain.start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self, name: str, arguments: Mapping[str, Any], feedback: QgsProcessingFeedback
    ) -> Reply:
        self._send({"call": name, "arguments": arguments})
        deadline = None
        while (line := self._lines.poll()) is not None:
            if line.startswith("{") and (reply := self._hear(json.loads(line), feedback)):
                return reply
            if deadline is None and feedback.isCanceled():
                self._send({"cancel": True})
                deadline = time.monotonic() + UNWIND_SECONDS
            elif deadline is not None and time.monotonic() > deadline:
                self.close()
                raise CancelledError(tr("Cancelled."))
        raise self._stopped()

    def close(self) -> None:
        kill(self._process)
        with suppress(OSError):
            assert self._process.stdin is not None
            self._process.stdin.close()

    def _send(self, message: Mapping[str, Any]) -> None:
        assert self._process.stdin is not None
        # A worker that has died is noticed, with its last words, when its output ends.
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(message) + "\n")
            self._process.stdin.flush()

    def _hear(self, message: dict[str, Any], feedback: QgsProcessingFeedback) -> Reply | None:
        if "result" in message:
            return Reply(**message)
        if "progress" in message:
            feedback.setProgress(100 * message["progress"])
        elif "say" in message:
            feedback.pushInfo(message["say"])
        elif "warn" in message:
            feedback.pushWarning(message["warn"])
        elif "cancelled" in message:
            raise CancelledError(tr("Cancelled."))
        elif "extra" in message and not installation.named_interpreter():
            raise installation.missing_extra(message["extra"])
        elif "broken" in message:
            raise self._broken(message["error"])
        else:
            raise EngineError(message["error"])
        return None

    def _stopped(self) -> EngineError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(UNWIND_SECONDS)
        self.close()
        self._drain.join(UNWIND_SECONDS)
        last_words = "".join(self._complaints).strip()
        if self._process.returncode == 1:
            return self._broken(last_words.rpartition("\n")[2])
        message = tr(
            "The engine stopped unexpectedly (code {}). The computer may have run out of memory. "
            "Earlier files are as they were."
        )
        return EngineError(f"{message.format(self._process.returncode)}\n{last_words}".strip())

    def _broken(self, cause: str) -> EngineError:
        if self.interpreter == installation.named_interpreter():
            message = tr(
                "LITHOSCOPE_PYTHON names {python}, which cannot run the engine: {cause}. "
                "Install Lithoscope in it, or unset the variable."
            )
            return EngineError(message.format(python=self.interpreter, cause=cause))
        message = tr("The engine is damaged: {}. Repair it under Plugins > Lithoscope > Set up.")
        return SetupNeededError(message.format(cause))


class Engine:
    """Keeps one worker warm. A call that finds it busy gets a worker of its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: Worker | None = None
        self._busy: set[Worker] = set()
        self._expiry: threading.Timer | None = None

    @property
    def busy(self) -> bool:
        return bool(self._busy)

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        feedback: QgsProcessingFeedback | None = None,
    ) -> Reply:
        interpreter = installation.engine_interpreter()
        worker = self._swap_idle(None)
        if worker and not (worker.alive and worker.interpreter == interpreter):
            worker.close()
            worker = None
        worker = worker or Worker(interpreter)
        self._busy.add(worker)
        try:
            return worker.call(name, arguments, feedback or QgsProcessingFeedback(False))
        except BaseException as error:
            # Its answer may still be on the way, and would be taken for the next call's.
            if not isinstance(error, EngineError):
                worker.close()
            raise
        finally:
            self._busy.discard(worker)
            self._rest(worker)

    def release(self) -> None:
        """Give back the memory and the open files of the warm worker."""
        self._rest(None)

    def close(self) -> None:
        for worker in list(self._busy):
            worker.close()
        self.release()

    def _rest(self, worker: Worker | None) -> None:
        if earlier := self._swap_idle(worker):
            earlier.close()

    def _swap_idle(self, worker: Worker | None) -> Worker | None:
        with self._lock:
            earlier, self._idle = self._idle, worker
            if self._expiry:
                self._expiry.cancel()
            if worker:
                self._expiry = threading.Timer(IDLE_SECONDS, self.release)
                self._expiry.daemon = True
                self._expiry.start()
            return earlier


# The workbench has its own, so that a click is answered while a long run is under way.
for_algorithms = Engine()
for_workbench = Engine()


def close_engines() -> None:
    for_algorithms.close()
    for_workbench.close()
