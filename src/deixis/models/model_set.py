"""The models of one `Deixis`, each loaded when it is first needed."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from deixis.core.endpoint import Endpoint
from deixis.core.errors import DetectorError, InputError, SegmenterError
from deixis.core.files import Json
from deixis.core.options import DEFAULT_ENCODER
from deixis.core.profile import Profile, profile_for
from deixis.models.protocol import VisionModel
from deixis.models.revisions import Identity, identify, identify_loaded
from deixis.models.served.engine import ServedEngine

if TYPE_CHECKING:  # Each imports torch, which a call with bad input should not wait for.
    from deixis.models.detection.detectors import Detector
    from deixis.models.detection.features import FeatureModel
    from deixis.models.detection.segmenter import Segmenter
    from deixis.models.dual_encoder import DualEncoder
    from deixis.models.trained.grounders import Grounder
    from deixis.models.trained.speakers import Speaker

T = TypeVar("T")

log = logging.getLogger(__name__)

_OTHER_KINDS = "things of other kinds than COCO's 80 are not looked for; give their `boxes`, or"


class ModelNames(NamedTuple):
    """What another process needs to make the same `ModelSet`."""

    model: str
    only_detector: str | None
    segmenter_name: str
    device: str | None
    dtype: str | None
    encoder_name: str
    given_profile: Profile | None


@dataclass
class ModelSet:
    model: str
    only_detector: str | None
    """A detector to use for everything."""
    segmenter_name: str
    device: str | None
    dtype: str | None
    encoder_name: str = DEFAULT_ENCODER
    given_profile: Profile | None = None
    endpoint: Endpoint | None = None
    """Where `model` is served. Without one it is loaded."""
    _loaded: dict[tuple[str, str], Any] = field(default_factory=dict, repr=False)
    _missing: set[str] = field(default_factory=set)
    _lock: Any = field(default_factory=threading.RLock, repr=False)
    _identity: Identity | None = None
    _adopted: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (given := self.given_profile):
            return
        if given.requests_per == "picture" and not self.endpoint:
            raise InputError("this `profile` was fitted to a served model; add `endpoint`")
        if self.endpoint and self.endpoint.requests_per not in ("auto", given.requests_per):
            raise InputError(
                f"this `profile` was fitted to requests per {given.requests_per}; leave "
                "`requests_per` out"
            )

    @property
    def is_adopted(self) -> bool:
        return self._adopted is not None

    def settings(self) -> Json:
        """For a run's record. From now on, the model's name stands for these weights."""
        own: Json = {"profile": self.given_profile and self.given_profile.digest}
        if self.encoder_name != DEFAULT_ENCODER:
            own["encoder"] = Path(self.encoder_name).name
        own = {name: value for name, value in own.items() if value}
        if served := self.served():  # Without its address, which may change between two starts.
            answers = "probabilities" if served.abilities.probabilities else "words"
            own |= {"served": f"per {self.profile().requests_per}, in {answers}"}
            return {"model": self.model, "revision": served.chat.only_model, **own}
        if self.is_adopted:  # Its owner may have trained it since the last run.
            return {**identify_loaded(self._adopted).settings(), "dtype": None, **own}
        self._identity = self._identity or identify(self.model)
        return {**self._identity.settings(), "dtype": self.dtype, **own}

    def names(self) -> ModelNames:
        def anywhere(name: str) -> str:
            return str(Path(name).resolve()) if Path(name).is_dir() else name

        detector = self.only_detector and anywhere(self.only_detector)
        own = anywhere(self._pinned()), detector, anywhere(self.segmenter_name)
        encoder = anywhere(self.encoder_name)
        return ModelNames(*own, self.device, self.dtype, encoder, self.given_profile)

    def profile(self) -> Profile:
        """The one that was given, or else the model's own, or else cautious defaults."""
        if self.given_profile:
            return self.given_profile
        name = getattr(self._adopted, "name_or_path", "") if self.is_adopted else self.model
        if not Path(self.encoder_name).name.startswith(Path(DEFAULT_ENCODER).name):
            name = ""
        if served := self.served():
            per, able = served.chat.endpoint.requests_per, served.abilities
            if per == "picture" or (per == "auto" and able.reads_numbers):
                name = "cautious-per-picture"
            elif name:
                name = (served.chat.only_model or name) * able.probabilities
        return self._once("profile", name, profile_for)

    def tell_if_cautious(self) -> None:
        """Before the model is believed about anything."""
        if self.profile().model is None and "profile" not in self._missing:
            self._missing.add("profile")
            log.warning(
                "this model has no profile, so cautious defaults weigh its answers; fit one with "
                "deixis calibrate, and name it with `profile`"
            )

    def engine(self, rough: bool = False) -> VisionModel:
        """A `rough` one may round more than the papers' methods allow, to be faster."""
        if served := self.served():
            return served
        from deixis.models.local.engine import Engine

        rough = rough and self.can_be_rough
        return self._once(
            "model",
            "rough" * rough,
            lambda _: Engine.load(self._pinned(), self.device, self.dtype, rough),
        )

    @cached_property
    def can_be_rough(self) -> bool:
        if self.endpoint or self.dtype or self.is_adopted:
            return False
        from deixis.models.hardware import EVERY_GPU, is_a_cpu_with_int8, pick_device

        return self.device != EVERY_GPU and is_a_cpu_with_int8(pick_device(self.device))

    def served(self) -> ServedEngine | None:
        if not (endpoint := self.endpoint):
            return None
        return self._once("served", self.model, lambda name: ServedEngine(endpoint, name))

    def surveyor(self) -> ServedEngine | None:
        """The served model, if it is asked about whole pictures."""
        return self.served() if self.profile().requests_per == "picture" else None

    def gives_likelihoods(self) -> bool:
        """Whether the model can score a given text, as the papers' methods need."""
        return (served := self.served()) is None or served.gives_likelihoods

    def adopt(self, model: Any, processor: Any) -> None:
        """Use a model that the caller has loaded, where it lies and as it is."""
        from deixis.models.local.engine import Engine

        self._adopted, self._loaded["model", ""] = model, Engine(model, processor)

    def detector(self, name: str) -> "Detector":
        from deixis.models.detection.detectors import Detector

        exact = self.dtype == "float32"
        return self._once("detector", name, lambda name: Detector.load(name, self.device, exact))

    def speaker(self, name: str) -> "Speaker":
        from deixis.models.trained.speakers import load_speaker

        return self._once("speaker", name, lambda n: load_speaker(n, self.device, self.dtype))

    def grounder(self, name: str) -> "Grounder":
        from deixis.models.trained.grounders import load_grounder

        return self._once("grounder", name, lambda name: load_grounder(name, self.device))

    def segmenter(self) -> "Segmenter":
        from deixis.models.detection.segmenter import Segmenter

        name = self.segmenter_name
        return self._once("segmenter", name, lambda name: Segmenter.load(name, self.device))

    def rough_segmenter(self) -> "Segmenter | None":
        """None if it cannot be loaded, which is told once."""
        from deixis.models.detection.segmenter import Segmenter

        exact = self.dtype == "float32"
        if (name := self.segmenter_name) not in self._missing:
            try:
                return self._once(
                    "rough", name, lambda n: Segmenter.load(n, self.device, True, exact)
                )
            except SegmenterError:
                self._missing.add(name)
                log.warning("%s cannot be loaded, so boxes that overlap get no masks", name)
        return None

    def encoder(self) -> "DualEncoder":
        from deixis.models.dual_encoder import DualEncoder

        exact = self.dtype == "float32"
        return self._once(
            "encoder", self.encoder_name, lambda name: DualEncoder.load(name, self.device, exact)
        )

    def features(self, name: str) -> "FeatureModel | None":
        """None if it cannot be loaded, which is told once."""
        from deixis.models.detection.features import FeatureModel

        if name not in self._missing:
            try:
                return self._once("features", name, lambda n: FeatureModel.load(n, self.device))
            except DetectorError:
                self._missing.add(name)
                log.warning("%s cannot be loaded, so look-alikes without a box are not found", name)
        return None

    def has_detector(self, name: str, loss: str = _OTHER_KINDS) -> bool:
        """For work that can go on without it. A failure is told once, and not tried again."""
        if name not in self._missing:
            try:
                self.detector(name)
            except DetectorError:
                self._missing.add(name)
                log.warning(
                    "%s cannot be loaded, so %s name a detector with `detector`", name, loss
                )
        return self.holds_detector(name)

    def holds_detector(self, name: str) -> bool:
        return ("detector", name) in self._loaded

    def _pinned(self) -> str:
        """A folder keeps the name that the user knows it by."""
        return (
            self._identity.pinned
            if self._identity and not Path(self.model).is_dir()
            else self.model
        )

    def _once(self, role: str, name: str, load: Callable[[str], T]) -> T:
        if (role, name) not in self._loaded:
            with self._lock:
                if (role, name) not in self._loaded:
                    self._loaded[role, name] = load(name)
        loaded: T = self._loaded[role, name]
        return loaded
