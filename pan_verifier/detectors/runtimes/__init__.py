"""Runs networks: ONNX Runtime on a CPU, torch on a GPU."""

import os

# ONNX Runtime starts reporting to its makers as it is imported, unless this is set first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
