"""Flickr30K Entities: the phrases of captions, with the boxes of what each speaks of."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree

from deixis.core.boxes import Box, Size
from deixis.core.errors import InputError, first_line
from deixis.data.benchmarks.items import Benchmark, assemble, scene
from deixis.data.fields import read_text
from deixis.data.referring import Reference

_PHRASE = re.compile(r"\[/EN#(\d+)\S*\s([^\[\]]+)\]")


def read_flickr30k(
    folder: Path, images: Path | None = None, splits: tuple[str, ...] = ()
) -> Benchmark[Reference]:
    """A split is a list of image ids, such as test.txt. A phrase without a box is left out."""
    if not (folder / "Sentences").is_dir():
        raise InputError(f"{str(folder)!r} has no folder Sentences; name the one that holds it")
    splits = splits or tuple(s for s in ("val", "test") if (folder / f"{s}.txt").is_file())
    names = {name: s for s in splits for name in read_text(folder / f"{s}.txt").split()}
    if not splits:
        names = {path.stem: "all" for path in sorted(folder.glob("Sentences/[!.]*.txt"))}
    items, problems = [], []
    for name, split in names.items():
        try:
            items += list(_phrases(folder, name, split))
        except InputError as error:
            problems.append(str(error))
    return assemble(items, problems, folder / "Sentences", images)


def _phrases(folder: Path, name: str, split: str) -> Iterator[Reference]:
    size, chains = _chains(folder / "Annotations" / f"{name}.xml")
    sentences = filter(str.strip, read_text(folder / "Sentences" / f"{name}.txt").splitlines())
    for row, sentence in enumerate(sentences):
        for column, (chain, words) in enumerate(_PHRASE.findall(sentence)):
            if int(chain) and (boxes := chains.get(chain)):
                image = scene(f"{name}.jpg", boxes, size)
                yield Reference(f"{name}/{row}/{column}", image, (words,), split, words)


def _chains(path: Path) -> tuple[Size, dict[str, list[Box]]]:
    chains: dict[str, list[Box]] = {}
    try:
        root = ElementTree.parse(path).getroot()
        assert root is not None
        width, height = (round(float(root.findtext(f"size/{n}", ""))) for n in ("width", "height"))
        for thing in root.iterfind("object[bndbox]"):
            x1, y1, x2, y2 = (
                float(thing.findtext(f"bndbox/{n}", "")) for n in ("xmin", "ymin", "xmax", "ymax")
            )
            for chain in thing.iterfind("name"):
                # The corners are pixels, counted from 1, and both belong to the box.
                box = Box.parse((x1 - 1, y1 - 1, x2, y2))
                chains.setdefault((chain.text or "").strip(), []).append(box)
    except (OSError, ParseError, ValueError, OverflowError, LookupError) as error:
        raise InputError(f"{path} cannot be read ({first_line(error):.160})") from None
    return (width, height), chains
