"""Shrinks a network's ONNX graph from fp32 to int8."""

from math import inf
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
from numpy.typing import NDArray
from onnx_ir.passes.common import RemoveUnusedNodesPass
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from pan_verifier.detectors.runtimes.base import Precision
from pan_verifier.detectors.runtimes.graphs import constant, weighted_nodes
from pan_verifier.detectors.runtimes.smoothing import smooth

_BLOCK = 64
_INT8_ARITHMETIC = 4
# A product gets plain int8 if its error there is below the first limit, and fp32 above the second.
# Those above make the huge values of a decoder's first token, which all other tokens then read.
_LIMITS = {"int8": (inf, inf), "int8-careful": (0.025, 0.1), "int8-blocks": (0, inf)}


def quantise(source: Path, probe: NDArray[np.int64], precision: Precision) -> Path:
    """Consumes `source`, to spare the disk, and writes the result beside it."""
    model = ir.load(source)
    source.unlink()
    plan = smooth(model, probe, source.parent, *_LIMITS[precision])
    _halve_embeddings(model)
    RemoveUnusedNodesPass()(model)
    for weights in model.graph.initializers.values():
        weights.shape = None  # the quantiser transposes some, against any shape on record
    path = source.with_name("prepared.onnx")
    ir.save(model, path, external_data="prepared.data")
    del model
    if plan.plain:  # an empty list would mean all
        # Seven-bit weights cannot saturate on CPUs without VNNI, so all CPUs agree.
        quantize_dynamic(
            path,
            path := source.with_name("plain.onnx"),
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=plan.plain,
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
            use_external_data_format=True,
        )
    if precision != "int8":
        blocks = MatMulNBitsQuantizer(
            onnx.load(path),
            bits=8,
            block_size=_BLOCK,
            is_symmetric=True,
            accuracy_level=_INT8_ARITHMETIC,
            nodes_to_exclude=plan.exact,
        )
        blocks.process()
        path = source.with_name("blocks.onnx")
        onnx.save(blocks.model.model, path, save_as_external_data=True, location="blocks.data")
    return path


def _halve_embeddings(model: ir.Model) -> None:
    """They are mapped from disk, and each new word brings more of them into memory."""
    for node, table in weighted_nodes(model, "Gather", 0):
        half = constant(model, f"{node.name}/half", table.astype(np.float16))
        rows = ir.node("Gather", [half, node.inputs[1]], node.attributes)
        widened = ir.node("Cast", rows.outputs, {"to": ir.DataType.FLOAT})
        node.prepend([rows, widened])
        node.outputs[0].replace_all_uses_with(widened.outputs[0])
