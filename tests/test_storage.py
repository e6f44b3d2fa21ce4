import json
import os
import shutil
from types import SimpleNamespace

import huggingface_hub
import pytest
import tiny
from safetensors.numpy import load_file, save_file

from pan_verifier import Verifier, VerifierError
from pan_verifier.storage import cache, hub
from pan_verifier.storage.specs import Checkpoint


def edit_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", ["bert.safetensors", "tfidf.tokenizer.json", "model.json"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 40)])
def test_a_missing_or_damaged_file_is_named(model_copy, name, damage):
    damage(model_copy / name)
    with pytest.raises(VerifierError, match=name):
        Verifier.load(model_copy, device="cpu")


def test_a_missing_head_is_never_made_up(model_copy):
    weights = load_file(model_copy / "roberta.safetensors")
    del weights["head.weight"]
    save_file(weights, model_copy / "roberta.safetensors")
    with pytest.raises(VerifierError, match=r"roberta\.safetensors.*head\.weight"):
        Verifier.load(model_copy, device="cpu")


def test_a_newer_format_asks_for_an_upgrade(model_copy):
    edit_manifest(model_copy, lambda manifest: manifest.update(format=2, novelty=1))
    with pytest.raises(VerifierError, match="upgrade"):
        Verifier.load(model_copy)


def test_a_model_holds_no_pickle_and_no_path_of_its_maker(model, checkpoints):
    assert {path.suffix for path in model.rglob("*") if path.is_file()} == {".json", ".safetensors"}
    assert str(checkpoints) not in (model / "model.json").read_text()


@pytest.mark.parametrize("name", ["/etc", "./../elsewhere", "../elsewhere", "owner/unpinned"])
def test_a_manifest_cannot_point_outside(model_copy, name):
    edit_manifest(model_copy, lambda m: m["detectors"]["bert"].update(checkpoint={"name": name}))
    with pytest.raises(VerifierError, match=r"outside|inside"):
        Verifier.load(model_copy)


@pytest.mark.parametrize("name", ["bert.safetensors", "checkpoint-1/config.json"])
def test_a_link_cannot_lead_outside(model_copy, model, name):
    (model_copy / name).unlink()
    (model_copy / name).symlink_to(model / name)
    with pytest.raises(VerifierError, match="outside"):
        Verifier.load(model_copy)


def test_a_shard_index_cannot_lead_outside(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints / "classifier", tmp_path / "c")
    index = {"metadata": {}, "weight_map": {"classifier.bias": "../elsewhere.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(VerifierError, match="outside"):
        Verifier.load(folder, device="cpu")


def test_a_checkpoints_own_code_never_runs(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints / "classifier", tmp_path / "c")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(VerifierError):
        Verifier.load(folder, device="cpu")
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_are_refused(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints / "classifier", tmp_path / "c")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(VerifierError, match="Pickled weights are never loaded"):
        Verifier.load(folder)


def test_a_repository_of_pickles_is_pinned_to_its_conversion(checkpoints, tmp_path, monkeypatch):
    converted = shutil.copytree(checkpoints / "electra", tmp_path / ("a" * 40))
    snapshots = {None: tmp_path, "refs/pr/3": converted}
    request = SimpleNamespace(git_reference="refs/pr/3")
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda _, revision, **k: snapshots[revision]
    )
    monkeypatch.setattr(huggingface_hub, "get_repo_discussions", lambda *a, **k: [request])
    assert hub.pin(Checkpoint(name="owner/model")).revision == "a" * 40


def test_offline_with_an_empty_cache_says_what_to_run(process, dataset, model_copy, tmp_path):
    pinned = {"name": "owner/model", "revision": "a" * 40}
    edit_manifest(model_copy, lambda m: m["detectors"]["roberta"].update(checkpoint=pinned))
    env = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    run = process("predict", dataset, tmp_path / "out", "--model", model_copy, env=env)
    errors = run.communicate()[1].decode()
    assert (run.returncode, "pan-verifier download" in errors, "Traceback" in errors) == (
        2,
        True,
        False,
    )


def test_a_cut_off_download_is_named(checkpoints, tmp_path, monkeypatch):
    shutil.copy(checkpoints / "bert" / "config.json", tmp_path)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *a, **k: tmp_path)
    with pytest.raises(VerifierError, match="download was cut off"):
        hub.fetch(Checkpoint(name="owner/model", revision="a" * 40))


def test_two_processes_convert_once(process, dataset, checkpoints, tmp_path):
    env = {cache.VARIABLE: str(tmp_path / "cache")}
    runs = [
        process("predict", dataset, "-", "--model", checkpoints / "classifier", env=env)
        for _ in "ab"
    ]
    (first, said), (second, also_said) = (run.communicate() for run in runs)
    assert first == second != b""
    assert (said + also_said).count(b"preparing") == 1


def test_a_cut_off_conversion_leaves_nothing():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.entry("cut-off", interrupted)
    assert list(cache.entry("cut-off", lambda folder: None).iterdir()) == []


def test_a_damaged_conversion_is_redone(checkpoints, tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path))
    before = Verifier.load(checkpoints / "classifier", device="cpu").score([tiny.text(0)])
    os.truncate(next(tmp_path.glob("*/network.onnx")), 100)
    assert Verifier.load(checkpoints / "classifier", device="cpu").score([tiny.text(0)]) == before


def test_an_unwritable_cache_names_the_remedy(model, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "file" / "cache"))
    with pytest.raises(VerifierError, match=f"set {cache.VARIABLE}"):
        Verifier.load(model, device="cpu")
