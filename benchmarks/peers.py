"""The peers of the speed benchmark, on plain transformers in fp32. Their heads are untrained."""

import time

import torch
import transformers as hf

from pan_verifier.storage.hub import fetch
from pan_verifier.storage.specs import Checkpoint

DETECTOR = Checkpoint(
    name="openai-community/roberta-base-openai-detector",
    revision="6cba99c003b711c7fe94f8a3aa2be35a792cb6fa",
)

hf.logging.set_verbosity_error()
hf.logging.disable_progress_bar()


def encoder_seconds(checkpoint, texts, device, layers=None):
    """One text at a time or in length-sorted batches, whichever a probe finds faster."""
    folder = fetch(checkpoint)
    depth = {"num_hidden_layers": layers} if layers else {}
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    model = hf.AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=torch.float32, **depth
    )
    model.to(device).eval()
    ordered = sorted(texts, key=len)

    @torch.inference_mode()
    def seconds(sample, size):
        began = time.perf_counter()
        for at in range(0, len(sample), size):
            batch = tokenizer(
                sample[at : at + size],
                padding=True,
                truncation=True,
                max_length=512,
                return_tensors="pt",
            )
            model(**batch.to(device)).logits.cpu()
        return time.perf_counter() - began

    seconds(ordered[:1], 1)
    sizes = (1, 8) if device == "cpu" else (1, 64)
    probe = ordered[len(ordered) // 4 :][: sizes[-1]]
    return seconds(ordered, min(sizes, key=lambda size: seconds(probe, size)))


def pipeline_seconds(texts, device):
    classify = hf.pipeline(
        "text-classification", str(fetch(DETECTOR)), device=device, dtype=torch.float32
    )
    classify(texts[0], truncation=True)
    began = time.perf_counter()
    classify(texts, truncation=True, max_length=512)
    return time.perf_counter() - began
