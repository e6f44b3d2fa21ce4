"""The same verifier on Ray Data. Ray schedules the work and replaces workers that die."""

import itertools
import json
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pan_verifier.batch.answering import Job, answer
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.errors import VerifierError
from pan_verifier.formats.cases import Case
from pan_verifier.formats.records import to_lines
from pan_verifier.verifier import Verifier

LOCAL = "local"
# Bounds the driver's memory; the workers start anew for each round.
_CASES_PER_ROUND = 200_000


class Worker:
    """Gets batches of cases as JSON, in which an id keeps its type, and gives answer lines."""

    def __init__(self, job: Job) -> None:
        loaded = job.load()
        self._verifier = Verifier(loaded.model, replace(loaded.jury.engine, threads=1))
        self._job = job

    def __call__(self, block: dict[str, Any]) -> dict[str, list[str]]:
        batches = ([Case(*fields) for fields in json.loads(text)] for text in block["item"])
        return {"lines": [to_lines(answer(self._verifier, cases, self._job)) for cases in batches]}


def answer_on_ray(batches: Iterable[list[Case]], job: Job, address: str) -> Iterator[str]:
    """Answer lines for each batch, in order."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    local = {
        "num_cpus": Engine().threads,
        "include_dashboard": False,
        "_node_ip_address": "127.0.0.1",
    }
    if Path(job.model).is_dir():
        job = replace(job, model=str(Path(job.model).resolve()))
    try:
        ray.init(
            address,
            logging_level=logging.ERROR,
            log_to_driver=False,
            **(local if address == LOCAL else {}),
        )
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        resources = ray.cluster_resources()
        gpus = 0 if job.device == "cpu" else int(resources.get("GPU", 0))
        remaining = iter(batches)
        for first in remaining:
            more = itertools.islice(remaining, _CASES_PER_ROUND // len(first))
            items = [json.dumps(batch) for batch in itertools.chain([first], more)]
            answered = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
                Worker,
                fn_constructor_args=(job if gpus else replace(job, device="cpu"),),
                batch_size=1,
                compute=ray.data.ActorPoolStrategy(
                    min_size=1, max_size=gpus or int(resources["CPU"])
                ),
                num_cpus=1,
                num_gpus=min(gpus, 1),
            )
            yield from (row["lines"] for row in answered.iter_rows())
    except (ConnectionError, ray.exceptions.RayError) as error:
        raise VerifierError(f"Ray failed: {error}") from error
    finally:
        ray.shutdown()
