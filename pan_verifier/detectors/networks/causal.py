"""Causal language models, reduced to a few numbers for each token. The first token gets zeros."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn.functional import pad

from pan_verifier.detectors.networks.pretrained import load_pretrained, load_tokenizer
from pan_verifier.errors import VerifierError


def _next_token_log_probs(model: Any, ids: torch.Tensor) -> torch.Tensor:
    """Padding is on the right, where a causal model cannot see it, so nothing is masked."""
    # Without any mask, transformers looks for packed sequences in a way that ONNX cannot express.
    output = model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False)
    logits: torch.Tensor = output.logits
    return logits.float().log_softmax(-1)


def _of_actual_tokens(log_probs: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    return log_probs.gather(-1, pad(ids[:, 1:], (0, 1))[..., None])[..., 0]


def _by_token(*columns: torch.Tensor) -> torch.Tensor:
    return pad(torch.stack(columns, -1)[:, :-1], (0, 0, 1, 0))


class SurpriseNetwork(torch.nn.Module):
    """Each token's log-probability, and the mean and variance that the model expects of it."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = load_pretrained(transformers.AutoModelForCausalLM, folder)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        log_probs = _next_token_log_probs(self.model, ids)
        terms = log_probs.exp() * log_probs
        mean = terms.sum(-1)
        variance = (terms * log_probs).sum(-1) - mean * mean
        return _by_token(_of_actual_tokens(log_probs, ids), mean, variance)


class BinocularsNetwork(torch.nn.Module):
    """The performer's surprise at each token, and at what the observer would have written."""

    def __init__(self, observer: Path, performer: Path) -> None:
        super().__init__()
        if load_tokenizer(observer).get_vocab(False) != load_tokenizer(performer).get_vocab(False):
            raise VerifierError("Binoculars needs two models with the same tokenizer")
        self.observer = load_pretrained(transformers.AutoModelForCausalLM, observer)
        self.performer = load_pretrained(transformers.AutoModelForCausalLM, performer)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        observed = _next_token_log_probs(self.observer, ids)
        performed = _next_token_log_probs(self.performer, ids)
        cross_entropy = -(observed.exp() * performed).sum(-1)
        return _by_token(-_of_actual_tokens(performed, ids), cross_entropy)
