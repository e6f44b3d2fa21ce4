"""Opens ONNX files. Left alone, ONNX Runtime would start a thread for each of the host's cores."""

from collections.abc import Sequence
from pathlib import Path

import onnxruntime


def open_session(
    path: Path, options: onnxruntime.SessionOptions, disabled_optimizers: Sequence[str] = ()
) -> onnxruntime.InferenceSession:
    """A session on the CPU, with one thread for each call."""
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(
        path, options, ["CPUExecutionProvider"], disabled_optimizers=list(disabled_optimizers)
    )
