"""Turns a torch network into a quantised ONNX file."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch

from pan_verifier.detectors.networks.pretrained import load_tokenizer
from pan_verifier.detectors.runtimes.base import Blueprint
from pan_verifier.errors import VerifierError
from pan_verifier.storage.hub import fetch

_OPSET = 17
_BLOCK = 64
_INT8_ARITHMETIC = 4


def convert(blueprint: Blueprint, network_file: Path, tokenizer_file: Path) -> None:
    tokenizer = load_tokenizer(fetch(blueprint.checkpoint))
    tokenizer_file.write_text(tokenizer.to_str(), "utf-8")
    example = torch.tensor([tokenizer.encode("A few words to trace the network with.").ids])
    with tempfile.TemporaryDirectory(dir=network_file.parent) as scratch, _silence():
        from onnxruntime.quantization import QuantType, quantize_dynamic
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        exact = Path(scratch) / "float.onnx"
        try:
            _export(blueprint.build(), example, exact)
        except RuntimeError as error:
            raise VerifierError(
                f"cannot convert {blueprint.checkpoint.name} for the CPU: {str(error)[:300]}"
            ) from error
        if blueprint.precision == "int8":
            # Seven-bit weights cannot saturate on CPUs without VNNI, so all CPUs agree.
            quantize_dynamic(
                exact,
                network_file,
                op_types_to_quantize=["MatMul"],
                per_channel=True,
                reduce_range=True,
                weight_type=QuantType.QInt8,
                use_external_data_format=True,
            )
            return
        graph = onnx.load(exact)
        if blueprint.precision == "int8-blocks":
            quantiser = MatMulNBitsQuantizer(
                graph, bits=8, block_size=_BLOCK, is_symmetric=True, accuracy_level=_INT8_ARITHMETIC
            )
            quantiser.process()
            graph = quantiser.model.model
        # Weights in a file of their own are mapped into memory, not read.
        onnx.save(graph, network_file, save_as_external_data=True, location="network.onnx.data")


def _export(network: torch.nn.Module, example: torch.Tensor, target: Path) -> None:
    with torch.no_grad():
        torch.onnx.export(
            network.eval(),
            (example,),
            str(target),
            input_names=["ids"],
            output_names=["output"],
            dynamic_axes={"ids": {1: "tokens"}},
            opset_version=_OPSET,
            dynamo=False,  # tracing takes seconds, where the newer exporter takes minutes
        )


@contextmanager
def _silence() -> Iterator[None]:
    """The exporter and the quantisers give advice that users cannot act on."""
    # With a handler in place, importing them cannot set up the caller's root logger.
    logging.root.addHandler(placeholder := logging.NullHandler())
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
        logging.root.removeHandler(placeholder)
