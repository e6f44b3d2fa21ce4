"""Trains the TF-IDF ensemble, and stores it as arrays and plain text."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from pan_verifier.chunking import chunks
from pan_verifier.detectors.ngrams import Vectoriser, ngram_keys
from pan_verifier.detectors.runtimes.base import encode
from pan_verifier.detectors.tfidf import as_matrix
from pan_verifier.errors import require
from pan_verifier.metrics import roc_auc
from pan_verifier.storage.model import TREE_FILES, files_of
from pan_verifier.storage.specs import TfidfSpec
from pan_verifier.training.recipe import TfidfRecipe

_WEIGHT_CHOICES = (1, 2, 3, 5, 8)
_TEXTS_AT_ONCE = 2000


def fit_vectoriser(texts: Sequence[str], recipe: TfidfRecipe, max_tokens: int) -> Vectoriser:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=recipe.vocabulary,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    rows = (
        ids for part in chunks(texts, _TEXTS_AT_ONCE) for ids in encode(tokenizer, part, max_tokens)
    )
    occurrences = np.concatenate([np.unique(ngram_keys(ids)) for ids in rows])
    keys, frequencies = np.unique(occurrences, return_counts=True)
    kept = np.sort(np.argsort(-frequencies, kind="stable")[: recipe.features])
    idf = np.log((1 + len(texts)) / (1 + frequencies[kept])) + 1
    return Vectoriser(tokenizer, keys[kept], idf.astype(np.float16).astype(float))


def _member(name: str, recipe: TfidfRecipe, features: int, seed: int, threads: int) -> Any:
    if name == "naive-bayes":
        return MultinomialNB(alpha=0.05)
    if name == "sgd":
        return SGDClassifier(
            loss="log_loss", alpha=2e-6, average=True, max_iter=15, tol=None, random_state=seed
        )
    require("trees", name)
    if name == "lightgbm":
        from lightgbm import LGBMClassifier

        trees = LGBMClassifier(
            n_estimators=recipe.trees,
            learning_rate=0.15,
            colsample_bytree=0.3,
            max_bin=31,
            deterministic=True,
            force_col_wise=True,
            random_state=seed,
            n_jobs=threads,
            verbose=-1,
        )
    else:
        from catboost import CatBoostClassifier

        trees = CatBoostClassifier(
            iterations=recipe.trees,
            learning_rate=0.3,
            depth=5,
            border_count=7,
            random_seed=seed,
            thread_count=threads,
            verbose=False,
            allow_writing_files=False,
        )
    # Trees are slow on, and make little of, rare n-grams.
    return make_pipeline(SelectKBest(chi2, k=min(recipe.tree_features, features)), trees)


def train_tfidf(
    name: str,
    recipe: TfidfRecipe,
    texts: Sequence[str],
    dev_texts: Sequence[str],
    folder: Path,
    *,
    seed: int,
    threads: int,
) -> tuple[TfidfSpec, VotingClassifier]:
    """Both lists hold normalised texts that alternate human and machine."""
    spec = TfidfSpec(members=dict.fromkeys(recipe.members, 1.0))
    vectoriser = fit_vectoriser(texts, recipe, spec.max_tokens)
    width = len(vectoriser.keys)

    def matrix(rows: Sequence[str]) -> Any:
        parts = (
            vectoriser.transform(part, spec.max_tokens) for part in chunks(rows, _TEXTS_AT_ONCE)
        )
        return as_matrix(list(itertools.chain.from_iterable(parts)), width)

    members = [(member, _member(member, recipe, width, seed, threads)) for member in spec.members]
    ensemble = VotingClassifier(members, voting="soft", flatten_transform=False)
    ensemble.fit(matrix(texts), np.arange(len(texts)) % 2)
    chances = ensemble.transform(matrix(dev_texts))[..., 1]
    truth = np.resize([0.0, 1.0], len(dev_texts))
    ensemble.weights = max(
        itertools.product(_WEIGHT_CHOICES, repeat=len(members)),
        key=lambda weights: roc_auc(truth, np.average(chances, 0, weights)) or 0,
    )
    spec = TfidfSpec(members=dict(zip(spec.members, map(float, ensemble.weights), strict=True)))
    _store(
        vectoriser, ensemble, {role: folder / file for role, file in files_of(name, spec).items()}
    )
    return spec, ensemble


def _store(vectoriser: Vectoriser, ensemble: VotingClassifier, files: dict[str, Path]) -> None:
    arrays: dict[str, Any] = {"keys": vectoriser.keys, "idf": vectoriser.idf.astype(np.float16)}
    for member, fitted in ensemble.named_estimators_.items():
        if member in TREE_FILES:
            arrays["tree-columns"] = fitted[0].get_support(indices=True)
        if member == "lightgbm":
            files[member].write_text(fitted[1].booster_.model_to_string(), "utf-8")
        elif member == "catboost":
            fitted[1].save_model(str(files[member]), format="json")
            trees = json.loads(files[member].read_bytes())
            trees["model_info"] = {"class_params": trees["model_info"]["class_params"]}
            files[member].write_text(json.dumps(trees, separators=(",", ":")), "utf-8")
        elif member == "sgd":
            arrays[member] = np.append(fitted.coef_, fitted.intercept_).astype(np.float16)
        else:  # naive Bayes is linear in its log-odds too
            by_class = np.column_stack([fitted.feature_log_prob_, fitted.class_log_prior_])
            arrays[member] = (by_class[1] - by_class[0]).astype(np.float16)
    files["weights"].write_bytes(save(arrays))
    files["tokenizer"].write_text(vectoriser.tokenizer.to_str(), "utf-8")
