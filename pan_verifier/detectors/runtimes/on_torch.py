"""The GPU runtime: batches sorted by length, in half precision where that is safe."""

from collections.abc import Sequence

import torch

from pan_verifier.detectors.networks.pretrained import load_tokenizer, pad
from pan_verifier.detectors.runtimes.base import Blueprint
from pan_verifier.errors import VerifierError
from pan_verifier.odds import Floats
from pan_verifier.storage.hub import fetch

_ENCODER_BATCH_TOKENS = 32768
# A decoder holds a whole vocabulary of logits for each token.
_DECODER_BATCH_TOKENS = 4096


class TorchRuntime:
    def __init__(self, blueprint: Blueprint, device: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self.tokenizer = load_tokenizer(fetch(blueprint.checkpoint))
        self._device = torch.device(device)
        # The outliers that rule out plain int8 also come close to overflowing fp16.
        robust = blueprint.precision == "int8"
        dtype = torch.float16 if robust and self._device.type == "cuda" else torch.float32
        self._batch_tokens = _ENCODER_BATCH_TOKENS if robust else _DECODER_BATCH_TOKENS
        self._latest: dict[tuple[int, ...], Floats] = {}
        try:
            self._network = blueprint.build().to(self._device, dtype).eval()
        except torch.OutOfMemoryError as error:
            raise VerifierError("the model does not fit on the GPU; use --device cpu") from error

    def run(self, rows: Sequence[list[int]]) -> list[Floats]:
        # Detectors that share this network ask for the same rows in turn.
        outputs, distinct = self._latest, set(map(tuple, rows))
        if not outputs.keys() >= distinct:
            outputs = self._latest = self._compute(sorted(distinct, key=len, reverse=True))
        return [outputs[tuple(row)] for row in rows]

    def _compute(self, waiting: list[tuple[int, ...]]) -> dict[tuple[int, ...], Floats]:
        # Results stay on the device until the end, so the next batch is prepared while one runs.
        launched = []
        while waiting:
            batch = waiting[: max(1, self._batch_tokens // len(waiting[0]))]
            try:
                with torch.inference_mode():
                    launched.append((batch, self._network(*pad(batch, self._device))))
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise VerifierError("the GPU is out of memory; use --device cpu") from error
                self._batch_tokens = len(batch) // 2 * len(batch[0])
            else:
                del waiting[: len(batch)]
        return {
            row: output[: len(row)]
            for batch, tensor in launched
            for row, output in zip(batch, tensor.cpu().double().numpy(), strict=True)
        }
