"""A network in ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from lithoscope.errors import LithoscopeError
from lithoscope.inference.runtime import core_count, worker_count

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "directml": "DmlExecutionProvider",
    "mps": "CoreMLExecutionProvider",
}
FATAL_ONLY = 4

onnxruntime.disable_telemetry_events()


def onnx_devices() -> list[str]:
    installed = onnxruntime.get_available_providers()
    return [device for device, provider in PROVIDERS.items() if provider in installed]


def session_options() -> onnxruntime.SessionOptions:
    """Whole tiles in parallel use cores better than one tile split between them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = max(1, core_count() // worker_count())
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Planning memory for each size of edge tile costs more of it than it saves time.
    options.enable_mem_pattern = False
    options.log_severity_level = FATAL_ONLY
    return options


class OnnxRuntime:
    batch_size = 1

    def __init__(
        self, path: Path, device: str = "cpu", options: onnxruntime.SessionOptions | None = None
    ) -> None:
        self._path = path
        providers = list(dict.fromkeys([PROVIDERS[device], PROVIDERS["cpu"]]))
        try:
            self.session = onnxruntime.InferenceSession(
                str(path), options or session_options(), providers=providers
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise LithoscopeError(
                f"{path} could not be loaded as an ONNX model ({error}). Copy or export it again."
            ) from error
        # A provider whose driver is missing is dropped without an error.
        self.device = device if PROVIDERS[device] in self.session.get_providers() else "cpu"
        # DirectML takes one call at a time.
        self.workers = 1 if self.device == "directml" else worker_count()
        self._inputs = [
            (given.name, np.float16 if given.type == "tensor(float16)" else np.float32)
            for given in self.session.get_inputs()
        ]
        self._outputs = [output.name for output in self.session.get_outputs()]

    def run(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._run(self._outputs[:1], inputs)[0]

    def run_all(self, *inputs: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        return self._run(self._outputs, inputs)

    def _run(
        self, names: list[str], inputs: tuple[NDArray[np.float32], ...]
    ) -> list[NDArray[np.float32]]:
        try:
            feed = {
                name: values.astype(kind, copy=False)
                for (name, kind), values in zip(self._inputs, inputs, strict=True)
            }
            return [one.astype(np.float32, copy=False) for one in self.session.run(names, feed)]
        except Exception as error:
            raise LithoscopeError(
                f"{self._path} failed on an input of shape {inputs[0].shape} ({error}). "
                "Use a model that takes RGB tiles as batch × 3 × height × width."
            ) from error
