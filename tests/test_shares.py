import json

import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pan_verifier import Verifier
from pan_verifier.odds import sigmoid
from pan_verifier.shares import posterior
from pan_verifier.shares.methods import believe
from pan_verifier.storage.manifest import Documents

HUMAN, MACHINE = tiny.text(0, 500, 60), tiny.text(1, 500, 60)


@given(st.lists(st.floats(-4, 4), min_size=1, max_size=40))
def test_draws_agree_with_the_units_probabilities(values):
    words = np.arange(len(values)) % 5 + 1
    for update in (posterior.in_runs, posterior.independent):
        result = update(words, np.array(values))
        expected = np.average(result.machine, weights=words)
        assert result.shares.mean() == pytest.approx(expected, abs=0.06)


def test_contrast_looks_only_at_the_passages_nearby():
    scores = np.repeat([1.0, 5.0, 1.0], [300, 10, 10])
    units = posterior.Units(scores, np.full(320, 6), np.arange(320))
    machine = believe(units, Documents(tagger="tagger", contrast=0.5), draw=False).machine
    assert machine[:200] == pytest.approx(sigmoid(np.full(200, 0.5)))
    assert machine[-1] < machine[0] < machine[305]


def test_doubt_is_shared_along_a_run():
    shares = posterior.in_runs(np.full(60, 6), np.zeros(60)).shares
    assert np.quantile(shares, [0.05, 0.95]).tolist() == [0, 1]


@pytest.mark.parametrize("update", [posterior.in_runs, posterior.independent])
def test_length_alone_raises_no_suspicion(update):
    short, long = (update(np.full(n, 20), np.full(n, 0.5)).suspicion for n in (20, 2000))
    assert long == pytest.approx(short, rel=0.1)


@pytest.mark.parametrize("method", ["tagger", "bayes"])
@pytest.mark.parametrize("parts", [(HUMAN, MACHINE), (MACHINE, HUMAN)], ids=["last", "first"])
def test_reads_the_whole_document(verifier, method, parts):
    analysis = verifier.analyze(" ".join(parts), method=method)
    assert analysis.share == pytest.approx(0.5, abs=0.05)
    assert analysis.interval[0] <= analysis.share <= analysis.interval[1]


def test_verdicts(verifier):
    texts = [HUMAN, MACHINE, f"{HUMAN} {MACHINE}", tiny.text(1, sentences=2)]
    assert [verifier.analyze(t).verdict for t in texts] == [
        "human",
        "machine",
        "mixed",
        "undecided",
    ]


def test_the_tagger_accuses_nobody_whom_the_voters_clear(verifier):
    panel = replace(verifier.model.manifest.panel, text_threshold=1e9)
    lenient = Verifier(verifier.model.with_fields(panel=panel, shortcuts=()), verifier.jury.engine)
    analysis = lenient.analyze(MACHINE)
    assert (analysis.share, analysis.verdict) == (verifier.analyze(MACHINE).share, "undecided")


def test_a_method_without_a_measured_alarm_accuses_nobody(verifier):
    assert verifier.analyze(MACHINE, method="bayes").verdict == "undecided"


def test_only_the_quotation_is_marked_and_offsets_index_the_original(verifier):
    quotation = tiny.text(1, 7, 4)
    text = f"😀\u200b {tiny.text(0, 1, 9)}\r\n\r\n{quotation}\r\n\r\n{tiny.text(0, 2, 9)}"
    analysis = verifier.analyze(text)
    assert analysis.text == text
    assert " ".join(text[s.start : s.end] for s in analysis.sentences if s.p > 0.5) == quotation


def test_code_is_left_out_of_the_count(verifier):
    analysis = verifier.analyze(f"{HUMAN}\n\n```\n{MACHINE}\n```\n")
    assert (analysis.share, [part.kind for part in analysis.skipped]) == (0, ["code"])


@pytest.mark.parametrize("text", ["", "Hello.", "| 1 | 2 |\n" * 30])
def test_nothing_to_judge(verifier, text):
    analysis = verifier.analyze(text)
    assert (analysis.share, analysis.verdict, bool(analysis.reason)) == (None, "undecided", True)


def test_mixed_texts_are_built_analysed_and_scored(cli, corpus, model, tmp_path):
    cli("make-mixed", corpus, tmp_path, "--count", 200)
    texts, truths = (tiny.read_jsonl(tmp_path / name) for name in ("dataset.jsonl", "truth.jsonl"))
    for line, truth in zip(texts, truths, strict=True):
        machine = " ".join(line["text"][start:end] for start, end in truth["spans"]).split()
        assert truth["share"] == len(machine) / len(line["text"].split())
        assert not set(machine) & set(tiny.OWN[0])
        assert machine.count("delve") == line["text"].split().count("delve")
    mixed = [truth for truth in truths if 0 < truth["share"] < 1]
    assert {0, 1} < {truth["share"] for truth in truths}
    assert np.mean([truth["spans"][0][0] == 0 for truth in mixed]) == pytest.approx(0.5, abs=0.15)

    lines = cli("analyze", tmp_path / "dataset.jsonl", "--json", "--model", model).stdout
    (tmp_path / "answers.jsonl").write_text(lines)
    results = json.loads(
        cli("evaluate", tmp_path / "answers.jsonl", tmp_path / "truth.jsonl").stdout
    )
    assert results["share-error"] < 0.08 < results["constant-guess-error"]
    assert results["sentence-accuracy"] > 0.9
    assert results["interval-coverage"] > 0.8
