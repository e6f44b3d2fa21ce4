"""A T5 model that fills masked spans."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers

from pan_verifier.detectors.networks.pretrained import load_pretrained, load_tokenizer, pad

_SENTINEL = re.compile(r"<extra_id_\d+>")
_TOKENS_PER_FILL = 6


class Filler:
    def __init__(self, folder: Path, device: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self._device = torch.device(device)
        self._tokenizer = load_tokenizer(folder)
        self._tokenizer.encode_special_tokens = False  # the sentinels are special tokens
        self._model = load_pretrained(transformers.AutoModelForSeq2SeqLM, folder).to(self._device)

    def fill(self, masked: Sequence[str], spans: int, seed: int) -> list[list[str]]:
        """For each text with `spans` sentinels, what the model wrote for them; maybe too few."""
        ids, mask = pad([self._tokenizer.encode(text).ids for text in masked], self._device)
        stops = [
            self._tokenizer.token_to_id(f"<extra_id_{spans}>"),
            self._model.config.eos_token_id,
        ]
        with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
            torch.manual_seed(seed)
            rows = self._model.generate(
                input_ids=ids,
                attention_mask=mask,
                do_sample=True,
                max_new_tokens=_TOKENS_PER_FILL * (spans + 1),
                eos_token_id=[stop for stop in stops if stop is not None],
            )
        written = self._tokenizer.decode_batch(rows.tolist(), skip_special_tokens=False)
        return [
            [fill.strip() for fill in _SENTINEL.split(re.sub("<pad>|</s>|<unk>", "", text))[1:]]
            for text in written
        ]
