"""Fits a panel to detectors' scores on texts that alternate human and machine."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from pan_verifier import metrics, voting
from pan_verifier.odds import Floats, sigmoid
from pan_verifier.storage.manifest import ByLength, Panel, Shortcut, Voter

_RIDGE = 1.0
# No fit may silence a detector or turn it round.
_LEAST_WEIGHT = 1e-3
_UNDECIDED_BANDS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)

Scores = Mapping[str, Floats]


def logistic(signed: Floats, positive: int) -> Floats:
    """Weights that make `signed @ weights` large; the first `positive` of them stay above zero."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = signed @ weights
        value = np.logaddexp(0, -margins).sum() + _RIDGE * (weights @ weights) / 2
        return float(value), _RIDGE * weights - sigmoid(-margins) @ signed

    bounds = [(_LEAST_WEIGHT if at < positive else None, None) for at in range(signed.shape[1])]
    start = np.full(signed.shape[1], _LEAST_WEIGHT)
    return np.asarray(minimize(loss, start, jac=True, bounds=bounds).x, np.float64)


def _by_length(values: Floats, lengths: Floats) -> list[Floats]:
    return [values * (1 - lengths), values * lengths]


def _two(values: Floats) -> ByLength:
    return float(values[0]), float(values[1])


def _signs(count: int) -> Floats:
    return np.resize([-1.0, 1.0], count)


def fit_voter(groups: Sequence[Sequence[str]], scores: Scores, lengths: Floats) -> Voter:
    """One logistic fit serves both jobs: to label each text, and to order each pair."""
    means = [np.mean([scores[name] for name in group], 0) for group in groups]
    centres, scales = np.mean(means, 1), np.std(means, 1).clip(min=1e-9)
    standard = [
        *((m - c) / s for m, c, s in zip(means, centres, scales, strict=True)),
        np.ones_like(lengths),
    ]
    design = np.column_stack([part for values in standard for part in _by_length(values, lengths)])
    signed = np.vstack([design * _signs(len(design))[:, None], design[1::2] - design[0::2]])
    *fitted, bias = logistic(signed, 2 * len(groups)).reshape(-1, 2)
    slopes = np.array(fitted) / scales[:, None]
    weights = {
        name: _two(slope / len(group))
        for group, slope in zip(groups, slopes, strict=True)
        for name in group
    }
    return Voter(weights=weights, bias=_two(bias - centres @ slopes))


def fit_text_slopes(margins: Floats, labels: Floats) -> tuple[float, float]:
    """How fast confidence grows below the threshold and above it. Neither changes a verdict."""
    pooled = voting.pool(margins)
    sides = np.column_stack([pooled.clip(max=0), pooled.clip(min=0)])
    return _two(logistic(sides * (2 * labels - 1)[:, None], 2))


def fit_confidence(panel: Panel, odds: Floats, lengths: Floats, false_alarms: float) -> Panel:
    """Sets the panel's threshold and slopes from the log-odds of the voters who decide."""
    medians = np.median(odds, 0)[0::2]
    conformal = metrics.conformal_threshold(medians, false_alarms)
    # However clean the dev set, a text is never flagged on less than even odds.
    threshold = max(0.0, float(medians.max()) if conformal is None else conformal)
    margins = -voting.pair_margins(odds)
    columns = _by_length(voting.pool(margins), voting.pair_lengths(lengths))
    panel = replace(
        panel,
        pair_slope=_two(logistic(np.column_stack(columns), 2)),
        text_threshold=threshold,
        text_slopes=fit_text_slopes(odds - threshold, np.resize([0.0, 1.0], odds.shape[1])),
    )
    banded = [replace(panel, pair_undecided=band) for band in _UNDECIDED_BANDS]
    return max(
        banded, key=lambda p: pair_measures(voting.pair_answers(p, margins, lengths))["mean"] or 0
    )


def pair_measures(answers: Floats) -> metrics.Measures:
    """PAN's measures over both orders of each pair, for answers where above 0.5 is right."""
    return metrics.pan_measures(
        np.repeat([1.0, 0.0], len(answers)), np.append(answers, 1 - answers)
    )


def fit_panel(
    groups: Mapping[str, Sequence[Sequence[str]]],
    scores: Scores,
    lengths: Floats,
    false_alarms: float,
    early: bool,
) -> tuple[Panel, Floats]:
    """The panel, and the log-odds of the voters who decide: in an `early` one, the quorum."""
    panel = Panel(
        voters={name: fit_voter(terms, scores, lengths) for name, terms in groups.items()}
    )
    deciding = voting.quorum(panel) if early else None
    odds = voting.log_odds(list(panel.voters.values())[:deciding], scores, lengths)
    return fit_confidence(panel, odds, lengths, false_alarms), odds


def fit_shortcut(panel: Panel, odds: Floats, tokens: int | None, errors: float) -> Shortcut | None:
    """The narrowest margins at which at most `errors` of new cases would end here wrongly."""
    wrong_pairs = voting.pair_margins(odds).min(0)
    margins = odds - panel.text_threshold
    limits = [
        metrics.conformal_threshold(wrong_pairs, errors),
        metrics.conformal_threshold(-margins[:, 1::2].max(0), errors),
    ]
    if limits[0] is None or limits[1] is None:
        return None  # too few cases to vouch for any margin
    worst_human = float(margins[:, 0::2].min(0).max())
    return Shortcut(
        panel=panel,
        tokens=tokens,
        clear_pair=max(0.0, limits[0]),
        clear_text=(max(0.0, limits[1]), max(0.0, worst_human)),
    )
