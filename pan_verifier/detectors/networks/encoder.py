"""An encoder with one logit for each token."""

from pathlib import Path

import torch
import transformers
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from pan_verifier.detectors.networks.pretrained import load_pretrained
from pan_verifier.errors import VerifierError
from pan_verifier.storage.hub import fetch
from pan_verifier.storage.specs import EncoderSpec


class EncoderNetwork(torch.nn.Module):
    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__()
        depth = {"num_hidden_layers": spec.layers} if spec.layers else {}
        self.body = load_pretrained(transformers.AutoModel, fetch(spec.checkpoint), **depth)
        if getattr(self.body, "pooler", None) is not None:
            self.body.pooler = None
        if spec.adapter:
            modules = list(spec.adapter.modules) if spec.adapter.modules else "all-linear"
            lora = LoraConfig(
                r=spec.adapter.rank, lora_alpha=spec.adapter.alpha, target_modules=modules
            )
            try:
                inject_adapter_in_model(lora, self.body)
            except ValueError as error:
                raise VerifierError(f"{spec.checkpoint.name}: {error}") from error
        self.head = torch.nn.Linear(self.body.config.hidden_size, 1)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        states = self.body(input_ids=ids, attention_mask=mask).last_hidden_state
        logits: torch.Tensor = self.head(states)
        return logits.float()

    def trained(self) -> dict[str, torch.nn.Parameter]:
        """The weights that training changes: the head, and the adapters or else everything."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def save(self, path: Path) -> None:
        path.write_bytes(
            save({name: w.detach().half().cpu() for name, w in self.trained().items()})
        )

    def restore(self, path: Path) -> None:
        try:
            weights = load_file(path)
            if odd := sorted(weights.keys() ^ self.trained().keys()):
                raise VerifierError(f"{path} does not fit its encoder: it differs in {odd[0]}")
            self.load_state_dict(weights, strict=False)
        except (SafetensorError, RuntimeError) as error:
            raise VerifierError(f"{path} is damaged: {error}") from error

    def merge_adapters(self) -> None:
        for name, module in list(self.named_modules()):
            if isinstance(module, LoraLayer):
                module.merge()
                self.set_submodule(name, module.get_base_layer())
