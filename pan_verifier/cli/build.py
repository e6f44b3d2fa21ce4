"""`make-pairs` and `make-mixed`."""

from pathlib import Path
from typing import Annotated

import typer

from pan_verifier.cli.common import Overwrite, log

Corpus = Annotated[Path, typer.Argument(metavar="CORPUS", help="Labelled texts, as for train.")]
Out = Annotated[Path, typer.Argument(metavar="OUT", help="Gets dataset.jsonl and truth.jsonl.")]
Count = Annotated[
    int | None, typer.Option(min=1, help="How many; by default one for each human text.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same files.")]


def make_pairs(
    corpus: Corpus, out: Out, count: Count = None, seed: Seed = 0, overwrite: Overwrite = False
) -> None:
    """Build PAN-format pairs, each also as a short and two Unicode variants.

    Example: pan-verifier make-pairs corpus.jsonl pairs --count 500
    """
    from pan_verifier.training.builders import build

    written = build(corpus, out, mixed=False, count=count, seed=seed, overwrite=overwrite)
    log.info("wrote %d pairs to %s", written, out)


def make_mixed(
    corpus: Corpus, out: Out, count: Count = None, seed: Seed = 0, overwrite: Overwrite = False
) -> None:
    """Build partly machine-written texts, with their exact spans and shares.

    Example: pan-verifier make-mixed corpus.jsonl mixed --count 500
    """
    from pan_verifier.training.builders import build

    written = build(corpus, out, mixed=True, count=count, seed=seed, overwrite=overwrite)
    log.info("wrote %d texts to %s", written, out)
