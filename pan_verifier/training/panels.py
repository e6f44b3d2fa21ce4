"""Fits a panel to detectors' scores on texts that alternate human and machine."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from pan_verifier import metrics, voting
from pan_verifier.odds import Floats, sigmoid
from pan_verifier.storage.manifest import ByLength, Panel, Shortcut, Sum, Voter
from pan_verifier.training.recipe import Groups, ShortcutRecipe

_RIDGE = 0.2
_FIRST_GUESS = 1.0
# No fit may silence a detector or turn it round.
_LEAST_WEIGHT = 1e-3
_UNDECIDED_BANDS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)

Scores = Mapping[str, Floats]


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], positive: Sequence[bool]) -> Floats:
    """The best weights under a ridge, for a loss that also gives its gradient."""

    def penalised(weights: Floats) -> tuple[float, Floats]:
        value, gradient = loss(weights)
        return value + _RIDGE * float(weights @ weights) / 2, gradient + _RIDGE * weights

    bounds = [(_LEAST_WEIGHT if flag else None, None) for flag in positive]
    fitted = minimize(penalised, np.full(len(bounds), _FIRST_GUESS), jac=True, bounds=bounds)
    return np.asarray(fitted.x, np.float64)


def _log_loss(margins: Floats) -> tuple[float, Floats]:
    """For margins that should be large: the loss, and its slope in each."""
    return float(np.logaddexp(0, -margins).sum()), -sigmoid(-margins)


def _slopes(signed: Floats) -> tuple[float, float]:
    """The two positive weights that make `signed @ weights` the best log-odds."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        value, slopes = _log_loss(signed @ weights)
        return value, slopes @ signed

    return _two(_minimise(loss, [True, True]))


def _by_length(values: Floats, lengths: Floats) -> list[Floats]:
    return [values * (1 - lengths), values * lengths]


def _two(values: Floats) -> ByLength:
    return float(values[0]), float(values[1])


class _Design:
    """One sum's standardised scores, each as a column for short texts and one for long ones."""

    def __init__(self, groups: list[list[str]], scores: Scores, lengths: Floats) -> None:
        self._groups = groups
        means = np.array([np.mean([scores[name] for name in group], 0) for group in groups])
        self._centres, self._scales = means.mean(1), means.std(1).clip(min=1e-9)
        rows = [*((means.T - self._centres) / self._scales).T, np.ones_like(lengths)]
        self.matrix = np.column_stack([part for row in rows for part in _by_length(row, lengths)])
        self.positive = [True] * 2 * len(groups) + [False] * 2

    def to_sum(self, fitted: Floats) -> Sum:
        slopes = fitted[:-2].reshape(-1, 2) / self._scales[:, None]
        weights = {
            name: _two(slope / len(group))
            for group, slope in zip(self._groups, slopes, strict=True)
            for name in group
        }
        return Sum(weights=weights, bias=_two(fitted[-2:] - self._centres @ slopes))


def fit_voter(sums: Groups, scores: Scores, lengths: Floats) -> Voter:
    """One fit serves both jobs: to label each text, and to order each pair."""
    designs = [_Design(groups, scores, lengths) for groups in sums]
    cuts = np.cumsum([len(design.positive) for design in designs])[:-1]
    signs = np.resize([-1.0, 1.0], len(lengths))

    def loss(weights: Floats) -> tuple[float, Floats]:
        parts = [d.matrix @ w for d, w in zip(designs, np.split(weights, cuts), strict=True)]
        odds = np.logaddexp.reduce(parts)
        on_texts, text_slopes = _log_loss(signs * odds)
        on_pairs, pair_slopes = _log_loss(odds[1::2] - odds[0::2])
        slopes = signs * (text_slopes + np.repeat(pair_slopes, 2))
        gradients = [
            slopes * np.exp(p - odds) @ d.matrix for d, p in zip(designs, parts, strict=True)
        ]
        return on_texts + on_pairs, np.concatenate(gradients)

    fitted = _minimise(loss, [flag for design in designs for flag in design.positive])
    return Voter(sums=[d.to_sum(w) for d, w in zip(designs, np.split(fitted, cuts), strict=True)])


def fit_text_slopes(margins: Floats, labels: Floats) -> tuple[float, float]:
    """How fast confidence grows below the threshold and above it. Neither changes a verdict."""
    pooled = voting.pool(margins)
    sides = np.column_stack([pooled.clip(max=0), pooled.clip(min=0)])
    return _slopes(sides * (2 * labels - 1)[:, None])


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
        pair_slope=_slopes(np.column_stack(columns)),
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
    groups: Mapping[str, Groups],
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


def fit_shortcut(
    early: tuple[Panel, Floats], full: tuple[Panel, Floats], plan: ShortcutRecipe
) -> Shortcut | None:
    """The narrowest margins at which few enough new cases change sides by ending early.

    Both panels come with their log-odds.
    """
    (panel, odds), (full_panel, full_odds) = early, full
    sides = np.sign(voting.pool(voting.pair_margins(full_odds)))
    flagged = voting.pool(full_odds - full_panel.text_threshold) > 0
    margins = odds - panel.text_threshold
    pair = metrics.conformal_threshold((-sides * voting.pair_margins(odds)).min(0), plan.errors)
    below = metrics.conformal_threshold(np.where(flagged, -margins.max(0), 0), plan.errors)
    if pair is None or below is None:
        return None  # too few cases to vouch for any margin
    # No allowance here: a shortcut must not accuse where the full panel would not.
    above = float(margins.min(0)[~flagged].max(initial=0))
    least = plan.least_margin
    clear_text = (max(least / 2, below), max(least / 2, above))
    return Shortcut(
        panel=panel, tokens=plan.tokens, clear_pair=max(least, pair), clear_text=clear_text
    )


def no_laxer(earlier: Shortcut, later: Shortcut) -> Shortcut:
    """Only hard cases reach a later shortcut, and dev has too few to narrow its margins."""
    both = np.array([earlier.clear_text, later.clear_text])
    pair = max(earlier.clear_pair, later.clear_pair)
    return replace(later, clear_pair=pair, clear_text=_two(both.max(0)))
