import itertools
import json
import random
from collections import Counter

import numpy as np
import pytest
import tiny
from sklearn.model_selection import cross_val_score

from pan_verifier import MachineTextClassifier, Verifier, VerifierError, train
from pan_verifier.catalogue import find_model
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.formats.corpus import Sample
from pan_verifier.text.normalise import normalise
from pan_verifier.training import loop
from pan_verifier.training.matching import Matcher
from pan_verifier.training.mining import emphasis
from pan_verifier.training.recipe import read_recipe, shipped_recipes
from pan_verifier.training.splits import read_splits, split

LINEAR = '[detectors.words]\nkind = "tfidf"\nmembers = ["sgd"]\n'
QUICK = 'learning_rate = 0.01\nbatches = { kind = "epochs", epochs = 1, batch_texts = 8 }'


def one_encoder(checkpoints, steps):
    return (
        f'[detectors.bert]\nkind = "encoder"\ncheckpoint.name = "{checkpoints / "bert"}"\n'
        f"adapter = {{}}\ndropout = true\n"
        f'batches = {{ kind = "matched", steps = {steps}, batch_tokens = 128 }}'
    )


def assert_tells_pairs_apart(folder):
    cases = [(tiny.text(1, seed), tiny.text(0, seed)) for seed in range(900, 910)]
    for engine in (Engine(), Engine(torch_device="cpu")):
        assert all(v.answer > 0.5 for v in Verifier(find_model(folder), engine).judge(cases))


def test_default_recipe(model):
    assert_tells_pairs_apart(model)
    assert [path.name for path in model.parent.iterdir() if path.name[0] == "."] == []


def test_drafts_are_left_out_of_the_model(model):
    assert [path.name for path in model.iterdir() if "draft" in path.name] == []
    detectors = find_model(model).manifest.detectors
    assert detectors["roberta"].checkpoint == detectors["tagger"].checkpoint


def test_mining_draws_the_misjudged_texts_of_each_generator_most():
    class ByNumber:
        def score(self, texts, tokens):
            return np.array([float(text) for text in texts])

    groups = [(0, "human", 0), (1, "easy", 100), (1, "hard", -100)]
    samples = [
        Sample(text=str(offset + n), label=label, generator=generator)
        for label, generator, offset in groups
        for n in range(10)
    ]
    factors = emphasis(samples, ByNumber())
    human, easy, hard = factors.reshape(3, 10)
    assert (np.diff(human) > 0).all()
    assert easy.tolist() == hard.tolist() == human[::-1].tolist()
    matcher, rng = Matcher(samples, {}, factors), random.Random(0)
    drawn = Counter(matcher.draw(0, rng).text for _ in range(2000))
    assert drawn["9"] > 4 * drawn["0"]


def test_paper_recipe(train_with, checkpoints):
    voters = ["bert", "roberta", "electra"]
    sections = [f'[detectors.{n}]\ncheckpoint.name = "{checkpoints / n}"\n{QUICK}' for n in voters]
    folder, report = train_with("\n".join(['extends = "paper"', *sections]))
    assert_tells_pairs_apart(folder)
    assert (report.measured_on, list(report.measures)) == (
        "test",
        [*voters, "the vote", "rule label"],
    )
    assert all(report.measures[voter]["roc-auc"] > 0.95 for voter in voters)


def test_hybrid_paper_recipe(train_with, checkpoints):
    sections = [
        f'[detectors.deberta-{n}]\ncheckpoint.name = "{checkpoints / "deberta"}"\n'
        f"layers = 1\n{QUICK}\n"
        f"share = {{ part = {n % 4 + 1}, of = 4, min_words = 20, prose_only = true }}"
        for n in range(1, 13)
    ]
    head = 'extends = "hybrid-paper"\ncalibration.pairs = 20\ndetectors.tfidf.trees = 5'
    folder, _ = train_with("\n".join([head, *sections]))
    assert_tells_pairs_apart(folder)
    weights = find_model(folder).manifest.panel.voters["hybrid"].sums[0].weights
    assert len({weights[f"deberta-{n}"] for n in range(1, 13)}) == 1
    text = [tiny.text(0, sentences=30)]
    on_onnx, on_torch = (
        Verifier(find_model(folder), engine).jury.detector("deberta-1").score(text)
        for engine in (Engine(), Engine(torch_device="cpu"))
    )
    assert on_onnx == pytest.approx(on_torch, abs=0.1)


def test_users_combine_detectors_without_code(train_with, model, checkpoints):
    theirs = checkpoints / "classifier"
    folder, report = train_with(f"""
        voters.blend = ["old", "theirs", "words"]
        detectors.old = {{ kind = "trained", model = "{model}", detector = "bert" }}
        detectors.theirs = {{ kind = "classifier", checkpoint.name = "{theirs}" }}
        {LINEAR}""")
    assert (folder / "old.safetensors").read_bytes() == (model / "bert.safetensors").read_bytes()
    assert report.measures["blend"]["c@1"] == 1


def test_a_stopped_run_ends_with_the_same_weights(
    train_with, corpus, checkpoints, tmp_path, monkeypatch
):
    whole, _ = train_with(one_encoder(checkpoints, 12))
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    steps = []

    def stop_once(task, done, total):
        if task == "Training bert":
            steps.append(done)
            if len(steps) == 5:
                raise KeyboardInterrupt

    arguments = corpus, tmp_path / "model", whole.parent / "recipe.toml"
    with pytest.raises(KeyboardInterrupt):
        train(*arguments, device="cpu", progress=stop_once)
    assert not (tmp_path / "model").exists()
    train(*arguments, device="cpu", progress=stop_once)
    assert steps == list(range(1, 13))
    assert (tmp_path / "model/bert.safetensors").read_bytes() == (
        whole / "bert.safetensors"
    ).read_bytes()


def test_a_time_budget_ends_training(train_with, checkpoints):
    folder, _ = train_with(one_encoder(checkpoints, 10**9), minutes=0.005)
    assert list(find_model(folder).manifest.detectors) == ["bert"]


def test_the_command_prints_a_table_and_guards_its_target(cli, corpus, tmp_path):
    (tmp_path / "r.toml").write_text(LINEAR, "utf-16")
    arguments = "train", corpus, tmp_path / "m", "--recipe", tmp_path / "r.toml"
    assert "roc-auc" in cli(*arguments).stdout
    assert "--overwrite" in cli(*arguments).stderr
    assert cli(*arguments, "--overwrite").exit_code == 0
    assert "is not a model" in cli("train", corpus, tmp_path, "--overwrite").stderr


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_read(name):
    assert read_recipe(name).used()


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (LINEAR + "tres = 5", "unknown field `tres`"),
        ('voters.a = ["other"]\n' + LINEAR, "'other' is not among the detectors"),
        ('extends = "defaults"', "'extends' must be one of"),
        (
            'extends = "default"\ndetectors.bert.start_from = "bert"',
            "'bert' would have to be made before itself",
        ),
        ('extends = "default"\ndetectors.bert.mine_with = "nobody"', "'nobody' is not among"),
        ("seed = ", "r.toml"),
    ],
)
def test_bad_recipes_name_the_cause(tmp_path, recipe, message):
    (tmp_path / "r.toml").write_text(recipe)
    with pytest.raises(VerifierError, match=message):
        read_recipe(tmp_path / "r.toml")


def test_splits_share_no_topic():
    samples = [Sample(text=r["text"], label=r["label"], topic=r["topic"]) for r in tiny.corpus(50)]
    parts = split(samples, (0.6, 0.2, 0.2), seed=1)
    assert [len(part) for part in parts] == [60, 20, 20]
    for one, other in itertools.combinations(parts, 2):
        assert not {s.topic for s in one} & {s.topic for s in other}


def test_pan_2025_files_bring_their_own_dev_set(tmp_path):
    tiny.write_jsonl(tmp_path / "train.jsonl", tiny.corpus(5))
    tiny.write_jsonl(tmp_path / "val.jsonl", tiny.corpus(2, start=5))
    assert list(map(len, read_splits(tmp_path, None, (0.9, 0.1, 0), 0))) == [10, 4, 0]


def test_partners_share_the_genre_where_they_can():
    samples = [Sample(text="", label=label, genre=genre) for label in (0, 1) for genre in "ab"]
    matcher, rng = Matcher(samples, {}), random.Random(0)
    assert {(h.genre, m.genre) for h, m in (matcher.pair(rng) for _ in range(50))} == {
        ("a", "a"),
        ("b", "b"),
    }


def test_calibrate_keeps_the_rate_on_a_shifted_population(cli, model, verifier, tmp_path):
    def formal_human(seed):
        return f"{tiny.text(1, seed, 4)} {tiny.text(0, seed, 2)}"

    known = tiny.write_jsonl(
        tmp_path / "h.jsonl", [{"text": formal_human(n)} for n in range(2000, 2199)]
    )
    assert (
        cli("calibrate", known, "--fpr", 0.05, "-o", tmp_path / "m", "--model", model).exit_code
        == 0
    )
    new = [formal_human(seed) for seed in range(1000, 1400)]
    calibrated = Verifier.load(tmp_path / "m", device="cpu")
    assert sum(score > 0.5 for score in verifier.score(new)) > 200
    assert 4 <= sum(score > 0.5 for score in calibrated.score(new)) <= 40
    assert sum(calibrated.analyze(text).verdict in ("mixed", "machine") for text in new) <= 40


def test_calibrate_says_how_many_texts_it_needs(cli, model, tmp_path):
    known = tiny.write_jsonl(
        tmp_path / "h.jsonl", [{"text": tiny.text(0, n % 30)} for n in range(200)]
    )
    result = cli("calibrate", known, "-o", tmp_path / "m", "--model", model)
    assert "needs at least 99 different human texts of prose, and there are 30" in result.stderr


def test_calibrate_refits_probabilities_from_both_classes(cli, corpus, model, verifier, tmp_path):
    cli("calibrate", corpus, "-o", tmp_path / "m", "--model", model)
    slopes = find_model(tmp_path / "m").manifest.panel.text_slopes
    assert slopes != verifier.model.manifest.panel.text_slopes


def test_make_pairs(cli, corpus, model, tmp_path):
    for name in "ab":
        cli("make-pairs", corpus, tmp_path / name, "--count", 10)
    assert (tmp_path / "a/dataset.jsonl").read_bytes() == (
        tmp_path / "b/dataset.jsonl"
    ).read_bytes()
    assert "--overwrite" in cli("make-pairs", corpus, tmp_path / "a").stderr
    cases, truths = (tiny.read_jsonl(tmp_path / "a" / n) for n in ("dataset.jsonl", "truth.jsonl"))
    for case, truth in zip(cases, truths, strict=True):
        human, machine = (case["text1"], case["text2"])[:: 1 if truth["is_human"][0] else -1]
        variant = truth["source_id"].split("/")[0]
        assert (human.isascii(), machine.isascii()) == (
            variant != "unicode-both",
            "unicode" not in variant,
        )
        assert not set(normalise(human).split()) & set(tiny.OWN[1])
        assert (len(human.split()) == 35) == (variant == "short")
    cli("predict", tmp_path / "a", tmp_path / "out", "--model", model)
    results = json.loads(
        cli("evaluate", tmp_path / "out/predictions.jsonl", tmp_path / "a/truth.jsonl").stdout
    )
    assert [measures["c@1"] for measures in results["_sources"].values()] == [1] * 4


@pytest.mark.parametrize("recalibrate", [False, True])
def test_the_classifier_drops_into_cross_validation(model, recalibrate):
    rows = tiny.corpus(9, start=700)
    texts, labels = [r["text"] for r in rows], [["human", "AI"][r["label"]] for r in rows]
    classifier = MachineTextClassifier(model, recalibrate=recalibrate)
    for scoring in ("accuracy", "roc_auc"):
        assert cross_val_score(classifier, texts, labels, cv=3, scoring=scoring).mean() > 0.9
