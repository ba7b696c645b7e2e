"""Adding a share of a real referring dataset to the training split."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from deixis.core.errors import InputError
from deixis.formats.readers.run import RunText
from deixis.formats.referring import Reference, SetReference
from deixis.formats.scenes import Scene
from deixis.jobs.export.splitting import TRAIN, Entry, shuffled
from deixis.jobs.selection.exclusion import Exclusion


def parse_share(text: str) -> float:
    """From "0.3", "30%" or "30"."""
    try:
        value = float(text.strip().removesuffix("%").replace(",", "."))
    except ValueError:
        value = math.nan
    share = value / 100 if "%" in text or value > 1 else value
    if not 0 <= share <= 1:
        raise InputError(f"`real_share` {text!r:.40} is no share; write it as 0.3 or 30%")
    return share


def mix(
    entries: Sequence[Entry],
    real: Sequence[Reference],
    splits: Sequence[str],
    share: float,
    seed: int,
    left_out: Counter[str],
) -> list[Entry]:
    """Add `share` of the real training expressions to the training split.

    They are taken image by image, as an annotation budget is spent, so that a smaller share is part
    of a larger. No photograph is trained on that either side holds out.
    """
    training = [r for r in real if r.split in splits or (not splits and r.split in (TRAIN, "all"))]
    if not training:
        present = ", ".join(sorted({reference.split for reference in real}))
        raise InputError(
            f"the real data has no split {' or '.join(splits) or TRAIN}, but {present:.200}; name "
            "those to train on with `real_split`"
        )
    chosen = set(map(id, training))
    scenes = [*(entry.scene for entry in entries), *(reference.scene for reference in training)]
    tested = Exclusion.of(r.scene for r in real if id(r) not in chosen).among(scenes)
    held_out = Exclusion.of(e.scene for e in entries if e.scene.split != TRAIN)
    barred = tested | held_out.among(reference.scene for reference in training)

    kept = []
    for entry in entries:
        if entry.scene.split == TRAIN and entry.scene.paths[0] in tested:
            left_out["on images that the real data holds out"] += len(entry.said)
        else:
            kept.append(entry)
    usable = [reference for reference in training if reference.scene.paths[0] not in barred]
    left_out["of the real data, on images that are held out"] += len(training) - len(usable)
    rank = {name: n for n, name in enumerate(shuffled({r.scene.name for r in usable}, seed))}
    usable.sort(key=lambda reference: rank[reference.scene.name])
    return [*kept, *_by_scene(usable[: round(share * len(usable))])]


def _by_scene(references: Iterable[Reference]) -> Iterator[Entry]:
    scenes: dict[tuple[str, object], tuple[Scene, list[RunText]]] = {}
    for reference in references:
        scene = reference.scene
        own = reference.target is not None or isinstance(reference, SetReference)
        # MDETR's files give each expression a scene with nothing but its box.
        _, said = scenes.setdefault((scene.name, own or scene.regions), (scene, []))
        indices = reference.indices(scene.regions) if own else (0,)
        said.append(RunText(indices, reference.texts[0], source=reference.source))
    return (Entry(scene, said, mixed_in=True).into(TRAIN) for scene, said in scenes.values())
