import json
from pathlib import Path

import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from pan_verifier import evaluate, metrics

EXAMPLES = Path(__file__).parent / "data" / "evaluator-examples"


@pytest.mark.parametrize(
    ("year", "stem", "flags"),
    [
        ("2024", "evaluation", []),
        ("2025", "evaluation", []),
        ("2025", "optimized", ["--optimize-score", "-o", "optimized.json"]),
    ],
)
def test_writes_the_organisers_files(cli, tmp_path, year, stem, flags):
    folder = EXAMPLES / year
    result = cli("evaluate", folder / "answers.jsonl", folder / "truth.jsonl", tmp_path, *flags)
    for name in (f"{stem}.json", f"{stem}.prototext"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()
    assert result.stdout.strip() == (folder / f"{stem}.json").read_text()


@pytest.mark.parametrize(
    ("truth", "scores", "expected"),
    [
        (
            [1, 1, 1, 1, 0, 0, 0, 0],
            [0.9, 0.8, 0.5, 0.3, 0.1, 0.2, 0.5, 0.7],
            [0.781, 0.802, 0.625, 0.571, 0.588, 0.674],
        ),
        ([0, 0, 1, 1], [0.5, 0.1, 0.9, 0.5], [0.875, 0.870, 0.750, 0.667, 0.714, 0.775]),
    ],
)
def test_known_values(truth, scores, expected):
    measures = metrics.pan_measures(np.array(truth), np.array(scores))
    assert [round(value, 3) for value in measures.values()] == expected


@given(st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0, 0.2, 0.5, 0.7, 1]))))
def test_agrees_with_scikit_learn(cases):
    truth, scores = np.array([(0, 0.2), (1, 0.5), *cases]).T
    measures = metrics.pan_measures(truth, scores)
    assert measures["roc-auc"] == pytest.approx(roc_auc_score(truth, scores))
    assert measures["f1"] == pytest.approx(f1_score(truth, scores > 0.5))


def test_joins_by_id_and_reports_gaps_and_doubles(cli, tmp_path, truth):
    lines = [{"id": f"c{n}", "is_human": n % 2} for n in range(7, 0, -1)]
    answers = tiny.write_jsonl(tmp_path / "a.jsonl", [{"id": "c1", "is_human": 0}, *lines])
    result = cli("evaluate", answers, truth)
    assert json.loads(result.stdout) == evaluate(answers, truth)
    assert json.loads(result.stdout)["c@1"] == round((7 + 7 / 8) / 8, 3)
    assert "1 id ('c1') answered more than once" in result.stderr
    assert "1 id ('c0') with no answer" in result.stderr
    assert "rank score: " in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"id": "other", "is_human": 1}, "the truth has no id 'other'"),
        ({"id": "c0", "is_human": float("nan")}, "'is_human' is nan"),
        ({"id": "c0", "label": 1}, "'is_human' is missing"),
    ],
)
def test_refuses_bad_answers(cli, tmp_path, truth, line, message):
    result = cli("evaluate", tiny.write_jsonl(tmp_path / "a.jsonl", [line]), truth)
    assert result.exit_code == 2
    assert f"a.jsonl, line 1: {message}" in result.stderr


def test_flags_and_extras(cli, tmp_path):
    files = EXAMPLES / "2025" / "answers.jsonl", EXAMPLES / "2025" / "truth.jsonl"
    extras = "--detection", "--bootstrap", "--plot", tmp_path / "plot.png"
    result = cli("evaluate", *files, tmp_path / "out", "-p", "-s", *extras)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["evaluation.json"]
    assert list(json.loads(result.stdout)) == [*metrics.MEASURES, "confusion"]
    assert "false alarms reached" in result.stderr
    assert "95% interval" in result.stderr
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_tied_scores_stay_together():
    truth = np.array([0] * 100 + [1] * 4)
    scores = np.array([0.1] * 97 + [0.9] * 3 + [0.9, 0.9, 0.95, 0.1])
    assert metrics.detection_at(truth, scores, 0.01) == (0.25, 0.0)
    assert metrics.detection_at(truth, scores, 0.05) == (0.75, 0.03)


def test_conformal_threshold_keeps_its_rate():
    assert metrics.texts_needed(0.01) == 99
    assert metrics.conformal_threshold(np.zeros(98), 0.01) is None
    rng = np.random.default_rng(0)
    rates = [1 - metrics.conformal_threshold(rng.random(99), 0.05) for _ in range(2000)]
    assert np.mean(rates) == pytest.approx(0.05, abs=0.002)


def test_compare_tells_real_differences_from_chance(cli, dataset, truth, model, checkpoints):
    others = "--model", checkpoints / "classifier", "--model", f"{model}/."
    rows = cli("compare", dataset, truth, "--model", model, *others).stdout.splitlines()[2:]
    assert " best " in rows[0]
    assert "within chance" in rows[1]
    assert "classifier" in rows[2]
    assert " worse " in rows[2]
