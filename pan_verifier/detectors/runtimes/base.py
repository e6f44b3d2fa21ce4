"""What detectors and runtimes know of each other."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from tokenizers import Encoding, Tokenizer

from pan_verifier.odds import Floats
from pan_verifier.storage import cache
from pan_verifier.storage.specs import Checkpoint, Record

if TYPE_CHECKING:
    import torch

# Plain int8 has one scale for all of a product's input, and is over twice as fast as one for each
# block of channels. The careful kind chooses for each product, as a decoder's outliers require.
Precision = Literal["int8", "int8-careful", "int8-blocks", "float"]

# Raise this whenever conversion changes what it writes.
_CONVERSION = 2
_MAX_CHARACTERS_PER_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    """How to build a network from token ids and a mask to a few numbers for each token."""

    build: Callable[[], "torch.nn.Module"]
    checkpoint: Checkpoint
    precision: Precision
    settings: Record
    files: Sequence[Path] = ()

    @functools.cached_property
    def key(self) -> str:
        identity = [_CONVERSION, self.precision, self.settings, cache.stamps(self.settings)]
        return cache.digest(identity, self.files)


class Runtime(Protocol):
    @property
    def tokenizer(self) -> Tokenizer: ...

    def run(self, rows: Sequence[list[int]]) -> list[Floats]:
        """The network's output for each row of token ids, whatever the other rows are."""
        ...


def frame(tokenizer: Tokenizer, encoding: Encoding, tokens: int) -> list[int]:
    """The first `tokens` tokens, between the special ones that the model expects."""
    encoding.truncate(tokens)
    return list(tokenizer.post_process(encoding).ids)


def encode(tokenizer: Tokenizer, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
    heads = [text[: max_tokens * _MAX_CHARACTERS_PER_TOKEN] for text in texts]
    room = max_tokens - tokenizer.num_special_tokens_to_add(False)
    encodings = tokenizer.encode_batch_fast(heads, add_special_tokens=False)
    return [frame(tokenizer, encoding, room) for encoding in encodings]
