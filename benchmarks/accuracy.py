"""Measures the figures in docs/models.md, docs/model-card.md and docs/documents.md.

    python benchmarks/accuracy.py DATA pairs --model default --model tfidf
    python benchmarks/accuracy.py DATA voters|members|blend|fp32|texts|calibrated|documents

DATA holds pairs/, ood.jsonl.gz and mixed.jsonl.gz, on which nothing is fitted, and dev.jsonl.gz.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from pan_verifier import Verifier, metrics
from pan_verifier.catalogue import find_model
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.evaluation.shares import evaluate_shares
from pan_verifier.formats.answers import read_truth
from pan_verifier.formats.cases import read_cases
from pan_verifier.formats.corpus import read_corpus
from pan_verifier.formats.records import read_rows, write_records
from pan_verifier.jury import prepare
from pan_verifier.progress import no_progress
from pan_verifier.storage.manifest import Voter
from pan_verifier.training.builders import mixed_lines
from pan_verifier.training.calibration import Scorer
from pan_verifier.training.matching import Matcher
from pan_verifier.training.recalibration import recalibrate

APART = "seqxgpt"
LENGTHS = {
    80: "under 80 words",
    150: "80 to 149 words",
    300: "150 to 299 words",
    10**9: "300 or more",
}


def row(*cells):
    print(
        "|",
        " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def pairs_table(options, systems):
    """`systems` yields a name, a verifier and a rule."""
    truth = read_truth(options.data / "pairs/truth.jsonl")
    cases = {case.id: case.texts for case in read_cases(options.data / "pairs/dataset.jsonl")}
    texts = [cases[identifier] for identifier in truth.positions]
    slices = {name: rows[:: options.every] for name, rows in truth.ranked_slices.items()}
    chosen = np.concatenate(list(slices.values()))
    main = np.concatenate([rows for name, rows in slices.items() if name.startswith("main")])
    row(f"{len(chosen)} pairs", "rank", "main", "main ROC-AUC", *slices)
    for name, verifier, rule in systems:
        scores = np.full(len(texts), np.nan)
        scores[chosen] = [v.answer for v in verifier.judge((texts[i] for i in chosen), rule=rule)]
        means = [metrics.pan_mean(truth.labels[rows], scores[rows]) for rows in slices.values()]
        on_main = metrics.pan_measures(truth.labels[main], scores[main])
        row(name, metrics.rank_score(means), on_main["mean"], on_main["roc-auc"], *means)


def pairs(options):
    pairs_table(options, ((name, Verifier.load(name), "vote") for name in options.model))


def variant(verifier, **changes):
    return Verifier(verifier.model.with_fields(**changes), verifier.jury.engine)


def voters(options):
    full = Verifier.load(options.model[0], shortcuts=False)
    panel = full.model.manifest.panel
    systems = [("vote, no shortcuts", full, "vote"), ("published rule", full, "label")]
    for name, voter in panel.voters.items():
        bare = Voter.of(name)
        for title, alone in ((f"{name} voter", voter), (f"{name} encoder alone", bare)):
            systems.append(
                (title, variant(full, panel=replace(panel, voters={name: alone})), "vote")
            )
    pairs_table(options, systems)


def fp32(options):
    """What the CPU's int8 and the shortcuts cost."""
    model = find_model(options.model[0]).with_fields(shortcuts=())
    exact = Verifier(model, Engine(torch_device="cpu"))
    pairs_table(options, [("fp32, no shortcuts", exact, "vote")])


def members(options):
    verifier = Verifier.load("tfidf")
    spec = verifier.model.manifest.detectors["tfidf"]
    alone = {member: {"tfidf": replace(spec, members={member: 1})} for member in spec.members}
    pairs_table(options, ((m, variant(verifier, detectors=d), "vote") for m, d in alone.items()))


def blend(options):
    samples = read_corpus(options.data / "dev.jsonl.gz")
    jury = Verifier.load("hybrid").jury
    scorer = Scorer(jury, [prepare(s.text) for s in samples], no_progress)
    scores = {
        "hybrid": scorer.log_odds(jury.model.manifest.panel)[0],
        "its encoders": sum(scorer.scores(["roberta", "electra", "bert"]).values()),
        **scorer.scores(["tfidf"]),
    }
    row("on dev", "ROC-AUC")
    for name, values in scores.items():
        row(name, f"{metrics.roc_auc(np.array([s.label for s in samples]), values):.5f}")


def texts(options):
    samples = [
        s for s in read_corpus(options.data / "ood.jsonl.gz") if s.kind in ("human", "generated")
    ]
    scores = np.array(Verifier.load(options.model[0]).score(s.text for s in samples))
    labels = np.array([s.label for s in samples])
    words = np.array([len(s.text.split()) for s in samples])
    groups = defaultdict(list)
    for index, sample in enumerate(samples):
        names = [f"source {sample.source}"]
        if sample.source != APART:
            length = next(name for limit, name in LENGTHS.items() if words[index] < limit)
            names += [f"genre {sample.genre}", f"length {length}", "all"]
            names += ["all of 80 words or more"] if words[index] >= 80 else []
        for name in names:
            groups[name].append(index)
    row("group", "human", "flagged", "generated", "caught", "caught at 1%", "ROC-AUC")
    for name, rows in sorted(groups.items()):
        human, machine = (scores[rows][labels[rows] == label] for label in (0, 1))
        caught = metrics.detection_at(labels[rows], scores[rows], 0.01)
        rates = [float(np.mean(part > 0.5)) if len(part) else "-" for part in (human, machine)]
        auc = metrics.roc_auc(labels[rows], scores[rows])
        row(name, len(human), rates[0], len(machine), rates[1], caught and caught.caught, auc)


def calibrated(options):
    verifier = Verifier.load(options.model[0])
    humans = [
        s for s in read_corpus(options.data / "ood.jsonl.gz") if (s.source, s.label) == ("moses", 0)
    ]
    random.Random(0).shuffle(humans)
    known, new = humans[0::2], [s.text for s in humans[1::2]]
    row("promised", "texts", "flagged as texts", "flagged as documents")
    for rate in (0.01, 0.05):
        own = Verifier(recalibrate(verifier.jury, known, rate, no_progress), verifier.jury.engine)
        row(
            rate,
            len(new),
            sum(s > 0.5 for s in own.score(new)),
            sum(is_accused(own, t) for t in new),
        )


def is_accused(verifier, text):
    return verifier.analyze(text).verdict in ("mixed", "machine")


def machine_part_first(line):
    start = line["spans"][0][0]
    human, machine = line["text"][:start].strip(), line["text"][start:].strip()
    return line | {"text": f"{machine} {human}", "spans": [[0, len(machine)]]}


def documents(options):
    verifier = Verifier.load(options.model[0])
    ood = read_corpus(options.data / "ood.jsonl.gz")
    spliced = mixed_lines(Matcher([s for s in ood if s.source != APART], {}), 600, random.Random(0))
    sets = defaultdict(list, {"spliced from ood": [text | truth for text, truth in spliced]})
    for _, line, _ in read_rows(options.data / "mixed.jsonl.gz"):
        sets[line["generator"]].append(line)
    sets["gpt-3.5-turbo, machine first"] = list(map(machine_part_first, sets["gpt-3.5-turbo"]))
    with tempfile.TemporaryDirectory() as folder:
        answers, truth = Path(folder, "answers.jsonl"), Path(folder, "truth.jsonl")
        for number, (name, lines) in enumerate(sets.items()):
            chosen = lines[:: options.every]
            write_records(truth, chosen)
            write_records(
                answers, ({"id": x["id"], **asdict(verifier.analyze(x["text"]))} for x in chosen)
            )
            results = evaluate_shares(answers, truth)
            if number == 0:
                row("set", "texts", *results)
            row(name, len(chosen), *results.values())
    accused = defaultdict(list)
    for sample in [s for s in ood if s.label == 0][:: options.every]:
        verdict = verifier.analyze(sample.text).verdict
        for name in ("all", sample.source):
            accused[name].append(verdict)
    row("human documents", "texts", "mixed or machine", "undecided")
    for name, verdicts in accused.items():
        row(
            name,
            len(verdicts),
            sum(v in ("mixed", "machine") for v in verdicts),
            verdicts.count("undecided"),
        )


def main():
    tables = pairs, voters, members, blend, fp32, texts, calibrated, documents
    parts = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--model", action="append")
    parser.add_argument("--every", type=int, default=1, help="take every nth pair or document")
    options = parser.parse_args()
    options.model = options.model or ["default"]
    parts[options.part](options)


if __name__ == "__main__":
    main()
