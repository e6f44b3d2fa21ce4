"""The optimiser's loop, with checkpoints from which a stopped run carries on exactly."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from pan_verifier.detectors.networks.encoder import EncoderNetwork
from pan_verifier.detectors.networks.pretrained import pad
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.storage.atomic import staged
from pan_verifier.training.batches import Batch

_WARM_UP = 0.05
_CHECKPOINT_SECONDS = 60
_LABEL_SMOOTHING = 0.01

Loss = Callable[[torch.Tensor, torch.Tensor, Batch], torch.Tensor]


@dataclass(frozen=True, kw_only=True)
class Run:
    """What one detector's training needs besides its recipe and its texts."""

    seed: int
    engine: Engine
    checkpoint: Path
    seconds: float | None
    on_step: Callable[[int, int], None]


def text_loss(pooling: str, pairwise: float) -> Loss:
    def loss(logits: torch.Tensor, mask: torch.Tensor, batch: Batch) -> torch.Tensor:
        scores = logits[:, 0] if pooling == "first" else (logits * mask).sum(1) / mask.sum(1)
        labels = torch.tensor(batch.labels, device=scores.device).float()
        if not pairwise:
            return binary_cross_entropy_with_logits(scores, labels)
        # Corpora hold mislabelled texts; smoothing stops them from dominating late steps.
        smoothed = labels + _LABEL_SMOOTHING * (1 - 2 * labels)
        alone = binary_cross_entropy_with_logits(scores, smoothed)
        return (1 - pairwise) * alone + pairwise * softplus(scores[0::2] - scores[1::2]).mean()

    return loss


def token_loss(logits: torch.Tensor, mask: torch.Tensor, batch: Batch) -> torch.Tensor:
    rows = [torch.tensor(row, device=logits.device) for row in batch.labels]
    labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
    return binary_cross_entropy_with_logits(logits[labels >= 0], labels[labels >= 0].float())


def fit(
    network: EncoderNetwork,
    batches_from: Callable[[int], Iterator[Batch]],
    loss_of: Loss,
    *,
    steps: int,
    learning_rate: float,
    dropout: bool,
    run: Run,
) -> None:
    """AdamW with warm-up and linear decay, over the steps or the time budget if that is less."""
    device = torch.device(run.engine.torch_device or "cpu")
    torch.set_num_threads(run.engine.threads)
    network.to(device).train(dropout)
    if device.type == "cpu":
        network.body.set_attn_implementation("eager")  # the fused kernel's backward pass is slower
    bf16 = _has_bf16(device)
    if bf16:
        _halve_frozen_matrices(network)
    weights = network.trained()
    optimiser = torch.optim.AdamW(weights.values(), lr=learning_rate, fused=True)
    step, spent = _resume(run.checkpoint, weights, optimiser)
    saved = time.monotonic()
    began = saved - spent
    for batch in batches_from(step):
        done = max((step + 0.5) / steps, spent / run.seconds if run.seconds else 0)
        if done >= 1:
            break
        optimiser.param_groups[0]["lr"] = learning_rate * min(
            done / _WARM_UP, (1 - done) / (1 - _WARM_UP)
        )
        torch.manual_seed(run.seed + step)
        ids, mask = pad(batch.rows, device)
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            logits = network(ids, mask)[..., 0]
        loss = loss_of(logits, mask, batch)
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        step, spent = step + 1, time.monotonic() - began
        if time.monotonic() - saved > _CHECKPOINT_SECONDS:
            _save(run.checkpoint, weights, optimiser, step, spent)
            saved = time.monotonic()
        run.on_step(step, steps)


def _has_bf16(device: torch.device) -> bool:
    """Emulated bf16 is far slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _halve_frozen_matrices(network: torch.nn.Module) -> None:
    """Autocast would otherwise convert them again at every step, and the adapters' inputs too."""
    for module in network.modules():
        if isinstance(module, torch.nn.Linear) and not module.weight.requires_grad:
            module.bfloat16()
        if hasattr(module, "cast_input_dtype_enabled"):
            setattr(module, "cast_input_dtype_enabled", False)  # noqa: B010


def _save(
    path: Path,
    weights: dict[str, torch.nn.Parameter],
    optimiser: torch.optim.Optimizer,
    step: int,
    spent: float,
) -> None:
    tensors = {"progress": torch.tensor([step, spent], dtype=torch.float64)}
    for name, weight in weights.items():
        tensors[name] = weight.detach()
        tensors |= {f"{name}/{key}": value for key, value in optimiser.state[weight].items()}
    with staged(path) as temporary:
        temporary.write_bytes(save(tensors))


def _resume(
    path: Path, weights: dict[str, torch.nn.Parameter], optimiser: torch.optim.Optimizer
) -> tuple[int, float]:
    if not path.exists():
        return 0, 0.0
    tensors = load_file(path)
    step, spent = tensors.pop("progress").tolist()
    for entry, tensor in tensors.items():
        name, _, key = entry.partition("/")
        if key:
            optimiser.state[weights[name]][key] = tensor.to(weights[name].device)
        else:
            weights[name].data.copy_(tensor)
    return int(step), spent
