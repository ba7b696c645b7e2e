"""Phrases from a model that is shown the red box, for the listener to check like any others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from deixis.core.aspects import Aspect, Aspects
from deixis.core.boxes import Size
from deixis.core.errors import Refusal
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts.visibility import TOO_SMALL, is_visible
from deixis.language import nouns
from deixis.language.tagger import aspects_of
from deixis.speaker.group import Group
from deixis.speaker.heard import Said
from deixis.speaker.wording import leaks

if TYPE_CHECKING:
    from deixis.models.trained.speakers import Speaker

_AT_ONCE = 8


def plainly(region: Region, size: Size) -> str:
    """Its class and its third of the picture, as in "dog on left"."""
    place = ("on left", "in middle", "on right")[min(int(3 * region.box.cx / size[0]), 2)]
    return f"{nouns.spoken(region.label) or 'thing'} {place}"


def say(
    speaker: Speaker,
    image: Image.Image,
    regions: Sequence[Region],
    asked: Sequence[Sequence[Aspects]],
) -> list[list[str]]:
    """For each region, the speaker's words for each set of aspects, unchecked."""
    style, canvas, texts = speaker.style, speaker.style.canvas(image), []
    for start in range(0, len(regions), _AT_ONCE):
        some = [*zip(regions, asked, strict=True)][start : start + _AT_ONCE]
        shown = [style.mark(canvas, region.box, image.size) for region, _ in some]
        prompts = [[style.prompt(a, plainly(r, image.size)) for a in own] for r, own in some]
        texts += speaker.say(shown, prompts)
    return [[_tidied(text) for text in own] for own in texts]


def said(speaker: Speaker, group: Group, options: SpeakerOptions) -> dict[Region, Said]:
    image, style = group.scorer.image, speaker.style
    seen = list(filter(is_visible, group.targets))
    asked = [_sets(target, options) for target in seen]
    if options.beams:
        shown = (style.mark(style.canvas(image), t.box, image.size) for t in seen)
        prompts = (style.prompt((), plainly(target, image.size)) for target in seen)
        pairs = zip(shown, prompts, strict=True)
        texts = [[*map(_tidied, speaker.beams(*own, options.beams))] for own in pairs]
        asked = [[()] * len(own) for own in texts]
    else:
        texts = say(speaker, image, seen, asked)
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
