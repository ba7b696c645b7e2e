"""The models of one `Deixis`, each loaded when it is first needed."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from deixis.core.errors import DetectorError
from deixis.models.detectors import Detector
from deixis.models.engine import Engine
from deixis.models.grounders import Grounder, load_grounder
from deixis.models.segmenter import Segmenter
from deixis.models.speakers import Speaker, load_speaker

T = TypeVar("T")

log = logging.getLogger(__name__)

_OTHER_KINDS = (
    "things of other kinds than COCO's 80 are not looked for; give their boxes with --box, or"
)


class Names(NamedTuple):
    """What another process needs to make the same `Library`."""

    model: str
    only_detector: str | None
    segmenter_name: str
    device: str | None
    dtype: str | None


@dataclass
class Library:
    model: str
    only_detector: str | None
    """A detector to use for everything."""
    segmenter_name: str
    device: str | None
    dtype: str | None
    _loaded: dict[tuple[str, str], Any] = field(default_factory=dict, repr=False)
    _missing: set[str] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def names(self) -> Names:
        def anywhere(name: str) -> str:
            return str(Path(name).resolve()) if Path(name).is_dir() else name

        detector = self.only_detector and anywhere(self.only_detector)
        segmenter = anywhere(self.segmenter_name)
        return Names(anywhere(self.model), detector, segmenter, self.device, self.dtype)

    def engine(self) -> Engine:
        return self._once("model", self.model, lambda n: Engine.load(n, self.device, self.dtype))

    def adopt(self, model: Any, processor: Any) -> None:
        """Use a model that the caller has loaded, where it lies and as it is."""
        self._loaded["model", self.model] = Engine(model, processor)

    def detector(self, name: str) -> Detector:
        return self._once("detector", name, lambda name: Detector.load(name, self.device))

    def speaker(self, name: str) -> Speaker:
        return self._once("speaker", name, lambda n: load_speaker(n, self.device, self.dtype))

    def grounder(self, name: str) -> Grounder:
        return self._once("grounder", name, lambda name: load_grounder(name, self.device))

    def segmenter(self) -> Segmenter:
        return self._once(
            "segmenter", self.segmenter_name, lambda n: Segmenter.load(n, self.device)
        )

    def has_detector(self, name: str, loss: str = _OTHER_KINDS) -> bool:
        """For work that can go on without it. A failure is told once, and not tried again."""
        if name not in self._missing:
            try:
                self.detector(name)
            except DetectorError:
                self._missing.add(name)
                log.warning(
                    "%s cannot be loaded, so %s name a detector with --detector", name, loss
                )
        return self.holds_detector(name)

    def holds_detector(self, name: str) -> bool:
        return ("detector", name) in self._loaded

    def _once(self, role: str, name: str, load: Callable[[str], T]) -> T:
        with self._lock:
            if (role, name) not in self._loaded:
                self._loaded[role, name] = load(name)
            loaded: T = self._loaded[role, name]
            return loaded
