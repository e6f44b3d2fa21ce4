"""A sequence classifier, giving the log-odds of its machine class."""

from pathlib import Path

import torch
import transformers

from pan_verifier.detectors.networks.pretrained import load_pretrained


class ClassifierNetwork(torch.nn.Module):
    def __init__(self, folder: Path, machine: int) -> None:
        super().__init__()
        self.body = load_pretrained(transformers.AutoModelForSequenceClassification, folder)
        self.machine = machine
        self.others = [index for index in range(self.body.config.num_labels) if index != machine]

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        logits = self.body(input_ids=ids, attention_mask=mask).logits.float()
        odds: torch.Tensor = logits[:, self.machine]
        if self.others:
            odds = odds - logits[:, self.others].logsumexp(-1)
        return odds[:, None, None]
