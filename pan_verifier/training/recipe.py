"""A recipe is data that says how to train a model."""

import tomllib
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from pan_verifier.errors import VerifierError
from pan_verifier.formats.files import read_text
from pan_verifier.storage import hub
from pan_verifier.storage.manifest import Name
from pan_verifier.storage.model import MANIFEST
from pan_verifier.storage.specs import (
    Count,
    EncoderSpec,
    Fraction,
    LanguageModelSpec,
    Member,
    Record,
    UntrainedSpec,
    map_checkpoints,
)

SHIPPED = Path(__file__).parents[1] / "recipes"
_MAX_BYTES = 1_000_000
_NETWORK_KEYS = ("checkpoint", "layers", "adapter")

Positive = Annotated[float, Meta(gt=0)]
Rate = Annotated[float, Meta(gt=0, lt=1)]
Tag = Literal["topic", "genre", "source", "kind", "generator", "lang"]
# How often to draw texts with each value of each tag; 1 unless stated.
Weights = dict[Tag, dict[str, Annotated[float, Meta(ge=0)]]]
# Detectors to weigh and add. An inner list stands for its detectors' mean.
Terms = Annotated[list[Name | Annotated[list[Name], Meta(min_length=1)]], Meta(min_length=1)]
# For each of a voter's sums, the groups of detectors that share a weight.
Groups = list[list[list[str]]]


class Either(Record, kw_only=True, frozen=True):
    """A voter that finds a text machine-written if any one of several sums does."""

    either: Annotated[list[Terms], Meta(min_length=1)]


class Distorted(Record, kw_only=True, frozen=True, tag_field="kind"):
    """Steps of equal cost, and the share of examples that get each distortion in both classes."""

    steps: Count
    batch_tokens: Count = 2048
    slips: Fraction = 0.15
    lower_case: Fraction = 0.03
    disguise: Fraction = 0.06
    strip_markdown: Fraction = 0.7


class Matched(Distorted, kw_only=True, frozen=True, tag="matched"):
    """A human and a machine text on one topic or genre, cropped alike."""

    crop_tokens: Annotated[tuple[Count, ...], Meta(min_length=1)] = (
        *(40, 48, 48, 64, 64, 96, 96, 128, 128, 192, 320),
    )
    pairwise_loss: Fraction = 0.5


class Mixed(Distorted, kw_only=True, frozen=True, tag="mixed"):
    """Spliced texts with a label on each token, for a tagger."""


class Epochs(Record, kw_only=True, frozen=True, tag_field="kind", tag="epochs"):
    """Plain passes over all texts, shuffled."""

    epochs: Count
    batch_texts: Count = 16


class Share(Record, kw_only=True, frozen=True):
    """The texts that one encoder gets: part `part` of `of`, by topic, then filtered."""

    part: Count = 1
    of: Count = 1
    min_words: int = 0
    max_words: Count | None = None
    prose_only: bool = False


class EncoderRecipe(EncoderSpec, kw_only=True, frozen=True, tag="encoder"):
    batches: Matched | Mixed | Epochs
    learning_rate: Positive = 8e-4
    dropout: bool = False
    share: Share | None = None
    start_from: Name | None = None
    # A detector whose errors on the training texts say which to draw more often.
    mine_with: Name | None = None


class TfidfRecipe(Record, kw_only=True, frozen=True, tag_field="kind", tag="tfidf"):
    members: Annotated[list[Member], Meta(min_length=1)]
    pairs: Count = 40_000
    vocabulary: Annotated[int, Meta(ge=256, lt=2**16)] = 8000
    features: Count = 200_000
    tree_features: Count = 3000
    trees: Count = 300


class ProfileRecipe(LanguageModelSpec, kw_only=True, frozen=True, tag="profile"):
    """Learns from the texts of `generators` where the corpus has some, and else from all."""

    pairs: Count = 600
    generators: list[str] = []


class Reuse(Record, kw_only=True, frozen=True, tag_field="kind", tag="trained"):
    """A detector of a shipped model or a model folder, taken as it is."""

    model: str
    detector: Name


DetectorRecipe = EncoderRecipe | TfidfRecipe | ProfileRecipe | Reuse | UntrainedSpec


class Calibration(Record, kw_only=True, frozen=True):
    pairs: Count = 2400
    false_alarms: Rate = 0.01
    weights: Weights = {}
    # Further pairs whose machine text is by one of the generators that detectors find hardest.
    hard_generators: list[str] = []
    hard_pairs: Count = 300


class ShortcutRecipe(Record, kw_only=True, frozen=True):
    """`errors` is the share of dev cases that may end here against the full panel."""

    tokens: Annotated[int, Meta(ge=8)] | None = None
    without: list[Name] = []
    errors: Rate = 0.003
    # In log-odds between a pair's texts; a single text needs half of it.
    least_margin: Annotated[float, Meta(ge=0)] = 0.0


class DocumentsRecipe(Record, kw_only=True, frozen=True):
    """With a `tagger`, calibrates that method; without, the Bayesian one."""

    tagger: Name | None = None
    texts: Count = 600
    false_alarms: Rate = 0.01


class Recipe(Record, kw_only=True, frozen=True):
    description: str = ""
    seed: Annotated[int, Meta(ge=0)] = 0
    # Train, dev and test, for data that brings no dev set.
    split: tuple[Positive, Positive, Fraction] = (0.9, 0.1, 0.0)
    weights: Weights = {}
    detectors: Annotated[dict[Name, DetectorRecipe], Meta(min_length=1)]
    voters: dict[Name, Terms | Either] = {}
    calibration: Calibration = Calibration()
    shortcuts: list[ShortcutRecipe] = []
    documents: DocumentsRecipe | None = None

    def groups(self, without: Sequence[str] = ()) -> dict[str, Groups]:
        """Each voter's detectors. By default, each detector is a voter."""
        tagger = self.documents and self.documents.tagger
        voters = self.voters or {name: [name] for name in self.detectors if name != tagger}

        def kept(terms: Terms) -> list[list[str]]:
            groups = ([term] if isinstance(term, str) else term for term in terms)
            return list(filter(None, ([n for n in group if n not in without] for group in groups)))

        return {
            name: list(filter(None, map(kept, v.either if isinstance(v, Either) else [v])))
            for name, v in voters.items()
        }

    def used(self) -> list[str]:
        """The detectors that the model keeps."""
        tagger = self.documents and self.documents.tagger
        return list(dict.fromkeys(names_in(self.groups()) + ([tagger] if tagger else [])))

    def steps(self) -> list[str]:
        """The detectors to make, each after those that it starts from or mines with."""
        return list(TopologicalSorter(self.needs()).static_order())

    def needs(self) -> dict[str, list[str]]:
        """For each detector to make, those that must be made first."""
        needs: dict[str, list[str]] = {}
        for name in (names := self.used()):
            entry = self.detectors.get(name)
            earlier = (
                (entry.start_from, entry.mine_with) if isinstance(entry, EncoderRecipe) else ()
            )
            needs[name] = [other for other in earlier if other]
            names += [other for other in needs[name] if other not in names]
        return needs

    def __post_init__(self) -> None:
        left_out = [name for shortcut in self.shortcuts for name in shortcut.without]
        try:
            made = self.steps()
        except CycleError as error:
            raise ValueError(f"'{error.args[1][0]}' would have to be made before itself") from error
        if unknown := set(made + left_out) - self.detectors.keys():
            raise ValueError(f"'{min(unknown)}' is not among the detectors")
        for shortcut in self.shortcuts:
            for voter, groups in self.groups(shortcut.without).items():
                if not groups:
                    raise ValueError(f"a shortcut leaves the voter '{voter}' no detector")
        tagger = self.documents and self.documents.tagger
        if tagger and not isinstance(self.detectors[tagger], EncoderRecipe | Reuse):
            raise ValueError("the tagger must be an encoder")


def names_in(voters: dict[str, Groups]) -> list[str]:
    return [name for sums in voters.values() for groups in sums for g in groups for name in g]


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def read_recipe(name_or_file: str | Path) -> Recipe:
    """A shipped recipe or a TOML file. Folders in a file are seen from the file's own folder."""
    path = (
        SHIPPED / f"{name_or_file}.toml"
        if name_or_file in shipped_recipes()
        else Path(name_or_file)
    )
    if not path.is_file():
        raise VerifierError(
            f"there is no recipe '{name_or_file}'; "
            f"give a file or one of: {', '.join(shipped_recipes())}"
        )
    try:
        recipe = msgspec.convert(_with_networks_passed_on(_settings(path)), Recipe)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise VerifierError(f"{path}: {error}") from error

    def locate(entry: DetectorRecipe) -> DetectorRecipe:
        if isinstance(entry, Reuse) and (path.parent / entry.model / MANIFEST).is_file():
            return msgspec.structs.replace(entry, model=str(path.parent / entry.model))
        return map_checkpoints(entry, lambda checkpoint: hub.locate(checkpoint, path.parent))

    detectors = {name: locate(entry) for name, entry in recipe.detectors.items()}
    return msgspec.structs.replace(recipe, detectors=detectors)


def _settings(path: Path) -> dict[str, Any]:
    """The file's settings over those of the recipe it extends; detectors merge key by key."""
    own = tomllib.loads(read_text(path, _MAX_BYTES))
    if (parent := own.pop("extends", None)) is None:
        return own
    if parent not in shipped_recipes():
        raise VerifierError(f"{path}: 'extends' must be one of: {', '.join(shipped_recipes())}")
    inherited = _settings(SHIPPED / f"{parent}.toml")
    detectors = inherited["detectors"]
    for name, entry in _detectors_in(own).items():
        base = detectors.get(name, {})
        same_kind = entry.get("kind") in (None, base.get("kind"))
        detectors[name] = _over(base, entry) if same_kind else entry
    return _over(inherited, own) | {"detectors": detectors}


def _with_networks_passed_on(settings: dict[str, Any]) -> dict[str, Any]:
    """An encoder inherits the network of the one above it that it starts from."""
    detectors = _detectors_in(settings)
    for name, entry in detectors.items():
        start = detectors.get(str(entry.get("start_from")), {})
        detectors[name] = {key: start[key] for key in _NETWORK_KEYS if key in start} | entry
    return settings | {"detectors": detectors}


def _detectors_in(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return msgspec.convert(settings.get("detectors", {}), dict[str, dict[str, Any]])


def _over(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null, so `false` drops an inherited table."""
    return {
        key: value
        for key, value in (inherited | own).items()
        if value is not False or not isinstance(inherited.get(key), dict)
    }
