"""ONNX Runtime sessions, with telemetry, logging and worker threads disabled."""

import os

import numpy as np
from numpy.typing import NDArray

from models.inference.probability import Float64Array

# Read when the library loads. The Windows build ignores it and emits one ETW event at import;
# the call below disables later events.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

GRAPH_INPUT = "X"
STAGE_PREFIX = "stage_"
_LOG_SEVERITY_FATAL = 4


class OnnxSession:
    """A loaded graph. Several threads may run it at once."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Optimizing doubles the load time of these small graphs, and makes no run faster.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = _LOG_SEVERITY_FATAL
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]

    def run(self, matrix: NDArray[np.float32]) -> dict[str, Float64Array]:
        """Run the graph on the [patients, columns] `matrix`, and return every output by name."""
        values = self._session.run(self.output_names, {GRAPH_INPUT: matrix})
        return {
            name: np.asarray(value, dtype=np.float64)
            for name, value in zip(self.output_names, values, strict=True)
        }
