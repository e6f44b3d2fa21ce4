"""Fits a model's verdicts to a user's own texts."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from pan_verifier import metrics
from pan_verifier.errors import VerifierError
from pan_verifier.formats import files, records
from pan_verifier.formats.corpus import Sample, find_part, read_corpus
from pan_verifier.formats.documents import find_documents, read_documents
from pan_verifier.jury import Jury, prepare
from pan_verifier.progress import Progress
from pan_verifier.storage.manifest import Documents
from pan_verifier.storage.model import Model
from pan_verifier.text.evidence import why_no_evidence
from pan_verifier.text.normalise import flatten
from pan_verifier.training.calibration import Scorer
from pan_verifier.training.documents import fit_alarm
from pan_verifier.training.panels import fit_text_slopes

log = logging.getLogger(__name__)


def read_known_texts(paths: Sequence[Path]) -> list[Sample]:
    """Documents and records without a label count as human."""
    samples = []
    for given in paths:
        is_corpus = find_part(given, "train") or (given / "machines").is_dir()
        for path in [given] if is_corpus else find_documents([given]):
            if is_corpus or files.suffix_of(path) in records.SUFFIXES:
                samples += read_corpus(path, default_label=0)
                continue
            for document in read_documents([path]):
                if document.problem:
                    raise VerifierError(document.problem)
                samples.append(Sample(text=document.text, label=0))
    return samples


def recalibrate(jury: Jury, samples: Sequence[Sample], rate: float, progress: Progress) -> Model:
    """A model that flags a new text like the human ones with a probability of at most `rate`."""
    manifest = jury.model.manifest
    # A repeated text is no further evidence, and one that gets 0.5 anyway cannot be flagged.
    distinct = {flatten(text := prepare(sample.text)): (text, sample) for sample in samples}
    usable = {t: s for t, s in distinct.values() if not why_no_evidence(t, manifest.scripts)}
    labels = np.array([sample.label for sample in usable.values()], np.float64)
    humans = [sample.text for sample in usable.values() if sample.label == 0]
    if len(humans) < (needed := metrics.texts_needed(rate)):
        raise VerifierError(
            f"a false-alarm rate of {rate:g} needs at least {needed} different human texts "
            f"of prose, and there are {len(humans)}; add texts or raise --fpr"
        )
    scorer = Scorer(jury, list(usable), progress)
    panel = manifest.panel
    odds = scorer.log_odds(panel)
    panel = replace(
        panel, text_threshold=metrics.conformal_threshold(np.median(odds, 0)[labels == 0], rate)
    )
    if labels.any():
        panel = replace(panel, text_slopes=fit_text_slopes(odds - panel.text_threshold, labels))
    log.info("calibrated on %d human and %d machine texts", len(humans), labels.sum())
    documents = manifest.documents or {"bayes": Documents()}
    return jury.model.with_fields(
        description=f"Calibrated for a false-alarm rate of {rate:g} on {len(humans)} human texts",
        panel=panel,
        # The guarantee is for the full panel's score, so single texts may not end earlier.
        shortcuts=tuple(replace(shortcut, clear_text=None) for shortcut in manifest.shortcuts),
        documents={m: fit_alarm(jury, humans, d, rate, progress) for m, d in documents.items()},
    )
