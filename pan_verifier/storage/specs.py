"""What a manifest says of each kind of detector."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct, structs

Count = Annotated[int, Meta(ge=1)]
Fraction = Annotated[float, Meta(ge=0, le=1)]


class Record(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """Settings read from a file, where a misspelt key must be an error."""


class Checkpoint(Record, kw_only=True, frozen=True):
    """A hub name or a local folder. Training pins `revision` if the recipe leaves it open."""

    name: str
    revision: str | None = None


class Adapter(Record, kw_only=True, frozen=True):
    """LoRA (Hu et al., 2021). Without `modules`, every linear layer gets one."""

    rank: Count = 16
    alpha: Count = 32
    modules: tuple[str, ...] | None = None


class EncoderSpec(Record, kw_only=True, frozen=True, tag_field="kind", tag="encoder"):
    """A fine-tuned encoder: its first `layers` layers and a linear head on each token."""

    checkpoint: Checkpoint
    layers: Count | None = None
    adapter: Adapter | None = None
    pooling: Literal["mean", "first"] = "mean"
    max_tokens: Annotated[int, Meta(ge=8)] = 512


class ClassifierSpec(Record, kw_only=True, frozen=True, tag_field="kind", tag="classifier"):
    """Somebody else's text classifier, used as it is. `machine_label` names its machine class."""

    checkpoint: Checkpoint
    machine_label: str | None = None
    max_tokens: Annotated[int, Meta(ge=8)] = 512


Member = Literal["naive-bayes", "sgd", "lightgbm", "catboost"]


class TfidfSpec(Record, kw_only=True, frozen=True, tag_field="kind", tag="tfidf"):
    """A soft vote over TF-IDF of byte-pair n-grams; `members` gives each classifier's weight."""

    members: Annotated[dict[Member, Annotated[float, Meta(ge=0)]], Meta(min_length=1)]
    max_tokens: Annotated[int, Meta(ge=8)] = 1024


class LanguageModelSpec(Record, kw_only=True, frozen=True, tag_field="kind"):
    """A score that needs no training, read off the causal language model `checkpoint`."""

    checkpoint: Checkpoint
    max_tokens: Annotated[int, Meta(ge=8)] = 256
    int8: bool = True


class CurvatureSpec(LanguageModelSpec, kw_only=True, frozen=True, tag="fast-detect-gpt"):
    """Fast-DetectGPT (Bao et al., 2024)."""


ENTROPIES = (0.0, 1.0, 2.2, 3.5, 5.0, 7.0)
SURPRISALS = (0.0, 0.5, 1.7, 3.6, 5.8, 8.4, 11.5, 16.0)


class ProfileSpec(LanguageModelSpec, kw_only=True, frozen=True, tag="profile"):
    """A weight for tokens at each entropy and, within that, each surprisal, both in nats."""

    entropies: tuple[float, ...] = ENTROPIES
    surprisals: tuple[float, ...] = SURPRISALS
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.weights) == len(self.entropies) * len(self.surprisals):
            raise ValueError("a profile needs one weight for each entropy and surprisal")


class BinocularsSpec(LanguageModelSpec, kw_only=True, frozen=True, tag="binoculars"):
    """Binoculars (Hans et al., 2024); `checkpoint` is the observer."""

    performer: Checkpoint


class DetectGptSpec(LanguageModelSpec, kw_only=True, frozen=True, tag="detect-gpt"):
    """DetectGPT (Mitchell et al., 2023); `filler` is the T5 model that rewrites spans."""

    filler: Checkpoint
    rewrites: Annotated[int, Meta(ge=2, le=1000)] = 10


UntrainedSpec = ClassifierSpec | CurvatureSpec | BinocularsSpec | DetectGptSpec
DetectorSpec = EncoderSpec | TfidfSpec | ProfileSpec | UntrainedSpec

Spec = TypeVar("Spec", bound=Struct)


def checkpoints_of(spec: Struct) -> dict[str, Checkpoint]:
    return {field: v for field, v in structs.asdict(spec).items() if isinstance(v, Checkpoint)}


def map_checkpoints(spec: Spec, change: Callable[[Checkpoint], Checkpoint]) -> Spec:
    return structs.replace(spec, **{f: change(c) for f, c in checkpoints_of(spec).items()})
