"""The library's front door."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from pan_verifier.catalogue import find_model
from pan_verifier.chunking import chunks
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.errors import VerifierError
from pan_verifier.jury import Jury, Rule, Verdict
from pan_verifier.storage.manifest import Method
from pan_verifier.storage.model import Model

if TYPE_CHECKING:
    from pan_verifier.shares.analyse import Analysis


class Verifier:
    """A loaded model. Every answer depends on its own text or pair alone."""

    def __init__(self, model: Model, engine: Engine) -> None:
        self.model = model
        self.jury = Jury(model, engine)
        # Enough cases at a time to keep a GPU, or every core, busy.
        self.cases_at_once = 1024 if engine.torch_device else 64 * engine.threads

    @classmethod
    def load(
        cls,
        name_or_folder: str | Path = "default",
        *,
        device: str = "auto",
        shortcuts: bool = True,
        machine_label: str | None = None,
        language_models: Sequence[str] = (),
    ) -> "Verifier":
        """Loads a shipped model, a model folder or a text classifier, downloading what it needs."""
        model = find_model(
            name_or_folder, machine_label=machine_label, language_models=language_models
        )
        if not shortcuts:
            model = model.with_fields(shortcuts=())
        verifier = cls(model, Engine.for_device(device))
        # A voter that only close cases need must not turn out to be missing halfway through.
        for name in model.manifest.panel.detectors:
            verifier.jury.detector(name)
        return verifier

    def score(self, texts: Iterable[str]) -> list[float]:
        """For each text, above 0.5 if it is machine-written; exactly 0.5 if there is no telling."""
        if isinstance(texts, str):
            raise VerifierError("score takes a list of texts; for one text, pass [text]")
        return [verdict.answer for verdict in self.judge((text,) for text in texts)]

    def compare(self, text1: str, text2: str) -> float:
        """Above 0.5 if `text2` is the human one, below if `text1` is."""
        return self.judge([(text1, text2)])[0].answer

    def judge(
        self, cases: Iterable[Sequence[str]], *, rule: Rule = "vote", explain: bool = False
    ) -> list[Verdict]:
        """Verdicts for many cases, each a tuple of one text or two."""
        if rule not in get_args(Rule):
            raise VerifierError(f"the rule must be vote or label, not '{rule}'")
        verdicts = []
        for chunk in chunks(cases, self.cases_at_once):
            for case in chunk:
                if isinstance(case, str) or len(case) not in (1, 2):
                    raise VerifierError("each case must be a tuple of one text or two")
                _check_texts(case)
            verdicts += self.jury.judge(chunk, rule, explain)
        return verdicts

    def analyze(self, text: str, *, method: Method | None = None) -> "Analysis":
        """How much of a document is machine-written, and where. Uses the model's tagger if any."""
        from pan_verifier.shares.analyse import analyse

        _check_texts([text])
        return analyse(self.jury, text, method)


def _check_texts(texts: Iterable[object]) -> None:
    for text in texts:
        if not isinstance(text, str):
            raise VerifierError(f"a text must be a str, not {type(text).__name__}")
