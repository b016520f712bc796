"""The engine as a process that QGIS keeps warm. They talk in lines of JSON.

In: `{"call": NAME, "arguments": {...}}`, one at a time, and `{"cancel": true}`.
Out: any number of `progress`, `say` and `warn` lines, then a `result`, an `error` or `cancelled`.
"""

import _thread
import json
import os
import pkgutil
import queue
import signal
import sys
import threading
import time
import traceback
from typing import Any, TextIO

from lithoscope import progress
from lithoscope.errors import LithoscopeError, MissingExtraError
from lithoscope.tools.declaration import TOOLS
from lithoscope.tools.description import plain

# What QGIS may call besides the tools.
REQUESTS = {
    "prepare": "lithoscope.workbench.readiness:prepare",
    "save_weights": "lithoscope.workbench.readiness:save_weights",
    "describe_model": "lithoscope.workbench.models:describe_model",
    "describe_image": "lithoscope.workbench.surveys:describe_image",
    "describe_survey": "lithoscope.workbench.surveys:describe_survey",
    "styles": "lithoscope.workbench.surveys:styles",
    "measure": "lithoscope.workbench.surveys:measure",
    "store_measures": "lithoscope.workbench.surveys:store_measures",
    "copy_survey": "lithoscope.workbench.changes:copy_survey",
    "changes": "lithoscope.workbench.changes:changes",
    "follow_crack": "lithoscope.workbench.crack_paths:follow_crack",
    "study_view": "lithoscope.workbench.outlining:study_view",
    "outline": "lithoscope.workbench.outlining:outline",
}
PROGRESS_STEP = 0.002
# How long a tool may take to unwind once QGIS has gone.
ORPHAN_SECONDS = 10

Message = dict[str, Any]


class Worker(progress.Listener):
    def __init__(self, incoming: TextIO, outgoing: TextIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = threading.Lock()
        self._calls: queue.SimpleQueue[tuple[Message, threading.Event] | None] = queue.SimpleQueue()
        self._running: threading.Event | None = None
        self._reported = 0.0

    def advance(self, fraction: float) -> None:
        if abs(fraction - self._reported) >= PROGRESS_STEP:
            self._reported = fraction
            self._send({"progress": float(fraction)})

    def say(self, message: str) -> None:
        self._send({"say": message})

    def warn(self, message: str) -> None:
        self._send({"warn": message})

    def serve(self) -> None:
        signal.signal(signal.SIGINT, lambda *_: self._stop_if_cancelled())
        threading.Thread(target=self._listen, daemon=True).start()
        with progress.listening(self):
            while job := self._calls.get():
                self._send(self._answer(*job))

    def _listen(self) -> None:
        cancelled = threading.Event()
        for line in self._incoming:
            message = json.loads(line)
            if "call" in message:
                cancelled = threading.Event()
                self._calls.put((message, cancelled))
            else:
                cancelled.set()
                _thread.interrupt_main()
        cancelled.set()
        _thread.interrupt_main()
        self._calls.put(None)
        time.sleep(ORPHAN_SECONDS)
        os._exit(1)

    def _stop_if_cancelled(self) -> None:
        """Once only, so that the tool's own clean-up is not interrupted in turn."""
        if self._running is not None and self._running.is_set():
            self._running = None
            raise KeyboardInterrupt

    def _answer(self, message: Message, cancelled: threading.Event) -> Message:
        self._reported = 0.0
        try:
            try:
                self._running = cancelled
                self._stop_if_cancelled()
                return _call(message["call"], message["arguments"])
            finally:
                self._running = None
        except KeyboardInterrupt:
            return {"cancelled": True}
        except MissingExtraError as error:
            return {"error": str(error), "extra": error.extra}
        except LithoscopeError as error:
            return {"error": str(error)}
        except ImportError as error:
            return {"error": str(error), "broken": True}
        except Exception:
            return {"error": f"A fault in Lithoscope. Please report it.\n{traceback.format_exc()}"}

    def _send(self, message: Message) -> None:
        line = json.dumps(message) + "\n"
        with self._writing:
            self._outgoing.write(line)
            self._outgoing.flush()


def _call(name: str, arguments: Message) -> Message:
    if name in TOOLS:
        result = TOOLS[name].function(**arguments)
        return {"result": plain(result), "summary": result.summary()}
    return {"result": plain(pkgutil.resolve_name(REQUESTS[name])(**arguments))}


def main() -> None:
    # The pipes move off the standard streams. A native library's print would corrupt the output,
    # and on Windows a pending read of standard input blocks the loading of libraries.
    incoming = os.fdopen(os.dup(0), encoding="utf-8")
    outgoing = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    Worker(incoming, outgoing).serve()
    sys.stderr.flush()
    # The listening thread may still hold `incoming`, which an orderly exit would wait for.
    os._exit(0)


if __name__ == "__main__":
    main()
