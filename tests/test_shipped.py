"""The shipped models on the real checkpoints. All texts but one are model-written."""

import random
import re
import subprocess
from pathlib import Path

import pytest
import tiny
import torch
from msgspec.structs import asdict

from pan_verifier import Verifier
from pan_verifier.catalogue import find_model
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.storage.model import shipped_names
from pan_verifier.text.distort import disguise
from pan_verifier.training.recipe import read_recipe

ROOT = Path(__file__).parents[1]
PAIRS = tiny.read_jsonl(ROOT / "sample_inputs" / "dataset.jsonl")
EVERYDAY = [PAIRS[0]["text1"], PAIRS[1]["text2"], PAIRS[2]["text1"]]
CHATBOT = [PAIRS[0]["text2"], PAIRS[1]["text1"], PAIRS[2]["text2"]]
# From the United States' Declaration of Independence, 1776.
DECLARATION = (
    "We hold these truths to be self-evident, that all men are created equal, that they are "
    "endowed by their Creator with certain unalienable Rights, that among these are Life, Liberty "
    "and the pursuit of Happiness. That to secure these rights, Governments are instituted among "
    "Men, deriving their just powers from the consent of the governed, That whenever any Form of "
    "Government becomes destructive of these ends, it is the Right of the People to alter or to "
    "abolish it, and to institute new Government."
)


@pytest.fixture
def default():
    return Verifier.load(device="cpu")


@pytest.mark.parametrize("name", shipped_names())
def test_a_shipped_model_has_the_detectors_of_its_recipe(name):
    recipe, detectors = read_recipe(name), find_model(name).manifest.detectors
    assert list(detectors) == recipe.used()
    for detector, spec in detectors.items():
        for field, value in asdict(spec).items():
            planned = getattr(recipe.detectors[detector], field, value)
            assert planned == (list(value) if field == "members" else value)


def test_models_are_listed(cli):
    names = [line.split()[0] for line in cli("models").stdout.splitlines()[2:]]
    assert names == ["default", "binoculars", "detect-gpt", "fast-detect-gpt", "hybrid", "tfidf"]


@pytest.mark.shipped
@pytest.mark.parametrize("name", ["default", "tfidf", "hybrid", "fast-detect-gpt"])
def test_direction(name):
    verdicts = Verifier.load(name).judge(zip(CHATBOT, EVERYDAY, strict=True))
    assert all(verdict.answer > 0.5 for verdict in verdicts)


@pytest.mark.shipped
@pytest.mark.skipif(not (ROOT / ".venv").exists(), reason="run.sh would install a .venv first")
def test_run_sh_gives_the_librarys_answers(default, tmp_path):
    command = [ROOT / "run.sh", ROOT / "sample_inputs", "out", "--device", "cpu"]
    subprocess.run(command, check=True, cwd=tmp_path)
    answers = [line["is_human"] for line in tiny.read_jsonl(tmp_path / "out" / "predictions.jsonl")]
    assert answers == [default.compare(pair["text1"], pair["text2"]) for pair in PAIRS]


@pytest.mark.shipped
def test_disguise_changes_little(default):
    texts = EVERYDAY + CHATBOT
    disguised = [disguise(text, random.Random(0)) for text in texts]
    assert default.score(disguised) == pytest.approx(default.score(texts), abs=0.1)


@pytest.mark.shipped
def test_a_short_post_is_not_accused(default):
    assert max(default.score(" ".join(text.split()[:20]) for text in EVERYDAY)) <= 0.5


@pytest.mark.shipped
def test_a_text_that_the_language_model_knows_by_heart_is_not_accused():
    assert Verifier.load(device="cpu", shortcuts=False).score([DECLARATION])[0] < 0.5


@pytest.mark.shipped
def test_only_a_quoted_paragraph_is_marked(default):
    text = "\n\n".join([EVERYDAY[0], CHATBOT[0], EVERYDAY[2]])
    analysis = default.analyze(text)
    assert " ".join(text[s.start : s.end] for s in analysis.sentences if s.p > 0.5) == CHATBOT[0]


@pytest.mark.shipped
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_the_gpu_gives_the_cpus_verdicts(default):
    on_gpu = Verifier(default.model, Engine(torch_device="cuda"))
    texts = EVERYDAY + CHATBOT
    together = on_gpu.score(texts)
    assert [score > 0.5 for score in together] == [score > 0.5 for score in default.score(texts)]
    assert together == pytest.approx([on_gpu.score([text])[0] for text in texts], abs=0.01)


@pytest.mark.shipped
def test_the_api_pages_examples_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text("utf-8"), re.S)
    exec("\n".join(blocks), {})
    assert capsys.readouterr().out.endswith("[1. 1.]\n")
