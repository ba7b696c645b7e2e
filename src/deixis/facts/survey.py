"""A strong model's word on a whole picture: which objects fit what, and which have no box."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
from cachetools import LRUCache
from PIL import Image
from pydantic import BaseModel

from deixis.core.boxes import Box
from deixis.core.regions import Region
from deixis.facts.geometry import Floats
from deixis.imaging import numbered
from deixis.imaging.drawing import PALETTE, Mark
from deixis.language.statements import Test
from deixis.models.served import structured, verdicts
from deixis.models.served.chat import Picture, Request
from deixis.models.served.engine import ServedEngine
from deixis.models.served.replies import Reply
from deixis.models.served.verdicts import OTHER, Entry

MOST_VERDICTS = 800
"""In one reply."""

_NINTHS = {
    f"{row} {column}".replace("middle center", "center"): (x, y)
    for (y, row), (x, column) in product(
        enumerate(("top", "middle", "bottom")), enumerate(("left", "center", "right"))
    )
}
_UNBOXED = f"""Some objects in the picture have a colored outline, which is not part of the scene. \
Each entry below has a noun, and the numbers of the outlined objects that it names. Search the \
whole picture for further objects that the noun names and that have no outline of their own. Count \
those that are cut off or partly hidden, if a viewer would still know what they are. Leave out \
what is far smaller than every outlined one, so that a viewer would overlook it.

Say in which ninths of the picture they lie: {", ".join(_NINTHS)}. If there is none, give an empty \
list. Reply with JSON alone, with every entry, in this form:
{{"answers": [{{"entry": 1, "places": ["top left", "center"]}}, {{"entry": 2, "places": []}}]}}"""


class _Places(BaseModel):
    entry: int
    places: list[str]


class _Unboxed(BaseModel):
    answers: list[_Places]


Subject = Box | frozenset[Box]
"""An object, or all that have no outline when these have one."""


class Survey:
    def __init__(self, image: Image.Image, engine: ServedEngine) -> None:
        self._image, self.engine = image, engine
        self._nats: dict[tuple[str, Subject], float] = {}
        self._pictures: LRUCache[tuple[object, ...], Picture] = LRUCache(16)

    def nats(self, test: Test, regions: Sequence[Region], indices: Sequence[int]) -> Floats:
        """That the test holds of some of the rivals `regions`."""
        self.fill([(regions, indices, [test])])
        subjects = _subjects(regions)
        return np.array([self._nats[test.description, subjects[index]] for index in indices])

    def knows(self, test: Test, regions: Sequence[Region], indices: Sequence[int]) -> bool:
        subjects = _subjects(regions)
        return all((test.description, subjects[index]) in self._nats for index in indices)

    def fill(self, asked: Iterable[tuple[Sequence[Region], Sequence[int], Iterable[Test]]]) -> None:
        """Ask in as few requests as can be. They do not tell whom a test was made for."""
        wanted: dict[str, dict[Subject, None]] = {}
        outlined: dict[Box, None] = {}
        for regions, indices, tests in asked:
            subjects = _subjects(regions)
            for test, index in product(tests, indices):
                if (test.description, subjects[index]) not in self._nats:
                    wanted.setdefault(test.description, {})[subjects[index]] = None
            outlined |= dict.fromkeys(own.box for own in regions if not own.crowd)
        if not wanted:
            return
        boxes = {own for subjects in wanted.values() for own in subjects if isinstance(own, Box)}
        planned: dict[int, tuple[list[Entry], list[list[Subject]]]] = {}
        requests = []
        for sheet, (picture, numbers) in enumerate(self.sheets(boxes, outlined)):
            rows = [
                (text, [s for s in own if s in numbers or not (sheet or isinstance(s, Box))])
                for text, own in sorted(wanted.items())
            ]
            for some in _within_the_limit([row for row in rows if row[1]]):
                entries = [Entry(t, [numbers.get(s, OTHER) for s in own]) for t, own in some]  # type: ignore[arg-type]
                requests.append(verdicts.request(picture, entries))
                planned[id(requests[-1])] = entries, [own for _, own in some]
        found = self.engine.ask(requests, lambda r, reply: verdicts.read(planned[id(r)][0], reply))
        for (entries, judged), table in zip(planned.values(), found, strict=True):
            for entry, own, row in zip(entries, judged, table, strict=True):
                self._nats.update(zip(((entry.description, s) for s in own), row, strict=True))

    def sheets(
        self, boxes: Iterable[Box], outlined: Iterable[Box]
    ) -> Iterator[tuple[Picture, dict[Box, int]]]:
        """Pictures that show the boxes close up between them, each with its boxes' numbers."""
        ordered, every = sorted({*boxes}), frozenset(outlined)
        count = max(math.ceil(len(ordered) / numbered.MOST), 1)
        for sheet in range(count):
            some = ordered[sheet * len(ordered) // count : (sheet + 1) * len(ordered) // count]
            if (key := (*some, every)) not in self._pictures:
                others = sorted(every - {*some})
                drawn = numbered.numbered(self._image, dict(enumerate(some, 1)), others)
                self._pictures[key] = Picture.of(drawn)
            yield self._pictures[key], {box: n for n, box in enumerate(some, 1)}

    def unboxed(self, by_noun: dict[str, list[Region]]) -> list[Region]:
        """A crowd for each ninth of the picture in which a noun has objects without a box."""
        boxes = sorted({own.box for found in by_noun.values() for own in found if not own.crowd})
        numbers = {box: n for n, box in enumerate(boxes, 1)}
        # Many numbers would hide what is looked for.
        few = len(boxes) <= 2 * numbered.MOST
        marks = [Mark(b, str(n) * few, PALETTE[n % len(PALETTE)]) for b, n in numbers.items()]
        data = [
            {"entry": n, "noun": noun}
            | ({"outlined": sorted(numbers[r.box] for r in own if not r.crowd)} if few else {})
            for n, (noun, own) in enumerate(by_noun.items(), 1)
        ]
        picture = Picture.of(numbered.outlined(self._image, marks))
        prompt, schema = structured.prompt(_UNBOXED, data), structured.schema_of(_Unboxed)

        def read(_: Request, reply: Reply) -> list[Region]:
            places = {a.entry: a.places for a in structured.parsed(_Unboxed, reply.text).answers}
            if not places.keys() >= {*range(1, len(data) + 1)}:
                raise ValueError("no answer for a noun")
            found = ((noun, own) for n, noun in enumerate(by_noun, 1) for own in places[n])
            return [self._crowd(*own) for own in dict.fromkeys(found)]

        return self.engine.ask([Request(picture, prompt, 100 + 80 * len(data), 0, schema)], read)[0]

    def _crowd(self, noun: str, place: str) -> Region:
        """A place that is none of the nine may be anywhere."""
        place, box = place.lower().replace("-", " ").strip(), Box(0, 0, 3, 3)
        if ninth := _NINTHS.get(place):
            box = Box(*ninth, ninth[0] + 1, ninth[1] + 1)
        box = box.scaled(self._image.width / 3, self._image.height / 3)
        name = f"unboxed at the {place}" if ninth else "unboxed"
        return Region(name, box, noun, crowd=True, score=1.0)


def _subjects(regions: Sequence[Region]) -> list[Subject]:
    outlined = frozenset(own.box for own in regions if not own.crowd)
    return [outlined if own.crowd else own.box for own in regions]


def _within_the_limit(
    rows: Sequence[tuple[str, list[Subject]]],
) -> Iterator[Sequence[tuple[str, list[Subject]]]]:
    start = size = 0
    for end, (_, subjects) in enumerate(rows):
        if size + len(subjects) > MOST_VERDICTS:
            yield rows[start:end]
            start, size = end, 0
        size += len(subjects)
    if rows:
        yield rows[start:]
