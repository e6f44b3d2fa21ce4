"""Figures for a person, beyond the organisers' files."""

from pathlib import Path

import numpy as np

from pan_verifier import metrics
from pan_verifier.errors import VerifierError, require
from pan_verifier.evaluation.official import Scored
from pan_verifier.odds import Floats
from pan_verifier.storage.atomic import staged

FALSE_ALARM_RATES = (0.01, 0.05)
_RELIABILITY_BINS = 10


def rank_score(scored: Scored) -> float | None:
    labels, slices = scored.truth.labels, scored.truth.ranked_slices.values()
    means = [metrics.pan_mean(labels[rows], scored.scores[rows]) for rows in slices]
    return metrics.rank_score(means) if means else None


def intervals(scored: Scored) -> dict[str, tuple[float, float]]:
    """95% bootstrap intervals of the measures that are defined."""
    labels, scores = scored.truth.labels, scored.scores
    draws = metrics.bootstrap(
        lambda rows: list(metrics.pan_measures(labels[rows], scores[rows]).values()),
        [np.flatnonzero(labels == label) for label in np.unique(labels)],
    )
    columns = zip(metrics.MEASURES, draws.T, strict=True)
    return {name: metrics.interval(column) for name, column in columns if np.isfinite(column).any()}


def plot(labels: Floats, scores: Floats, target: Path) -> None:
    """The ROC curve beside the reliability diagram, in the format of the file's suffix."""
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise VerifierError(f"{target}: a plot must be .png, .svg or .pdf")
    if len(np.unique(labels)) < 2:
        raise VerifierError("a plot needs cases of both classes")
    require("plots", "matplotlib")
    from matplotlib.figure import Figure
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import roc_curve

    figure = Figure(figsize=(9, 4.2), layout="constrained")
    roc, reliability = figure.subplots(1, 2)
    false_alarms, caught, _ = roc_curve(labels, scores)
    roc.plot(false_alarms, caught)
    roc.set_xscale("symlog", linthresh=0.01)
    roc.set(title="ROC", xlabel="False-alarm rate", ylabel="Caught", xlim=(0, 1), ylim=(0, 1.01))
    observed, claimed = calibration_curve(labels, scores.clip(0, 1), n_bins=_RELIABILITY_BINS)
    reliability.plot([0, 1], [0, 1], ":", color="grey")
    reliability.plot(claimed, observed, "o-")
    reliability.set(title="Reliability", xlabel="Mean score", ylabel="Share of class 1")
    with staged(target) as path:
        figure.savefig(path, format=target.suffix[1:].lower(), dpi=150)
