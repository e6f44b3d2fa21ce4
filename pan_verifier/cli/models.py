"""`models` and `download`."""

from typing import Annotated

import typer

from pan_verifier.cli.common import log
from pan_verifier.cli.display import print_table


def models() -> None:
    """List the shipped models.

    Example: pan-verifier models
    """
    from pan_verifier.catalogue import shipped_models

    rows = [
        (m.name, f"{m.megabytes} MB" if m.megabytes else "none", m.extra, m.description)
        for m in shipped_models()
    ]
    print_table(["model", "download", "extra", "good for"], rows)


def download(
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--model", metavar="NAME|FOLDER", help="Give one for each model; default if none."
        ),
    ] = None,
) -> None:
    """Fetch and convert all that a model needs, so that it runs without a network.

    Example: pan-verifier download --model default --model binoculars
    """
    from pan_verifier.storage import hub
    from pan_verifier.storage.specs import checkpoints_of
    from pan_verifier.verifier import Verifier

    for name in names or ["default"]:
        jury = Verifier.load(name, device="cpu").jury
        for detector, spec in jury.model.manifest.detectors.items():
            for checkpoint in checkpoints_of(spec).values():
                hub.fetch(checkpoint)  # a GPU needs them even where the conversions are cached
            jury.detector(detector)
        log.info("%s is ready", name)
