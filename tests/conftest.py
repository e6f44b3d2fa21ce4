import os
import shutil
import subprocess
import sys

import pytest
import tiny
from hypothesis import settings
from typer.testing import CliRunner

from pan_verifier import Verifier, train
from pan_verifier.cli import app
from pan_verifier.storage import cache

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

USERS_CACHE = cache.root()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ[cache.VARIABLE] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def users_cache_for_shipped_models(request, monkeypatch):
    if request.node.get_closest_marker("shipped"):
        monkeypatch.setenv(cache.VARIABLE, str(USERS_CACHE))


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    return tiny.build_checkpoints(tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return tiny.write_jsonl(tmp_path_factory.mktemp("corpus") / "corpus.jsonl", tiny.corpus(300))


@pytest.fixture(scope="session")
def train_with(tmp_path_factory, corpus):
    def run(recipe, **options):
        folder = tmp_path_factory.mktemp("trained")
        (folder / "recipe.toml").write_text(recipe)
        report = train(corpus, folder / "model", folder / "recipe.toml", device="cpu", **options)
        return folder / "model", report

    return run


@pytest.fixture(scope="session")
def model(train_with, checkpoints):
    return train_with(tiny.default_recipe(checkpoints))[0]


@pytest.fixture
def model_copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


@pytest.fixture(scope="session")
def verifier(model):
    return Verifier.load(model, device="cpu")


@pytest.fixture
def pairs():
    """The second text is the human one in the odd cases."""
    return [
        {
            "id": f"c{n}",
            "text1": tiny.text(n % 2, 1000 + n),
            "text2": tiny.text(1 - n % 2, 1000 + n),
        }
        for n in range(8)
    ]


@pytest.fixture
def dataset(tmp_path, pairs):
    return tiny.write_jsonl(tmp_path / "input" / "dataset.jsonl", pairs)


@pytest.fixture
def truth(tmp_path):
    lines = [
        {"id": f"c{n}", "is_human": [n % 2 == 0, n % 2 == 1], "source_id": f"s{n // 4}/{n}"}
        for n in range(8)
    ]
    return tiny.write_jsonl(tmp_path / "input" / "dataset-truth.jsonl", lines)


@pytest.fixture
def cli():
    def run(*arguments, **options):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)

    return run


@pytest.fixture
def process():
    """Starts the command in a process of its own."""

    def start(*arguments, env=None, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "pan_verifier", *map(str, arguments)],
            env=os.environ | (env or {}),
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options,
        )

    return start
