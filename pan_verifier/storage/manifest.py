"""`model.json`: a model's detectors, how they combine, and their calibration."""

from typing import Annotated, Literal

from msgspec import Meta

from pan_verifier.storage.specs import Count, DetectorSpec, EncoderSpec, Record
from pan_verifier.text.evidence import SCRIPTS

FORMAT = 1

# A detector's name starts its files' names, so it cannot hold a path.
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z")]
# A value at 20 words and at 400; between them it follows the logarithm of the length.
ByLength = tuple[float, float]
Method = Literal["tagger", "bayes"]


class Sum(Record, kw_only=True, frozen=True):
    """Log-odds for machine: a weighted sum of detectors' scores."""

    weights: Annotated[dict[Name, ByLength], Meta(min_length=1)]
    bias: ByLength = (0.0, 0.0)


class Voter(Record, kw_only=True, frozen=True):
    """Adds up the odds of its sums. Each can stand for one way of being machine-written."""

    sums: Annotated[list[Sum], Meta(min_length=1)]

    @classmethod
    def of(cls, detector: str) -> "Voter":
        """A voter that takes one detector's score as it is."""
        return cls(sums=[Sum(weights={detector: (1.0, 1.0)})])

    @property
    def detectors(self) -> list[str]:
        return [name for part in self.sums for name in part.weights]


class Panel(Record, kw_only=True, frozen=True):
    """Voters, and how their pooled log-odds become an answer."""

    voters: Annotated[dict[Name, Voter], Meta(min_length=1)]
    pair_slope: ByLength = (1.0, 1.0)
    pair_undecided: float = 0.0
    text_threshold: float = 0.0
    # Below the threshold, and above it.
    text_slopes: tuple[float, float] = (1.0, 1.0)

    @property
    def detectors(self) -> list[str]:
        return list(dict.fromkeys(name for v in self.voters.values() for name in v.detectors))


class Shortcut(Record, kw_only=True, frozen=True):
    """A cheaper panel. A case ends here if its first voters, a majority, all find it clear."""

    panel: Panel
    tokens: Annotated[int, Meta(ge=8)] | None = None
    clear_pair: float
    # Margins below and above the threshold. Without them, single texts never end here.
    clear_text: tuple[float, float] | None = None


class Documents(Record, kw_only=True, frozen=True):
    """Calibration of one method of finding the machine-written share."""

    tagger: Name | None = None
    scale: float = 1.0
    shift: float = 0.0
    # How much of the mean score around a unit is taken off its own: neighbours rub off on a tagger.
    contrast: float = 0.0
    interval_scale: float = 1.0
    # Evidence above which a document is called mixed or machine; without it, none is.
    alarm: float | None = None


class Manifest(Record, kw_only=True, frozen=True):
    format: Count = FORMAT
    description: str = ""
    scripts: tuple[str, ...] = ("Latin",)
    detectors: dict[Name, DetectorSpec]
    panel: Panel
    shortcuts: tuple[Shortcut, ...] = ()
    documents: dict[Method, Documents] = {}

    def __post_init__(self) -> None:
        panels = [self.panel, *(shortcut.panel for shortcut in self.shortcuts)]
        used = [name for panel in panels for name in panel.detectors]
        if unknown := set(used) - self.detectors.keys():
            raise ValueError(f"a voter uses '{min(unknown)}', which is not among the detectors")
        if unknown := set(self.scripts) - set(SCRIPTS):
            raise ValueError(f"'{min(unknown)}' is not a known script")
        tagging = self.documents.get("tagger")
        if tagging and not isinstance(self.detectors.get(tagging.tagger or ""), EncoderSpec):
            raise ValueError("the tagger must be one of the model's encoders")
