"""From evidence on the parts of a document to beliefs about the whole."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pan_verifier.odds import Floats, logit, sigmoid

_DRAWS = 400
# How likely a run is to end after a unit. In half of the draws none does: a tagger that is wrong
# about a writer's style is wrong throughout.
_RUN_ENDS = np.resize([0.0, 0.04], _DRAWS)
_STRONGEST_WORDS, _STRONGEST_SHARE = 50, 0.1

_LOG_PRIOR = np.log([0.4, 0.2, 0.4])  # all human, all machine, mixed
_RATES = np.linspace(0.01, 0.99, 50)
_MAX_EVIDENCE = 30.0
_TYPICAL_WORDS = 400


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
    # What the alarm is set on. It must not grow with length, or long human texts would ring it.
    suspicion: float


def in_runs(words: np.ndarray, log_odds: Floats, *, draw: bool = True) -> Posterior:
    """For a tagger, whose log-odds for each unit already take in its neighbours.

    Multiplying them along a chain would count that context many times. So each unit keeps its
    probability, and the units of a run share the random number that decides their author.
    """
    machine = sigmoid(log_odds)
    rng = np.random.default_rng(0)
    levels, counts = (np.arange(_DRAWS) + 0.5) / _DRAWS, np.zeros(_DRAWS)
    for chance, size in zip(machine, words, strict=True) if draw else ():
        counts += size * (levels < chance)
        levels = np.where(rng.random(_DRAWS) < _RUN_ENDS, rng.random(_DRAWS), levels)
    by_word = np.sort(np.repeat(log_odds, words))
    strongest = by_word[-max(_STRONGEST_WORDS, int(_STRONGEST_SHARE * len(by_word))) :]
    return Posterior(
        machine, counts / len(by_word) if draw else np.empty(0), float(strongest.mean())
    )


def independent(words: np.ndarray, evidence: Floats, *, draw: bool = True) -> Posterior:
    """The published method, for each sentence's log likelihood ratio.

    Bayes' rule updates a prior on the rate of machine sentences: flat, with weight on 0 and 1.
    """
    evidence = evidence.clip(-_MAX_EVIDENCE, _MAX_EVIDENCE)
    by_rate = np.log1p(_RATES[:, None] * np.expm1(evidence)).sum(1)
    prior = np.append(_LOG_PRIOR[:2], np.full(len(_RATES), _LOG_PRIOR[2] - math.log(len(_RATES))))
    joint = prior + np.array([0, evidence.sum(), *by_rate])
    belief = np.exp(joint - np.logaddexp.reduce(joint))
    pure = np.array([[0.0], [1.0]]) * np.ones(len(evidence))
    machine = np.vstack([pure, sigmoid(logit(_RATES)[:, None] + evidence)])
    rng = np.random.default_rng(0)
    shares = [
        np.average(rng.random(len(evidence)) < machine[rate], weights=words)
        for rate in rng.choice(len(belief), _DRAWS if draw else 0, p=belief / belief.sum())
    ]
    any_machine = float(np.logaddexp.reduce(joint[1:]) - joint[0])
    suspicion = any_machine / max(1, int(words.sum()) / _TYPICAL_WORDS)
    return Posterior((belief @ machine).clip(0, 1), np.array(shares), suspicion)
