"""Times pan_verifier and its peers in one run, for docs/speed.md.

    python benchmarks/speed.py DATA [peers] [limits] [commands] [--device cuda]

DATA holds pairs/ and dev.jsonl.gz. Our times are whole processes, start-up included.
"""

import argparse
import itertools
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pan_verifier.catalogue import find_model
from pan_verifier.formats.corpus import read_corpus
from pan_verifier.formats.records import read_rows, write_records

RUN = [Path(__file__).parents[1] / "run.sh"]
COMMAND = [sys.executable, "-m", "pan_verifier"]
# Reports the peak memory of its child alone, which would otherwise inherit this process's.
METER = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss)
sys.exit(status > 0)
"""
LIBRARY = "import sys, pan_verifier; pan_verifier.Verifier.load().score(sys.argv[1:])"
TRAININGS = {
    "a linear TF-IDF score": 'detectors.words = { kind = "tfidf", members = ["sgd"] }',
    "20 steps of RoBERTa": """
        extends = "default"
        voters = { roberta = ["roberta-draft"] }
        calibration = { pairs = 20 }
        shortcuts = []
        documents = false
        detectors.roberta-draft.batches = { kind = "matched", steps = 20 }
    """,
}


def timed(name, *command, **options):
    began = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-S", "-c", METER, *map(str, command)], **options
    )
    seconds = time.perf_counter() - began
    print(f"| {name} | {seconds:.2f} s | {int(output.split()[-1]) / 1000:.0f} MB |", flush=True)
    return seconds


def main_pairs(data):
    sources = {r.fields["id"]: r.fields["source_id"] for r in read_rows(data / "pairs/truth.jsonl")}
    pairs = (row.fields for row in read_rows(data / "pairs/dataset.jsonl"))
    return random.Random(0).sample([p for p in pairs if sources[p["id"]].startswith("main")], 400)


def written(path, records):
    write_records(path, records)
    return path


def peers(options, folder):
    pairs = main_pairs(options.data)
    arguments = written(folder / "main.jsonl", pairs), folder / "out", "--device", options.device
    ours = timed("run.sh, 400 main pairs", *RUN, *arguments)
    full = timed("the same with --no-shortcuts", *RUN, *arguments, "--no-shortcuts")

    from peers import encoder_seconds, pipeline_seconds

    texts = sorted((pair[key] for pair in pairs for key in ("text1", "text2")), key=len)
    sample = texts[options.every // 2 :: options.every]
    scale = sum(map(len, texts)) / sum(map(len, sample))
    detectors = find_model("default").manifest.detectors
    specs = [detectors[name] for name in ("bert", "roberta", "electra")]
    times = {
        "published system": sum(
            encoder_seconds(s.checkpoint, sample, options.device) for s in specs
        ),
        "RoBERTa pipeline": pipeline_seconds(sample, options.device),
        "published system at our depth": sum(
            encoder_seconds(s.checkpoint, sample, options.device, s.layers) for s in specs
        ),
    }
    for name, seconds in times.items():
        total = seconds * scale
        print(
            f"| {name} | {total:.0f} s | {total / ours:.1f} x | "
            f"{total / full:.1f} x without shortcuts |"
        )


def limits(options, folder):
    pairs, out = main_pairs(options.data), folder / "out"
    one = written(folder / "one.jsonl", pairs[:1])
    timed("one pair", *RUN, one, out)
    timed("one pair, all detectors", *RUN, one, out, "--no-shortcuts")
    timed("--help", *COMMAND, "--help")
    texts = [sample.text for sample in read_corpus(options.data / "dev.jsonl.gz")]
    random.Random(0).shuffle(texts)
    for count in (100, 1000):
        lines = ({"id": n, "text": text} for n, text in enumerate(texts[:count]))
        timed(f"{count} single texts", *RUN, written(folder / "texts.jsonl", lines), out)

    def smallest_class():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        resource.setrlimit(resource.RLIMIT_AS, (10**10, 10**10))

    some = written(folder / "some.jsonl", pairs[:50])
    timed("50 pairs, one core, 10 GB cap", *RUN, some, out, preexec_fn=smallest_class)
    rng, ids = random.Random(0), range(1_000_000)
    answers = written(
        folder / "answers.jsonl", ({"id": f"c{n}", "is_human": rng.random()} for n in ids)
    )
    truths = (
        {"id": f"c{n}", "is_human": [n % 2 == 0, n % 2 == 1], "source_id": f"s{n % 9}/{n}"}
        for n in ids
    )
    timed(
        "evaluate, a million answers",
        *COMMAND,
        "evaluate",
        answers,
        written(folder / "truth.jsonl", truths),
        "-q",
    )


def commands(options, folder):
    dev = options.data / "dev.jsonl.gz"
    samples = read_corpus(dev)
    random.Random(0).shuffle(samples)
    words = (word for sample in samples for word in sample.text.split())
    for name, count, size in (
        ("one essay", 1, 1000),
        ("30 essays", 30, 1000),
        ("a 300-page book", 1, 90_000),
    ):
        lines = [{"id": n, "text": " ".join(itertools.islice(words, size))} for n in range(count)]
        timed(
            f"analyze, {name}",
            *COMMAND,
            "analyze",
            written(folder / "d.jsonl", lines),
            "--html",
            folder / "r.html",
        )
    pairs = main_pairs(options.data)
    counts = {"tfidf": 400, "hybrid": 40, "fast-detect-gpt": 30, "binoculars": 20, "detect-gpt": 2}
    for model, many in counts.items():
        for count in (1, many):
            dataset = written(folder / "p.jsonl", pairs[:count])
            timed(
                f"predict --model {model}, {count} pairs",
                *RUN,
                dataset,
                folder / "out",
                "--model",
                model,
            )
    humans = written(folder / "h.jsonl", [{"text": s.text} for s in samples if s.label == 0][:110])
    timed("calibrate, 110 texts", *COMMAND, "calibrate", humans, "-o", folder / "own", "-q")
    for builder in ("make-pairs", "make-mixed"):
        timed(f"{builder}, dev", *COMMAND, builder, dev, folder / builder, "-q")
    for name, recipe in TRAININGS.items():
        (folder / "r.toml").write_text(recipe)
        arguments = dev, folder / "trained", "--recipe", folder / "r.toml", "--overwrite", "-q"
        timed(f"train, {name}", *COMMAND, "train", *arguments)
    timed("library, load and score one text", sys.executable, "-c", LIBRARY, samples[0].text)


def main():
    parts = {part.__name__: part for part in (peers, limits, commands)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--every", type=int, default=1, help="time the peers on every nth text, and scale"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            parts[part](options, Path(folder))


if __name__ == "__main__":
    main()
