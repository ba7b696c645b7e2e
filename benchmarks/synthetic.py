"""Synthetic expressions in each way that `grounding.py` compares, from one encoding of each view.

    python benchmarks/synthetic.py COCO --out DIR [--speaker CHECKPOINT]

Each way gets a folder in DIR that reads as the output of `label`. A stopped run goes on.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from deixis.core.aspects import Aspect
from deixis.core.boxes import Box
from deixis.core.options import DEFAULT_MODEL, DEFAULT_SEGMENTER
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts import rivals
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import ImageScorer
from deixis.facts.visibility import is_placeable
from deixis.formats.folders.recognise import read_scenes
from deixis.formats.outputs import EXPRESSIONS
from deixis.formats.scenes import Scene
from deixis.models.model_set import ModelSet
from deixis.models.quiet import quieten_libraries
from deixis.results.speaker import Description
from deixis.speaker import beams, heard, prompted, search
from deixis.speaker.group import Group, groups, with_nouns
from deixis.speaker.heard import Said
from deixis.speaker.prompted import plainly

BEAMS = 3
MIN_SIDE = 64
"""In pixels, of the objects that beams and the trained speaker describe."""
ASKED = (), (Aspect.COLOR,), (Aspect.LOCATION,)
LOW = 0.45

Texts = dict[Region, list[str]]


class Ways:
    """What each way says of one photograph."""

    def __init__(self, scene: Scene, models: ModelSet, speaker: str | None) -> None:
        self._opened, self._models, self._speaker = scene.open(), models, speaker
        self._scorer = ImageScorer(self._opened.image, models)
        self.regions, self.size = self._opened.regions, self._opened.size

    def checked(self) -> Texts:
        """As `label` does by default."""
        return {r: [e.text for e in own.expressions] for r, own in self._described.items()}

    def unchecked(self) -> Texts:
        """The same at a far lower confidence."""
        options = SpeakerOptions(min_confidence=LOW)
        found = search.describe(self._scorer, self._scene, options, len(self.regions))
        return {
            r: [e.text for e in d.expressions] for r, d in zip(self.regions, found, strict=True)
        }

    def beams(self) -> Texts:
        rows = (pair for _, own in self._beams for pair in own.items())
        return {t: [text for _, text in said if isinstance(text, str)] for t, said in rows}

    def checked_beams(self) -> Texts:
        found = (heard.check(group, said, SpeakerOptions().least) for group, said in self._beams)
        return {t: [e.text for e in kept] for own in found for t, (kept, _) in own.items()}

    def templates(self) -> Texts:
        return {r: [plainly(r, self.size)] for r in filter(is_placeable, self.regions)}

    def speaker(self) -> Texts:
        """Unchecked, as in the paper."""
        targets = _large(self.regions)
        speaker = self._models.speaker(str(self._speaker))
        said = prompted.say(speaker, self._opened.image, targets, [ASKED] * len(targets))
        return dict(zip(targets, said, strict=True))

    @cached_property
    def _scene(self) -> list[Region]:
        return [
            *self.regions,
            *rivals.unboxed(self.regions, Proposals(self._opened.image, self._models)).regions,
        ]

    @cached_property
    def _described(self) -> dict[Region, Description]:
        found = search.describe(self._scorer, self._scene, SpeakerOptions(), len(self.regions))
        return dict(zip(self.regions, found, strict=True))

    @cached_property
    def _beams(self) -> list[tuple[Group, dict[Region, Said]]]:
        scene = with_nouns(self._scorer, self._scene)
        targets = _large(scene[: len(self.regions)])
        found = groups(self._scorer, scene, targets)
        return [(g, beams.said(g, BEAMS)) for g in found]


def is_large(box: Box) -> bool:
    return min(box.width, box.height) >= MIN_SIDE


def _large(regions: Sequence[Region]) -> list[Region]:
    return [region for region in regions if not region.crowd and is_large(region.box)]


def _append(file: Path, scene: Scene, ways: Ways, said: Texts) -> None:
    texts = {region.id: list(dict.fromkeys(filter(None, own))) for region, own in said.items()}
    lines = [
        {"image": scene.name, "object_id": r.id, "label": r.label, "box": r.box, "crowd": r.crowd}
        | {"expressions": [{"text": text} for text in texts.get(r.id, ())]}
        for r in ways.regions
    ]
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as opened:
        opened.write("".join(json.dumps(line) + "\n" for line in lines))


def _done(file: Path) -> set[str]:
    lines: Sequence[str] = file.read_text("utf-8").splitlines() if file.exists() else []
    return {json.loads(line)["image"] for line in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--photographs", type=int, default=100)
    parser.add_argument("--compared", type=int, default=60, help="The last N get the slow ways.")
    parser.add_argument("--speaker", help="A checkpoint of `train speaker`.")
    given = parser.parse_args()
    quieten_libraries()
    models = ModelSet(DEFAULT_MODEL, None, DEFAULT_SEGMENTER, None, None)
    scenes = read_scenes(given.dataset).scenes[: given.photographs]
    for number, scene in enumerate(scenes):
        ways = Ways(scene, models, given.speaker)
        todo: list[Callable[[], Texts]] = [ways.checked, ways.unchecked, ways.templates]
        if number >= len(scenes) - given.compared:
            todo += [ways.beams, ways.checked_beams, *[ways.speaker] * bool(given.speaker)]
        for way in todo:
            if scene.name not in _done(file := given.out / way.__name__ / EXPRESSIONS):
                _append(file, scene, ways, way())
        print(number + 1, scene.name, flush=True)


if __name__ == "__main__":
    main()
