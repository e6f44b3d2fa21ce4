import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pan_verifier import Verifier, VerifierError, voting
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.jury import Jury

texts = st.builds(tiny.text, st.integers(0, 1), st.integers(0, 50), st.integers(2, 70))
HUMAN, MACHINE = tiny.text(0, 999), tiny.text(1, 999)


@given(st.lists(st.floats(-30, 30).filter(lambda x: abs(x) > 1e-6), min_size=3, max_size=3))
def test_the_majority_picks_the_side(margins):
    (pooled,) = voting.pool(np.array(margins)[:, None])
    assert np.sign(pooled) == np.sign(np.sign(margins).sum())


@given(texts, texts)
def test_swapping_gives_one_minus_the_answer(verifier, first, second):
    assert verifier.compare(first, second) == 1 - verifier.compare(second, first)


@given(st.lists(st.tuples(texts) | st.tuples(texts, texts), min_size=1, max_size=4), st.booleans())
def test_an_answer_depends_on_its_own_case_alone(verifier, model, cases, explain):
    alone = [verifier.judge([case])[0].answer for case in cases]
    fresh = Verifier(verifier.model, Engine(threads=3))
    assert [v.answer for v in fresh.judge(cases[::-1], explain=explain)][::-1] == alone


def test_directions(verifier):
    assert verifier.compare(HUMAN, MACHINE) < 0.5 < verifier.compare(MACHINE, HUMAN)
    human, machine = verifier.score([HUMAN, MACHINE])
    assert human < 0.5 < machine


@pytest.mark.parametrize("text", ["", " \u200b", "word", "Он сказал, что оса села на сахар. " * 3])
def test_nothing_to_go_on(verifier, text):
    verdicts = verifier.judge([(text,), (text, MACHINE), (HUMAN, text), (HUMAN, f"{HUMAN}\n")])
    assert [verdict.answer for verdict in verdicts] == [0.5] * 4
    assert all(verdict.reason for verdict in verdicts)


def test_disguise_is_no_evidence(verifier):
    disguised = HUMAN.replace("e", "е").replace(" ", " \u200b")
    assert verifier.score([disguised]) == verifier.score([HUMAN])


def test_the_published_rule(verifier):
    cases = [(HUMAN, MACHINE), (MACHINE, HUMAN), (HUMAN, tiny.text(0, 5)), (HUMAN,), (MACHINE,)]
    assert [v.answer for v in verifier.judge(cases, rule="label")] == [0, 1, 0.5, 0, 1]


def test_a_clear_case_skips_the_third_voter_and_the_language_model(verifier, model, monkeypatch):
    def asked(verifier):
        names, detector = set(), verifier.jury.detector
        monkeypatch.setattr(verifier.jury, "detector", lambda n: names.add(n) or detector(n))
        verifier.compare(HUMAN, MACHINE)
        return names

    assert asked(verifier) == {"roberta", "electra", "tfidf"}
    full = Verifier.load(model, device="cpu", shortcuts=False)
    assert asked(full) == {"roberta", "electra", "bert", "tfidf", "chat-profile", "base-profile"}


def test_one_voters_doubt_spares_the_next_a_shortcut(verifier, monkeypatch):
    (shortcut,) = verifier.model.manifest.shortcuts
    never_clear = verifier.model.with_fields(shortcuts=(replace(shortcut, clear_pair=1e9),))
    jury, asked = Jury(never_clear, verifier.jury.engine), []
    roberta = jury.detector("roberta")
    score = roberta.score
    monkeypatch.setattr(roberta, "score", lambda t, n: asked.append(n) or score(t, n))
    assert jury.judge([(HUMAN, MACHINE)], "vote", explain=False)[0].answer < 0.5
    assert asked == [None]


def test_a_detector_scores_a_text_once_however_often_it_comes(verifier, monkeypatch):
    electra, scored = verifier.jury.detector("electra"), []
    score = electra.score
    monkeypatch.setattr(electra, "score", lambda t, n: scored.extend(t) or score(t, n))
    verifier.judge([(HUMAN, MACHINE), (MACHINE, HUMAN)] * 2)
    assert len(scored) == 2


def test_encoders_read_512_tokens(verifier):
    long = tiny.text(0, sentences=60)
    same, longer = verifier.jury.detector("bert").score([long, f"{long} {MACHINE}"])
    assert same == longer


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_torch_agrees_with_onnx_in_any_batch(verifier, device):
    sample = [tiny.text(n % 2, n, 2 + 3 * n) for n in range(12)]
    model = verifier.model.with_fields(shortcuts=())
    on_torch = Verifier(model, Engine(torch_device=device))
    together = on_torch.score(sample)
    assert together == pytest.approx([on_torch.score([text])[0] for text in sample], abs=0.01)
    assert together == pytest.approx(Verifier(model, Engine()).score(sample), abs=0.02)


def test_batches_shrink_when_memory_runs_out(verifier):
    detector = Verifier(verifier.model, Engine(torch_device="cpu")).jury.detector("bert")
    sample = [tiny.text(0, n) for n in range(9)]
    expected, network = detector.score(sample), detector.runtime._network

    def cramped(ids, mask):
        if len(ids) > 2:
            raise torch.OutOfMemoryError
        return network(ids, mask)

    detector.runtime._network = cramped
    assert detector.score(sample) == pytest.approx(expected, abs=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_an_unusable_gpu_leads_to_the_cpu(cli, dataset, model, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    result = cli("predict", dataset, tmp_path / "out", "--model", model)
    assert result.exit_code == 0
    assert result.stderr.startswith("warning: using the CPU, because torch cannot run on this GPU")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("texts", ["one text", [None], [b"bytes"]])
def test_wrong_types_are_refused(verifier, texts):
    with pytest.raises(VerifierError):
        verifier.score(texts)
