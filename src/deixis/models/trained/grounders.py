"""Models that were trained to find the box of an expression."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

from deixis.core.regions import Region
from deixis.models.hardware import pick_device, tell_placement
from deixis.models.loading import loading
from deixis.models.trained.dino import Dino
from deixis.models.trained.metadata import read_metadata
from deixis.models.trained.ranker import Ranker
from deixis.results.listener import Candidate


class Grounder(Protocol):
    proposes: bool
    """Whether it finds boxes of its own."""
    answers_none: bool
    """Whether what its probabilities leave of 1 is the chance that no box fits."""

    def rank(
        self, image: Image.Image, texts: Sequence[str], regions: Sequence[Region] | None
    ) -> list[list[Candidate]]:
        """For each text, `regions` in their order, or else its own boxes."""


def load_grounder(name: str, device: str | None) -> Grounder:
    with loading(name, "name a Grounding DINO, or the folder of `train grounder`"):
        light = (read_metadata(name, "grounder") or {}).get("light")
        grounder = (Ranker if light else Dino).load(name, place := pick_device(device))
    tell_placement(name, place, "float32")
    return grounder
