"""Finds how much precision each product of a network needs, once its outliers are evened out.

This is SmoothQuant (Xiao et al., 2023): an input channel is divided by a number, and its weights
are multiplied by the same, which leaves the product as it was.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx_ir as ir
import onnxruntime
from numpy.typing import NDArray

from pan_verifier.detectors.runtimes.graphs import Matrix, constant, weighted_nodes
from pan_verifier.detectors.runtimes.sessions import open_session


class Plan(NamedTuple):
    """The names of the products for plain int8 and for fp32. The others get int8 in blocks."""

    plain: list[str]
    exact: list[str]


def smooth(
    model: ir.Model, ids: NDArray[np.int64], scratch: Path, plain_below: float, exact_above: float
) -> Plan:
    """Sorts the products by their error on `ids`, and rescales those that get plain int8."""
    products = weighted_nodes(model, "MatMul", 1)
    sources = {value for node, _ in products if (value := node.inputs[0])}
    seen = _observe(model, sources, ids, scratch)
    plan = Plan([], [])
    for node, weights in products:
        inputs = seen[node.inputs[0]].reshape(-1, len(weights))
        peaks = abs(inputs).max(0)
        # A channel that is quiet here may be loud in another text. After a ReLU, most are silent.
        usual = np.median(peaks[peaks > 0]) if peaks.any() else 1
        scales = np.sqrt(peaks.clip(min=usual + 1e-6) / _size(weights, 1))
        scaled = weights * scales[:, None]
        error = _int8_error(inputs / scales, scaled)
        if error > exact_above:
            plan.exact.append(str(node.name))
        elif error < plain_below:
            plan.plain.append(str(node.name))
            shrink = constant(model, f"{node.name}/shrink", 1 / scales)
            evened = ir.node("Mul", [node.inputs[0], shrink])
            node.prepend(evened)
            node.replace_input_with(0, evened.outputs[0])
            node.replace_input_with(1, constant(model, f"{node.name}/scaled", scaled))
    return plan


def _observe(
    model: ir.Model, values: set[ir.Value], ids: NDArray[np.int64], scratch: Path
) -> dict[ir.Value | None, Matrix]:
    """What the values hold when the network reads `ids`."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        count = len(model.graph.outputs)
        model.graph.outputs.extend(values)
        ir.save(model, path := Path(folder) / "probe.onnx", external_data="probe.data")
        while len(model.graph.outputs) > count:
            model.graph.outputs.pop()
        session = open_session(path, onnxruntime.SessionOptions())
        return dict(zip(values, session.run([v.name for v in values], {"ids": ids}), strict=True))


def _size(values: Matrix, axis: int) -> Matrix:
    return np.asarray(np.sqrt(np.square(values).mean(axis)).clip(min=1e-6))


def _int8_error(inputs: Matrix, weights: Matrix) -> float:
    """The product's relative error, averaged over tokens, under the rounding of plain int8."""

    def rounded(values: Matrix, step: Matrix | np.float32) -> Matrix:
        step = np.maximum(step, 1e-12)
        return np.asarray((values / step).round() * step)

    exact = inputs @ weights
    rough = rounded(inputs, np.ptp(inputs) / 255) @ rounded(weights, abs(weights).max(0) / 64)
    return float((_size(rough - exact, 1) / _size(exact, 1)).mean())
