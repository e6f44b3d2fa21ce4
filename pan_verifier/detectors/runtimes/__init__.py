"""Runs networks: ONNX Runtime on a CPU, torch on a GPU."""
