"""The main job: a dataset in, `predictions.jsonl` out."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pan_verifier.batch import output
from pan_verifier.batch.answering import Job, answer
from pan_verifier.chunking import chunks
from pan_verifier.errors import VerifierError, require
from pan_verifier.formats.cases import Case, find_datasets, read_cases
from pan_verifier.formats.files import STANDARD_STREAM, name_of
from pan_verifier.formats.records import to_lines
from pan_verifier.progress import Progress, no_progress
from pan_verifier.storage.cache import digest

log = logging.getLogger(__name__)


class _Reader:
    """Yields the cases that can be answered. What goes wrong is reported and counted."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.problems = 0

    def __iter__(self) -> Iterator[Case]:
        for path in self.paths:
            try:
                for case in read_cases(path):
                    if case.problem:
                        self._report(case.problem)
                    if case.id is not None:
                        yield case
            except VerifierError as error:  # the cases before it still get their answers
                self._report(str(error))

    def _report(self, problem: str) -> None:
        log.error("%s", problem)
        self.problems += 1


def predict(
    source: Path,
    target: Path,
    job: Job,
    *,
    resume: bool = False,
    ray_address: str | None = None,
    progress: Progress = no_progress,
) -> int:
    """Answers every case in input order. Returns how many faults the input had."""
    reader = _Reader(find_datasets(source))
    if ray_address:
        require("ray", "ray.data")
    replayable = all(path != STANDARD_STREAM and path.is_file() for path in reader.paths)
    if resume and not (replayable and target != STANDARD_STREAM):
        raise VerifierError("--resume needs files, not pipes")
    verifier = job.load()
    if target == STANDARD_STREAM:
        opened = output.to_stdout()
    else:
        settings = [replace(job, device="", model=verifier.model.fingerprint()), replayable]
        fingerprint = digest(settings, reader.paths if replayable else ())
        opened = output.to_folder(target, reader.paths, fingerprint, resume)
    with opened as sink:
        done = sink.answered
        batches = chunks(itertools.islice(reader, done, None), verifier.cases_at_once)
        if ray_address:
            from pan_verifier.batch.on_ray import answer_on_ray

            answers = answer_on_ray(batches, job, ray_address)
        else:
            answers = (to_lines(answer(verifier, batch, job)) for batch in batches)
        for lines in answers:
            sink.write(lines)
            done += lines.count("\n")
            progress("Answering", done, None)
    if not done and not reader.problems:
        log.warning("%s holds no cases", name_of(source))
    return reader.problems
