"""Causal language models, reduced to a few numbers for each token. The first token gets zeros."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn.functional import pad

from pan_verifier.detectors.networks.pretrained import load_pretrained, load_tokenizer
from pan_verifier.errors import VerifierError

# Sums over the vocabulary are twice as fast on parts of a text that fit the CPU's cache.
_PARTS = 32


def _logits(model: Any, ids: torch.Tensor) -> torch.Tensor:
    """Padding is on the right, where a causal model cannot see it, so nothing is masked."""
    # Without any mask, transformers looks for packed sequences in a way that ONNX cannot express.
    output = model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False)
    logits: torch.Tensor = output.logits
    return logits.float()


def _by_token(
    measure: Callable[..., list[torch.Tensor]], ids: torch.Tensor, *logits: torch.Tensor
) -> torch.Tensor:
    """`measure` gets the tokens that follow, and each model's log-probabilities for them."""
    following = pad(ids[:, 1:], (0, 1))[..., None]
    parts = []
    for start, end in pairwise(ids.shape[1] * part // _PARTS for part in range(_PARTS + 1)):
        log_probs = (values[:, start:end].log_softmax(-1) for values in logits)
        parts.append(torch.cat(measure(following[:, start:end], *log_probs), -1))
    return pad(torch.cat(parts, 1)[:, :-1], (0, 0, 1, 0))


def _surprise(tokens: torch.Tensor, log_probs: torch.Tensor) -> list[torch.Tensor]:
    terms = log_probs.exp() * log_probs
    mean = terms.sum(-1, keepdim=True)
    variance = (terms * log_probs).sum(-1, keepdim=True) - mean * mean
    return [log_probs.gather(-1, tokens), mean, variance]


def _cross_surprise(
    tokens: torch.Tensor, observed: torch.Tensor, performed: torch.Tensor
) -> list[torch.Tensor]:
    return [-performed.gather(-1, tokens), -(observed.exp() * performed).sum(-1, keepdim=True)]


class SurpriseNetwork(torch.nn.Module):
    """Each token's log-probability, and the mean and variance that the model expects of it."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = load_pretrained(transformers.AutoModelForCausalLM, folder)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        return _by_token(_surprise, ids, _logits(self.model, ids))


class BinocularsNetwork(torch.nn.Module):
    """The performer's surprise at each token, and at what the observer would have written."""

    def __init__(self, observer: Path, performer: Path) -> None:
        super().__init__()
        if load_tokenizer(observer).get_vocab(False) != load_tokenizer(performer).get_vocab(False):
            raise VerifierError("Binoculars needs two models with the same tokenizer")
        self.observer = load_pretrained(transformers.AutoModelForCausalLM, observer)
        self.performer = load_pretrained(transformers.AutoModelForCausalLM, performer)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        return _by_token(
            _cross_surprise, ids, _logits(self.observer, ids), _logits(self.performer, ids)
        )
