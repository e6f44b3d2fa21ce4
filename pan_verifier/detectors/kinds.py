"""Which class serves which kind of detector."""

from typing import Any

from pan_verifier.detectors.base import Detector
from pan_verifier.detectors.binoculars import Binoculars
from pan_verifier.detectors.classifier import Classifier
from pan_verifier.detectors.curvature import Curvature
from pan_verifier.detectors.detect_gpt import DetectGpt
from pan_verifier.detectors.encoder import Encoder
from pan_verifier.detectors.profile import Profile
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.detectors.tfidf import Tfidf
from pan_verifier.storage import cache, specs
from pan_verifier.storage.model import Model

_CLASSES: dict[type, Any] = {
    specs.EncoderSpec: Encoder,
    specs.ClassifierSpec: Classifier,
    specs.TfidfSpec: Tfidf,
    specs.CurvatureSpec: Curvature,
    specs.ProfileSpec: Profile,
    specs.BinocularsSpec: Binoculars,
    specs.DetectGptSpec: DetectGpt,
}


def open_detector(model: Model, name: str, engine: Engine) -> Detector:
    spec = model.manifest.detectors[name]
    detector: Detector = _CLASSES[type(spec)](spec, model.files(name), engine)
    return detector


def is_converted(model: Model, name: str) -> bool:
    """Whether the detector can start on a CPU without downloading or converting."""
    spec = model.manifest.detectors[name]
    blueprint = getattr(_CLASSES[type(spec)], "blueprint", None)
    return blueprint is None or cache.has(blueprint(spec, model.files(name)).key)
