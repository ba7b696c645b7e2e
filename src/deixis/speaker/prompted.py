"""Phrases from a model that is shown the red box, for the listener to check like any others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from deixis.core.aspects import Aspect, Aspects
from deixis.core.boxes import Box
from deixis.core.errors import Refusal
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts.visibility import TOO_SMALL, is_visible
from deixis.language.tagger import aspects_of
from deixis.speaker.group import Group
from deixis.speaker.heard import Said
from deixis.speaker.wording import leaks

if TYPE_CHECKING:
    from deixis.models.trained.speakers import Speaker

_AT_ONCE = 8


def say(
    speaker: Speaker, image: Image.Image, boxes: Sequence[Box], asked: Sequence[Sequence[Aspects]]
) -> list[list[str]]:
    """For each box, the speaker's words for each set of aspects, unchecked."""
    style, canvas, texts = speaker.style, speaker.style.canvas(image), []
    for start in range(0, len(boxes), _AT_ONCE):
        shown = [style.mark(canvas, box, image.size) for box in boxes[start : start + _AT_ONCE]]
        prompts = [[*map(style.prompt, own)] for own in asked[start : start + _AT_ONCE]]
        texts += speaker.say(shown, prompts)
    return [[_tidied(text) for text in own] for own in texts]


def said(speaker: Speaker, group: Group, options: SpeakerOptions) -> dict[Region, Said]:
    image, style = group.scorer.image, speaker.style
    seen = list(filter(is_visible, group.targets))
    asked = [_sets(target, options) for target in seen]
    if options.beams:
        shown = (style.mark(style.canvas(image), t.box, image.size) for t in seen)
        texts = [[*map(_tidied, speaker.beams(v, style.prompt(()), options.beams))] for v in shown]
        asked = [[()] * len(own) for own in texts]
    else:
        texts = say(speaker, image, [target.box for target in seen], asked)
    found: dict[Region, Said] = {t: [(options.by or (), TOO_SMALL)] for t in group.targets}
    for target, sets, own in zip(seen, asked, texts, strict=True):
        found[target] = [
            (aspects, _usable(aspects, t)) for aspects, t in zip(sets, own, strict=True)
        ]
    return found


def _sets(target: Region, options: SpeakerOptions) -> list[Aspects]:
    if options.sample:
        return options.draw(f"{target.id} {target.box}")
    return [options.by] if options.by else [(), *((aspect,) for aspect in Aspect)]


def _usable(wanted: Aspects, text: str) -> str | Refusal:
    if not any(map(str.isalpha, text)) or leaks(text):
        return Refusal(f'the speaker says "{text}", which is not about the object')
    if missing := [aspect for aspect in wanted if aspect not in aspects_of(text)]:
        return Refusal(f'the speaker says "{text}", which has no {missing[0]}')
    return text


def _tidied(text: str) -> str:
    words = " ".join(text.split()).strip(" .")
    return words[:1].lower() + words[1:]
