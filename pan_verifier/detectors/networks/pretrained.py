"""Opens checkpoints with transformers: safetensors only, and never their own code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from tokenizers import Tokenizer

from pan_verifier.errors import VerifierError

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_pretrained(auto_class: Any, folder: Path, **config: Any) -> Any:
    """The checkpoint in fp32. A missing weight is an error, where transformers would invent one."""
    try:
        model, report = auto_class.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **config,
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise VerifierError(f"cannot load the checkpoint in {folder}: {error}") from error
    # A pooler matters only under a classifier, whose own weights are then missing too.
    if missing := sorted(key for key in report["missing_keys"] if "pooler." not in key):
        raise VerifierError(f"the checkpoint in {folder} lacks weights, such as {missing[0]}")
    return model.eval()


def load_tokenizer(folder: Path) -> Tokenizer:
    """The checkpoint's tokenizer as transformers sets it up, free of transformers."""
    try:
        wrapper = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise VerifierError(f"cannot load the tokenizer in {folder}: {error}") from error
    tokenizer: Tokenizer = wrapper.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" or "</s>" in a text is just text
    return tokenizer


def pad(rows: Sequence[Sequence[int]], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids padded on the right, and the mask that hides the padding."""
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
    lengths = torch.tensor([len(row) for row in rows])
    mask = torch.arange(ids.shape[1]) < lengths[:, None]
    return ids.to(device), mask.long().to(device)
