"""From cases to answer lines."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pan_verifier.formats.cases import Case
from pan_verifier.formats.records import Fields
from pan_verifier.jury import Rule, Verdict
from pan_verifier.verifier import Verifier
from pan_verifier.voting import UNDECIDED


@dataclass(frozen=True, kw_only=True)
class Job:
    """Everything that decides the answers, in a form that can travel to another machine."""

    model: str = "default"
    device: str = "auto"
    shortcuts: bool = True
    machine_label: str | None = None
    language_models: tuple[str, ...] = ()
    rule: Rule = "vote"
    explain: bool = False

    def load(self) -> Verifier:
        return Verifier.load(
            self.model,
            device=self.device,
            shortcuts=self.shortcuts,
            machine_label=self.machine_label,
            language_models=self.language_models,
        )


def answer(verifier: Verifier, cases: Sequence[Case], job: Job) -> list[Fields]:
    sound = [case.texts for case in cases if not case.problem]
    verdicts = iter(verifier.judge(sound, rule=job.rule, explain=job.explain))
    lines = []
    for case in cases:
        verdict = Verdict(UNDECIDED, "a text is missing") if case.problem else next(verdicts)
        line: Fields = {"id": case.id, case.answer_key: verdict.answer}
        if job.explain:
            line |= {key: value for key, value in asdict(verdict).items() if key != "answer"}
        lines.append(line)
    return lines
