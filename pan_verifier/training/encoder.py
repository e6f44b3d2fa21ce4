"""Fine-tunes one encoder."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import torch

from pan_verifier.detectors.base import Detector
from pan_verifier.detectors.networks.encoder import EncoderNetwork
from pan_verifier.detectors.networks.pretrained import load_tokenizer
from pan_verifier.errors import VerifierError
from pan_verifier.formats.corpus import Sample, require_both_classes
from pan_verifier.storage.hub import fetch
from pan_verifier.text.evidence import count_words, looks_like_prose
from pan_verifier.training import batches
from pan_verifier.training.loop import Run, fit, text_loss, token_loss
from pan_verifier.training.matching import Matcher
from pan_verifier.training.mining import emphasis
from pan_verifier.training.recipe import EncoderRecipe, Epochs, Matched, Share, Weights


def share_of(samples: Sequence[Sample], share: Share) -> list[Sample]:
    return [
        sample
        for sample in samples
        if zlib.crc32(ascii(sample.topic or sample.text).encode()) % share.of == share.part - 1
        and share.min_words <= count_words(sample.text) <= (share.max_words or len(sample.text))
        and (not share.prose_only or looks_like_prose(sample.text))
    ]


def train_encoder(
    name: str,
    recipe: EncoderRecipe,
    samples: Sequence[Sample],
    weights: Weights,
    run: Run,
    target: Path,
    miner: Detector | None = None,
) -> None:
    if recipe.share:
        samples = share_of(samples, recipe.share)
        require_both_classes(samples, f"the share of {name}")
    torch.manual_seed(run.seed)
    network = EncoderNetwork(recipe)
    if recipe.max_tokens > (
        limit := getattr(network.body.config, "max_position_embeddings", 2**31)
    ):
        raise VerifierError(f"{name} has only {limit} positions; lower its max_tokens")
    if recipe.start_from:
        network.restore(target.with_stem(recipe.start_from))
    tokenizer = load_tokenizer(fetch(recipe.checkpoint))
    # Each encoder gets its own draws, so that together they see more and err apart.
    plan, seed, tokens = recipe.batches, f"{run.seed}/{name}", recipe.max_tokens
    matcher = partial(Matcher, samples, weights, emphasis(samples, miner) if miner else None)
    source: Callable[[int], Iterator[batches.Batch]]
    if isinstance(plan, Epochs):
        source = partial(batches.epoch_batches, samples, tokenizer, plan, tokens, seed)
        steps, loss = batches.epoch_steps(samples, plan), text_loss(recipe.pooling, 0)
    elif isinstance(plan, Matched):
        source = partial(batches.matched_batches, matcher(), tokenizer, plan, tokens, seed)
        steps, loss = plan.steps, text_loss(recipe.pooling, plan.pairwise_loss)
    else:
        source = partial(batches.mixed_batches, matcher(), tokenizer, plan, tokens, seed)
        steps, loss = plan.steps, token_loss
    try:
        fit(
            network,
            source,
            loss,
            steps=steps,
            learning_rate=recipe.learning_rate,
            dropout=recipe.dropout,
            run=run,
        )
    except torch.OutOfMemoryError as error:
        raise VerifierError(f"{name} does not fit on the GPU; give it smaller batches") from error
    network.save(target)
