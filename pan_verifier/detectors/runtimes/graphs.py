"""Finds and adds the weights of an ONNX graph."""

from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

Matrix = NDArray[np.float32]


def weighted_nodes(model: ir.Model, operator: str, position: int) -> list[tuple[ir.Node, Matrix]]:
    """Nodes whose input at `position` is a matrix of fp32 weights, each with that matrix."""
    return [
        (node, tensor.numpy())
        for node in model.graph
        if node.op_type == operator
        and (value := node.inputs[position]) is not None
        and (tensor := value.const_value) is not None
        and (tensor.dtype, tensor.shape.rank()) == (ir.DataType.FLOAT, 2)
    ]


def constant(model: ir.Model, name: str, values: NDArray[Any]) -> ir.Value:
    value = ir.val(name, const_value=ir.tensor(values, name=name))
    model.graph.register_initializer(value)
    return value
