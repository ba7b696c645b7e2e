"""From scenes and their expressions to what the writers take."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import regex

from deixis.core.errors import InputError
from deixis.core.limits import check_text
from deixis.formats.files.names import file_stem
from deixis.formats.writers.corpus import Picture, Sentence
from deixis.imaging.images import read_image
from deixis.jobs.export.splitting import TRAIN, Entry
from deixis.language.expressions import head_span, survives_a_mirror
from deixis.language.tagger import aspects_of

# Grounding DINO reads 256 tokens, and a word seldom takes more than two.
MAX_WORDS = 120
_LOSSY = (".jpg", ".jpeg", ".jfif", ".heic", ".heif", ".avif", ".webp")
_USUAL = (".jpg", ".jpeg", ".png")


def pictures_of(
    entries: Iterable[Entry], mirror_safe: bool, left_out: Counter[str], problems: list[str]
) -> list[Picture]:
    """Those that have an expression to train on."""
    names = _Names()
    found: dict[tuple[str, str], Picture] = {}
    for entry in entries:
        scene = entry.scene
        try:
            placed = scene.place()
            if not (ordinary := placed.ordinary):
                read_image(scene.paths[0])  # Now, and not halfway through the writing.
        except InputError as error:
            problems.append(f"{scene.name}: {error}")
            continue
        problems += (f"{scene.name}: {p}" for p in placed.problems[len(scene.problems) :])
        picture = Picture(
            names.of(scene.paths[0], ordinary, entry.mixed_in),
            scene.paths[0],
            ordinary,
            placed.size,
            scene.id,
            scene.split or TRAIN,
            placed.regions,
            (),
        )
        sentences = list(_sentences(entry, picture, mirror_safe, left_out, problems))
        if sentences:
            key = picture.name, picture.split
            found[key] = _joined(found.get(key), replace(picture, sentences=sentences))
    return list(found.values())


def _sentences(
    entry: Entry, picture: Picture, mirror_safe: bool, left_out: Counter[str], problems: list[str]
) -> Iterator[Sentence]:
    given, kept = entry.scene.regions, {region.id for region in picture.regions}
    if len(picture.regions) == len(given):
        indices = list(range(len(given)))
    else:
        indices = [number for number, region in enumerate(given) if region.id in kept]
    place = {own: number for number, own in enumerate(indices)}
    for said in entry.said:
        try:
            text, too_long, safe, head = _read(said.text)
        except InputError as error:
            about_whom = "".join(f"object {given[own].id}: " for own in said.regions[:1])
            problems.append(f"{entry.scene.name}: {about_whom}{error}")
            continue
        boxes = [picture.regions[place[own]].box for own in said.regions if own in place]
        if len(boxes) < len(said.regions) or any(min(b.width, b.height) < 1 for b in boxes):
            left_out["on boxes under a pixel"] += 1
        elif too_long:
            left_out[f"of more than {MAX_WORDS} words"] += 1
        elif mirror_safe and not safe:
            left_out["that a mirror would falsify"] += 1
        else:
            aspects = aspects_of(text) if said.aspects is None else said.aspects
            about = aspects, said.confidence, bool(said.facts), safe, said.source
            yield Sentence(tuple(place[own] for own in said.regions), text, head, *about)


@lru_cache(maxsize=2**16)
def _read(written: str) -> tuple[str, bool, bool, tuple[int, int]]:
    """The text, whether it is too long, whether it survives a mirror, and its head."""
    if is_too_long(text := check_text(written)):
        return text, True, False, (0, 0)
    return text, False, survives_a_mirror(text), head_span(text)


def is_too_long(text: str) -> bool:
    return len(regex.findall(r"\w+|[^\w\s]", text)) > MAX_WORDS


def _joined(first: Picture | None, second: Picture) -> Picture:
    if first is None:
        return second
    shift = len(first.regions)
    moved = (s._replace(regions=tuple(n + shift for n in s.regions)) for s in second.sentences)
    regions = [*first.regions, *second.regions]
    return replace(first, regions=regions, sentences=[*first.sentences, *moved])


class _Names:
    """A name for each picture's file, which is its own where that is plain and free."""

    def __init__(self) -> None:
        self._given: dict[tuple[Path, bool], str] = {}
        self._taken: set[str] = set()

    def of(self, source: Path, ordinary: bool, mixed_in: bool) -> str:
        if (source, mixed_in) not in self._given:
            stem, ending = file_stem(source), source.suffix
            if not ordinary or ending.lower() not in _USUAL:
                ending = ".jpg" if ending.lower() in _LOSSY else ".png"
            name, count = stem + ending, 0
            while name.casefold() in self._taken:
                count += 1
                tag = hashlib.sha256(ascii((source.parent.name, count)).encode()).hexdigest()[:6]
                name = f"{stem}-{tag}{ending}"
            self._taken.add(name.casefold())
            self._given[source, mixed_in] = name
        return self._given[source, mixed_in]
