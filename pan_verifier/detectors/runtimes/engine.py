"""Chooses the device and the number of threads."""

import logging
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from joblib import cpu_count

from pan_verifier.detectors.runtimes.base import Blueprint, Runtime
from pan_verifier.errors import VerifierError

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Engine:
    """Where networks run: in torch on `torch_device` or, without one, in ONNX Runtime."""

    torch_device: str | None = None
    # joblib counts the cores that the cgroup quota and the affinity mask allow.
    threads: int = field(default_factory=cpu_count)
    _runtimes: WeakValueDictionary[str, Runtime] = field(
        default_factory=WeakValueDictionary, init=False, compare=False, repr=False
    )

    @classmethod
    def for_device(cls, device: str) -> "Engine":
        if device not in ("auto", "cpu", "cuda"):
            raise VerifierError(f"the device must be auto, cpu or cuda, not '{device}'")
        if device == "cpu" or (device == "auto" and not _has_nvidia_driver()):
            return cls()
        if (problem := _why_no_cuda()) is None:
            return cls(torch_device="cuda")
        if device == "cuda":
            raise VerifierError(f"cannot use a GPU: {problem}; use --device cpu")
        log.warning("using the CPU, because %s", problem)
        return cls()

    def open(self, blueprint: Blueprint) -> Runtime:
        """Detectors on the same network get the same runtime."""
        if (runtime := self._runtimes.get(blueprint.key)) is None:
            runtime = self._runtimes[blueprint.key] = self._start(blueprint)
        return runtime

    def _start(self, blueprint: Blueprint) -> Runtime:
        if self.torch_device:
            from pan_verifier.detectors.runtimes.on_torch import TorchRuntime

            return TorchRuntime(blueprint, self.torch_device, self.threads)
        from pan_verifier.detectors.runtimes.on_onnx import OnnxRuntime

        return OnnxRuntime(blueprint, self.threads)


def _has_nvidia_driver() -> bool:
    """Spares machines without one the seconds that importing torch takes."""
    return Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi") is not None


def _why_no_cuda() -> str | None:
    import torch

    if not torch.cuda.is_available():
        return "torch finds no CUDA device"
    try:
        probe = torch.ones(8, 8, device="cuda", dtype=torch.float16)
        (probe @ probe).softmax(0).sum().item()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0]
        return f"torch cannot run on this GPU ({cause})"
    return None
