import json
import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest
import tiny
from tira.check_format import _fmt, check_format

from pan_verifier import __version__
from pan_verifier.cli import app
from pan_verifier.storage.atomic import sole_writer

COMMANDS = [info.callback.__name__.replace("_", "-") for info in app.registered_commands]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out dir" / "ü"


@pytest.fixture
def large(tmp_path):
    lines = ({"id": n, "text": tiny.text(n % 2, n, 3)} for n in range(6000))
    return tiny.write_jsonl(tmp_path / "large.jsonl", lines)


def answers(out):
    return tiny.read_jsonl(out / "predictions.jsonl")


def wait_for_answers(out, run):
    path = out / "predictions.jsonl"
    while not (path.exists() and path.stat().st_size):
        assert run.poll() is None, run.communicate()
        time.sleep(0.005)


def test_answers_as_tira_asks(cli, dataset, truth, pairs, model, verifier, out):
    variables = {"inputDataset": str(dataset.parent), "outputDir": str(out)}
    assert cli("predict", "--model", model, env=variables).exit_code == 0
    assert [path.name for path in out.glob("[!.]*")] == ["predictions.jsonl"]
    assert answers(out) == [
        {"id": pair["id"], "is_human": verifier.compare(pair["text1"], pair["text2"])}
        for pair in pairs
    ]
    assert check_format(out, "*.jsonl")[0] == _fmt.OK
    assert json.loads(cli("evaluate", out / "predictions.jsonl", truth).stdout)["c@1"] == 1
    assert cli("check", dataset, out, "--truth", truth, "--model", model).exit_code == 0


def test_bad_lines_are_reported_and_the_rest_answered(cli, tmp_path, model, out):
    lines = [json.dumps({"id": i, "text": t}) for i, t in [("007", tiny.text(1)), (7, None)]]
    (tmp_path / "d.jsonl").write_text(f"{lines[0]}\n{{broken\n{lines[1]}")
    result = cli("predict", tmp_path / "d.jsonl", out, "--model", model)
    assert result.exit_code == 1
    assert "d.jsonl, line 2: not a JSON object" in result.stderr
    assert "d.jsonl, line 3: 'text' is missing" in result.stderr
    first, second = answers(out)
    assert (first["id"], first["label"] > 0.5, second) == ("007", True, {"id": 7, "label": 0.5})


def test_explain(cli, dataset, model):
    line = json.loads(
        cli("predict", dataset, "-", "--model", model, "--explain").stdout.split("\n")[0]
    )
    assert {name: voter["vote"] for name, voter in line["voters"].items()} == dict.fromkeys(
        ["roberta", "electra", "bert"], "text1"
    )
    assert all(voter["scores"][0] < voter["scores"][1] for voter in line["voters"].values())


def test_a_warm_filter_in_an_ascii_locale_imports_no_torch(process, dataset, model, verifier):
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    env = ascii_locale | {"PYTHONPROFILEIMPORTTIME": "1"}
    run = process("predict", "-", "-", "--model", model, "--device", "cpu", env=env)
    output, imports = run.communicate(dataset.read_bytes().replace(b"c0", "é".encode()))
    assert [json.loads(line)["id"] for line in output.splitlines()][:2] == ["é", "c1"]
    modules = {line.rpartition(b"|")[2].strip() for line in imports.splitlines()}
    assert b"onnxruntime" in modules
    assert not modules & {b"torch", b"transformers", b"sklearn"}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes(cli, process, large, model, verifier, out, how):
    def as_in_a_terminal():  # a background job inherits an ignored Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    run = process("predict", large, out, "--model", model, preexec_fn=as_in_a_terminal)
    wait_for_answers(out, run)
    run.send_signal(how)
    assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == (130 if how == signal.SIGINT else -how)
    assert 0 < len(answers(out)) < 6000
    with (out / "predictions.jsonl").open("a") as file:
        file.write('{"id": ')

    changed = cli("predict", large, out, "--model", model, "--resume", "--rule", "label")
    assert (changed.exit_code, "has changed" in changed.stderr) == (2, True)
    original = large.read_bytes()
    large.write_bytes(original + b"\n")
    assert cli("predict", large, out, "--model", model, "--resume").exit_code == 2
    large.write_bytes(original)
    for _ in range(2):
        assert cli("predict", large, out, "--model", model, "--resume").exit_code == 0
        assert [line["id"] for line in answers(out)] == list(range(6000))


def test_a_full_disk_leaves_whole_lines(process, large, model, verifier, out):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    run = process("predict", large, out, "--model", model, preexec_fn=cap)
    assert run.communicate()[1] == b"error: File too large\n"
    assert run.returncode == 2
    assert len(answers(out)) > 0


def test_a_run_leaves_no_telemetry_behind(process, dataset, model, verifier, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    (home := tmp_path / "home").mkdir()
    run = process(
        "predict", dataset, "-", "--model", model, "--device", "cpu", env={"HOME": str(home)}
    )
    assert run.communicate()[1] == b""
    assert list(home.iterdir()) == []


def test_the_hubs_telemetry_is_off_before_transformers_reads_it(monkeypatch):
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY")
    code = (
        "import pan_verifier.verifier, pan_verifier.detectors.runtimes.on_torch, huggingface_hub;"
        "print(huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"True"


def test_two_runs_do_not_share_an_output(cli, dataset, model, out):
    with sole_writer(out / "predictions.jsonl"):
        assert "another run is writing" in cli("predict", dataset, out, "--model", model).stderr


def test_the_input_is_never_overwritten(cli, pairs, model, out):
    path = tiny.write_jsonl(out / "predictions.jsonl", pairs)
    assert cli("predict", path, out, "--model", model).exit_code == 2
    assert answers(out) == pairs


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_threads_follow_the_cores_allowed():
    code = "from pan_verifier.detectors.runtimes.engine import Engine; print(Engine().threads)"
    one_core = {min(os.sched_getaffinity(0))}
    output = subprocess.check_output(
        [sys.executable, "-c", code], preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    )
    assert output.strip() == b"1"


def test_ray_answers_every_id_once_though_a_worker_dies(cli, process, large, model, tmp_path, out):
    import pyarrow.parquet

    lines = tiny.read_jsonl(large)
    tiny.write_jsonl(tmp_path / "shards" / "a.jsonl", lines[:3000])
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist(lines[3000:]), tmp_path / "shards" / "b.parquet"
    )
    cli("predict", large, tmp_path / "plain", "--model", model)
    with (tmp_path / "log").open("w") as log:
        run = process(
            "predict", tmp_path / "shards", out, "--model", model, "--engine", "ray", stderr=log
        )
        wait_for_answers(out, run)
        family = set(psutil.Process(run.pid).children(recursive=True))
        alive = (p for p in psutil.process_iter(["cmdline"]) if p in family)
        next(p for p in alive if "MapWorker" in str(p.info["cmdline"])).kill()
        assert len(answers(out)) < 6000
        run.communicate(timeout=600)
    assert run.returncode == 0, (tmp_path / "log").read_text()
    assert answers(out) == answers(tmp_path / "plain")


def test_check_finds_what_tira_would_trip_over(
    cli, dataset, truth, model, out, monkeypatch, tmp_path
):
    flipped = [{"id": f"c{n}", "is_human": 1 - n % 2} for n in range(6)]
    odd = [{"id": "c6", "is_human": 1.5}, {"id": "x", "is_human": 0}, flipped[0]]
    tiny.write_jsonl(out / "predictions.jsonl", flipped + odd)
    monkeypatch.setenv("PAN_VERIFIER_CACHE", str(tmp_path / "empty"))
    result = cli("check", dataset, out, "--truth", truth, "--model", model)
    assert result.exit_code == 1
    for problem in ("from 0 to 1", "no id 'x'", "twice", "('c7') with no", "flipped", "not cached"):
        assert problem in result.stdout
    (out / "second.jsonl").touch()
    assert "exactly one JSONL" in cli("check", dataset, out, "--model", model).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_are_alike(cli, command):
    shown = " ".join(cli(command, "--help").stdout.split())
    assert f"Example: pan-verifier {command}" in shown
    assert "--quiet" in shown
    assert cli(command, "--version").stdout == f"pan-verifier {__version__}\n"
