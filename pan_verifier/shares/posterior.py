"""From evidence on the parts of a document to beliefs about the whole.

A document is all human, all machine, or mixed. The methods differ in what mixed means: runs of
one author (`in_runs`), or sentences drawn independently at an unknown rate (`independent`).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pan_verifier.odds import Floats, logit, sigmoid

_LOG_PRIOR = np.log([0.4, 0.2, 0.4])  # human, machine, mixed
_SWITCH_BETWEEN_SENTENCES = 0.12
_SWITCH_INSIDE_A_SENTENCE = 0.015
_RATES = np.linspace(0.01, 0.99, 50)
_DRAWS = 400
_MAX_EVIDENCE = 30.0


class Units(NamedTuple):
    """Stretches of a few words, in order, each within one sentence."""

    scores: Floats
    words: np.ndarray
    sentences: np.ndarray


@dataclass(frozen=True)
class Posterior:
    # For each unit, the probability that a machine wrote it.
    machine: Floats
    # Draws of the machine's share of the words; empty unless asked for.
    shares: Floats
    # The log-odds that a machine wrote any of it.
    log_odds: float


def in_runs(units: Units, evidence: Floats, *, draw: bool = True) -> Posterior:
    """A hidden Markov chain. `evidence` is each unit's log likelihood ratio for machine."""
    evidence = evidence.clip(-_MAX_EVIDENCE, _MAX_EVIDENCE)
    starts = np.diff(units.sentences, append=-1) != 0
    switches = np.where(starts, _SWITCH_BETWEEN_SENTENCES, _SWITCH_INSIDE_A_SENTENCE)
    filtered, belief, log_likelihood = [], 0.5, 0.0
    for ratio, switch in zip(np.exp(evidence).tolist(), switches.tolist(), strict=True):
        total = belief * ratio + 1 - belief
        log_likelihood += math.log(total)
        filtered.append(belief := belief * ratio / total)
        belief += switch * (1 - 2 * belief)

    # Backwards: the chance that a unit is machine, given the author of the next one.
    odds = logit(filtered)
    if_machine, if_human = sigmoid(odds - logit(switches)), sigmoid(odds + logit(switches))
    if_machine[-1] = if_human[-1] = filtered[-1]
    rng = np.random.default_rng(0)
    smoothed, paths, counts = [0.0], np.zeros(_DRAWS, bool), np.zeros(_DRAWS)
    for high, low, words in zip(if_machine[::-1], if_human[::-1], units.words[::-1], strict=True):
        smoothed.append(low + (high - low) * smoothed[-1])
        if draw:
            paths = rng.random(_DRAWS) < np.where(paths, high, low)
            counts += words * paths
    shares = counts / units.words.sum() if draw else np.empty(0)
    return _with_pure_documents(evidence, log_likelihood, np.array(smoothed[:0:-1]), shares)


def independent(units: Units, evidence: Floats, *, draw: bool = True) -> Posterior:
    """The published method: Bayes' rule updates a flat prior on the rate, sentence by sentence."""
    evidence = evidence.clip(-_MAX_EVIDENCE, _MAX_EVIDENCE)
    by_rate = np.log1p(_RATES[:, None] * np.expm1(evidence)).sum(1)
    total = float(np.logaddexp.reduce(by_rate))
    belief = np.exp(by_rate - total)
    machine = sigmoid(logit(_RATES)[:, None] + evidence)
    rng = np.random.default_rng(0)
    shares = [
        np.average(rng.random(len(evidence)) < machine[rate], weights=units.words)
        for rate in rng.choice(len(_RATES), _DRAWS if draw else 0, p=belief / belief.sum())
    ]
    log_likelihood = total - math.log(len(_RATES))
    return _with_pure_documents(evidence, log_likelihood, belief @ machine, np.array(shares))


def _with_pure_documents(
    evidence: Floats, log_likelihood: float, machine: Floats, shares: Floats
) -> Posterior:
    """Weighs the posterior of a mixed document against the two pure ones."""
    joint = _LOG_PRIOR + np.array([0, evidence.sum(), log_likelihood])
    all_human, all_machine, mixed = np.exp(joint - np.logaddexp.reduce(joint))
    places = (np.arange(len(shares)) + 0.5) / max(len(shares), 1)
    shares = np.where(places < all_human, 0.0, np.where(places > 1 - all_machine, 1.0, shares))
    log_odds = float(np.logaddexp(joint[1], joint[2]) - joint[0])
    return Posterior((all_machine + mixed * machine).clip(0, 1), shares, log_odds)
