"""Turns a torch network into a quantised ONNX file."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers

from pan_verifier.detectors.networks.pretrained import load_tokenizer
from pan_verifier.detectors.runtimes.base import Blueprint, encode
from pan_verifier.detectors.runtimes.sessions import open_session
from pan_verifier.errors import VerifierError
from pan_verifier.storage.hub import fetch

_OPSET = 17
# Model-written, in several registers, to show each channel's usual size.
_PROBE = (
    "The committee met on Tuesday, 4 March, to discuss why prices had risen so fast. \"I don't "
    'know what we can do," said the owner of a small shop near the river.\n\nHowever, recent '
    "studies (see Table 2) suggest that careful planning may reduce costs by 15%. She opened the "
    "door and smiled; it was raining again! We propose a method for estimating the mass of distant "
    "galaxies, and show that it's robust to noise. Would you buy this phone again? In my opinion, "
    "students learn best when they work together, because they can share ideas."
)
_PROBE_TOKENS = 128


def convert(blueprint: Blueprint, network_file: Path, tokenizer_file: Path) -> None:
    tokenizer = load_tokenizer(fetch(blueprint.checkpoint))
    tokenizer_file.write_text(tokenizer.to_str(), "utf-8")
    probe = np.array(encode(tokenizer, [_PROBE], _PROBE_TOKENS), np.int64)
    with tempfile.TemporaryDirectory(dir=network_file.parent) as scratch, _silence():
        from pan_verifier.detectors.runtimes.quantise import quantise

        path = Path(scratch) / "float.onnx"
        try:
            _export(blueprint.build(), torch.tensor(probe), path)
            if blueprint.precision != "float":
                path = quantise(path, probe, blueprint.precision)
            _optimise(path, network_file)
        except (VerifierError, OSError):
            raise
        except Exception as error:  # ONNX Runtime's exceptions have no base of their own
            raise VerifierError(
                f"cannot convert {blueprint.checkpoint.name} for the CPU: {str(error)[:300]}"
            ) from error


def _optimise(source: Path, target: Path) -> None:
    """Fuses steps once, not at every start. Nothing at this level depends on the CPU."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    # Weights in a file of their own are mapped into memory, not read.
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", f"{target.name}.data"
    )
    # This fusion is slower than the two steps that it replaces.
    open_session(source, options, disabled_optimizers=["SkipLayerNormFusion"])


def _export(network: torch.nn.Module, example: torch.Tensor, target: Path) -> None:
    for module in network.modules():
        if isinstance(module, transformers.PreTrainedModel):
            module.set_attn_implementation("eager")  # the others export with slow guards for NaN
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
