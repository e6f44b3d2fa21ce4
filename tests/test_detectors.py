import json
import math
import shutil
import statistics
import sys

import pytest
import tiny
import torch
import transformers as hf

from pan_verifier import Verifier, VerifierError
from pan_verifier.detectors.binoculars import Binoculars
from pan_verifier.detectors.curvature import Curvature
from pan_verifier.detectors.detect_gpt import DetectGpt
from pan_verifier.detectors.profile import Profile
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.detectors.tfidf import Tfidf, as_matrix
from pan_verifier.odds import sigmoid
from pan_verifier.storage import specs
from pan_verifier.storage.model import files_of
from pan_verifier.training.recipe import TfidfRecipe
from pan_verifier.training.tfidf import train_tfidf

TEXTS = [tiny.text(0, sentences=2), tiny.text(1, sentences=3)]
both_runtimes = pytest.mark.parametrize(
    "engine", [Engine(), Engine(torch_device="cpu")], ids=["onnx", "torch"]
)


@pytest.fixture
def at(checkpoints):
    return lambda name: specs.Checkpoint(name=str(checkpoints / name))


def predictions(folder, text):
    """For each token after the first: its id, and the probabilities after its own prefix alone."""
    model = hf.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float64)
    ids = hf.AutoTokenizer.from_pretrained(folder)(text).input_ids
    return [
        (ids[end], model(torch.tensor([ids[:end]])).logits[0, -1].softmax(0).tolist())
        for end in range(1, len(ids))
    ]


@both_runtimes
def test_curvature_follows_its_formula(at, checkpoints, engine):
    def slowly(text):
        excess = variance = 0
        for token, chances in predictions(checkpoints / "observer", text):
            mean = sum(p * math.log(p) for p in chances)
            excess += math.log(chances[token]) - mean
            variance += sum(p * (math.log(p) - mean) ** 2 for p in chances)
        return excess / math.sqrt(variance)

    for int8, tolerance in ((False, 1e-4), (True, 0.03)):
        detector = Curvature(specs.CurvatureSpec(checkpoint=at("observer"), int8=int8), {}, engine)
        assert detector.score(TEXTS) == pytest.approx(list(map(slowly, TEXTS)), rel=tolerance)


@both_runtimes
def test_a_profile_weighs_each_token_by_its_entropy_and_surprisal(at, checkpoints, engine):
    def slowly(text):
        terms = [
            -sum(p * math.log(p) for p in chances) + 2 * math.log(chances[token])
            for token, chances in predictions(checkpoints / "observer", text)
        ]
        return sum(terms) / math.sqrt(len(terms))

    grid = {"entropies": (0, 4, 8), "surprisals": (0, 5, 40)}
    weights = tuple(e - 2 * s for e in grid["entropies"] for s in grid["surprisals"])
    spec = specs.ProfileSpec(checkpoint=at("observer"), int8=False, weights=weights, **grid)
    profile = Profile(spec, {}, engine)
    assert profile.score(TEXTS) == pytest.approx(list(map(slowly, TEXTS)), rel=1e-4)
    curvature = Curvature(specs.CurvatureSpec(checkpoint=at("observer"), int8=False), {}, engine)
    assert curvature.runtime is profile.runtime


def test_a_language_model_reads_rows_of_any_length(at):
    spec = specs.CurvatureSpec(checkpoint=at("observer"), int8=False)
    runtime = Curvature(spec, {}, Engine()).runtime
    row = list(range(10, 110))
    whole, *starts = runtime.run([row[:length] for length in (100, 1, 2, 31, 32, 33, 65)])
    for start in starts:
        assert start == pytest.approx(whole[: len(start)], abs=1e-3)
    assert [len(start) for start in starts] == [1, 2, 31, 32, 33, 65]


def test_only_the_language_model_sees_paragraphs(verifier):
    texts = [gap.join(TEXTS) for gap in (" ", "\n\n")]
    for name, spec in verifier.model.manifest.detectors.items():
        flat, laid_out = verifier.jury.detector(name).score(texts)
        assert (flat != laid_out) == isinstance(spec, specs.LanguageModelSpec)


@both_runtimes
def test_binoculars_is_its_formula_turned_round(at, checkpoints, engine):
    def slowly(text):
        observed, performed = (
            predictions(checkpoints / n, text) for n in ("observer", "performer")
        )
        log_perplexity = statistics.mean(-math.log(q[token]) for token, q in performed)
        cross_entropy = statistics.mean(
            -sum(p * math.log(q) for p, q in zip(ps, qs, strict=True))
            for (_, ps), (_, qs) in zip(observed, performed, strict=True)
        )
        return log_perplexity / cross_entropy

    spec = specs.BinocularsSpec(checkpoint=at("observer"), performer=at("performer"), int8=False)
    assert Binoculars(spec, {}, engine).score(TEXTS) == pytest.approx(
        [-slowly(t) for t in TEXTS], rel=1e-4
    )


@pytest.fixture
def detect_gpt(at):
    spec = specs.DetectGptSpec(checkpoint=at("observer"), filler=at("t5"), rewrites=4, int8=False)
    return DetectGpt(spec, {}, Engine())


def test_detect_gpt_follows_its_formula(detect_gpt, checkpoints):
    def log_prob(text):
        return statistics.mean(
            math.log(p[t]) for t, p in predictions(checkpoints / "observer", text)
        )

    detect_gpt.filler.fill = lambda masked, spans, seed: [["the dog"] * spans for _ in masked]
    others = [log_prob(rewrite) for rewrite in detect_gpt.rewrite(TEXTS[0])]
    expected = (log_prob(TEXTS[0]) - statistics.mean(others)) / statistics.stdev(others)
    assert len(others) == 4
    assert detect_gpt.score(TEXTS[::-1])[1] == pytest.approx(expected, abs=1e-3)


def test_a_filler_that_fills_too_little_is_retried_a_few_times(detect_gpt):
    calls, fill = [], detect_gpt.filler.fill

    def short_of_fills(masked, spans, seed):
        calls.append(seed)
        return [fills[: spans - 1] for fills in fill(masked, spans, seed)]

    detect_gpt.filler.fill = short_of_fills
    assert detect_gpt.score(TEXTS[:1]).tolist() == [0]
    assert len(calls) == 3


def test_the_stored_ensemble_is_the_voting_classifier(tmp_path):
    texts = [
        f"{row['text']} {tiny.text(n % 3 % 2, n, n % 9)}" for n, row in enumerate(tiny.corpus(60))
    ]
    recipe = TfidfRecipe(members=["naive-bayes", "sgd", "lightgbm", "catboost"], trees=10)
    spec, ensemble = train_tfidf("t", recipe, texts[:100], texts[100:], tmp_path, seed=0, threads=1)
    detector = Tfidf(
        spec, {role: tmp_path / f for role, f in files_of("t", spec).items()}, Engine()
    )
    vectoriser = detector._vectoriser
    features = as_matrix(vectoriser.transform(texts, 1024), len(vectoriser.keys))
    assert sigmoid(detector.score(texts)) == pytest.approx(
        ensemble.predict_proba(features)[:, 1], abs=2e-3
    )


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(VerifierError, match=r"pip install '\.\[trees\]'"):
        Tfidf(specs.TfidfSpec(members={"lightgbm": 1}), {}, Engine())


def test_a_classifier_gives_the_chance_of_its_machine_label(checkpoints):
    folder = checkpoints / "classifier"
    results = hf.pipeline("text-classification", str(folder), device="cpu")(TEXTS, top_k=None)
    expected = [next(r["score"] for r in result if r["label"] == "Fake") for result in results]
    assert Verifier.load(folder, device="cpu").score(TEXTS) == pytest.approx(expected, abs=0.03)


def test_unclear_labels_need_an_option(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints / "classifier", tmp_path / "c")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"id2label": {0: "A", 1: "B"}}))
    with pytest.raises(VerifierError, match="--machine-label with one of: A, B"):
        Verifier.load(folder)
    a, b = (Verifier.load(folder, machine_label=label).score(TEXTS)[0] for label in "AB")
    assert a == pytest.approx(1 - b)


def test_zero_shot_models_take_other_language_models(checkpoints):
    names = [str(checkpoints / "observer"), str(checkpoints / "performer")]
    verifier = Verifier.load("binoculars", language_models=names, device="cpu")
    spec = verifier.model.manifest.detectors["binoculars"]
    assert [spec.checkpoint.name, spec.performer.name] == names
    assert 0 < verifier.compare(*TEXTS) < 1
