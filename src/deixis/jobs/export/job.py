"""An export from its start to its end."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.core.garbage import without_collections
from deixis.core.words import counted
from deixis.formats.files.finding import require_images
from deixis.formats.outputs import progress_of
from deixis.formats.readers.run import RunText, read_labelled
from deixis.formats.referring import EVERY_SPLIT, read_referring
from deixis.formats.writers.corpus import Corpus, Picture
from deixis.jobs.export import folder, mixing, splitting
from deixis.jobs.export.folder import ExportFormat
from deixis.jobs.export.pictures import pictures_of
from deixis.jobs.export.precision import threshold_for
from deixis.jobs.export.splitting import Entry
from deixis.jobs.runs.messages import Messages
from deixis.jobs.selection.exclusion import Exclusion, excluded
from deixis.language.expressions import survives_a_mirror
from deixis.report.review import Card, Review


@dataclass(frozen=True)
class ExportOptions:
    """Which expressions go into which split. `Run.export` explains each."""

    min_confidence: float = 0
    precision: float | None = None
    shares: dict[str, float] | None = None
    resplit: bool = False
    partial: bool = False
    seed: int = 0
    exclude: tuple[Path, ...] = ()
    reviewed: bool = False
    mirror_safe: bool = False
    real: Path | None = None
    real_share: float = 1.0
    real_splits: tuple[str, ...] = ()
    real_images: Path | None = None
    images: Path | None = None


@dataclass(frozen=True)
class Export:
    """What `Run.export` wrote."""

    path: Path
    format: str
    splits: dict[str, dict[str, int]]
    """For each split, the number of its `images`, its `expressions`, and the `real` among those."""
    left_out: dict[str, int]
    """The number of expressions that were left out for each reason."""
    notes: tuple[str, ...]
    skipped: tuple[str, ...]
    """Records and pictures that could not be used."""
    settings: Json = field(repr=False)

    def to_dict(self) -> Json:
        """What `deixis export --json` prints."""
        counts = {"splits": self.splits, "left_out": self.left_out}
        return {"output": str(self.path), "format": self.format, **self.settings, **counts}


@without_collections()
def export(
    file: Path, target: ExportFormat, out: Path, name: str, options: ExportOptions
) -> Export:
    """`file` holds a run's results, and `name` is the dataset that MDETR or refer is to see."""
    folder.check_free(home := out.resolve())
    messages, left_out = Messages(), Counter[str]()
    if options.precision is not None:
        options = replace(options, min_confidence=_threshold(file, options, target, messages))
    corpus = Corpus(gather(file, options, messages, left_out, target), name, home)
    # Only an earlier export has files in `home`, and resolving every picture takes time.
    if home.exists() and any(own.source.resolve().is_relative_to(home) for own in corpus.pictures):
        raise InputError(f"the images lie in {home}, which would be replaced; choose another `out`")
    for empty in (options.shares or {}).keys() - corpus.splits.keys():
        messages.note(f"there are too few images for the split {empty}")
    counts = {
        split: {
            "images": len(pictures),
            "expressions": sum(len(picture.sentences) for picture in pictures),
            "real": sum(s.source == "real" for picture in pictures for s in picture.sentences),
        }
        for split, pictures in corpus.splits.items()
    }
    settings: Json = {"min_confidence": options.min_confidence, "seed": options.seed}
    settings |= {"precision": options.precision} if options.precision else {}
    settings["real_share"] = options.real and options.real_share
    record = {"format": target, **settings, "splits": counts, "left_out": +left_out}
    folder.write(corpus, target, record)
    _advise(corpus, target, messages)
    told = tuple(messages.notes), tuple(messages.skipped)
    return Export(home, str(target), counts, dict(+left_out), *told, settings)


def gather(
    file: Path,
    options: ExportOptions,
    messages: Messages,
    left_out: Counter[str],
    target: ExportFormat = ExportFormat.PARQUET,
) -> list[Picture]:
    """The pictures that have an expression to export, each in its split."""
    problems, notes = list[str](), _coverage(file.parent, options.partial)
    entries = _entries(file, options, left_out, problems, notes)
    entries = splitting.split(entries, options.shares, options.seed, options.resplit, notes)
    if options.real:
        data = read_referring(options.real, options.real_images, EVERY_SPLIT, sets=True)
        problems += data.problems
        notes += data.notes
        how = options.real_splits, options.real_share, options.seed
        entries = mixing.mix(entries, data.items, *how, left_out)
    pictures = pictures_of(entries, options.mirror_safe, left_out, problems)
    pictures = [*filter(None, (_what_fits(own, target, left_out) for own in pictures))]
    messages.skip(*problems)
    notes += (
        f"left out {counted(n, 'expression')} {_in_arguments(why)}"
        for why, n in (+left_out).items()
    )
    messages.note(*notes)
    if not pictures:
        cause = f": {problems[0]}" if problems else "; loosen the filters, or label more"
        raise InputError(f"no expression of {file} remains to export{cause}")
    return pictures


def _what_fits(picture: Picture, target: ExportFormat, left_out: Counter[str]) -> Picture | None:
    """With the expressions that the format's trainer can take, if there are any."""

    reasons = [_unfit(len(own.regions), target) for own in picture.sentences]
    if target is ExportFormat.ODVG and not any(own.regions for own in picture.sentences):
        reasons = ["for no object, on images with no true expression to go with"] * len(reasons)
    if not any(reasons):
        return picture
    left_out.update(filter(None, reasons))
    kept = [own for own, why in zip(picture.sentences, reasons, strict=True) if not why]
    return replace(picture, sentences=kept) if kept else None


def _unfit(objects: int, target: ExportFormat) -> str | None:
    if objects != 1 and target in (ExportFormat.MDETR, ExportFormat.REFER):
        return f"for several objects or none, which {target} cannot hold"
    if objects == 0 and target is ExportFormat.ULTRALYTICS:
        return "for no object, which Ultralytics does not read"
    return None


def _threshold(
    file: Path, options: ExportOptions, target: ExportFormat, messages: Messages
) -> float:
    """The promise is about what is exported, so the sample is narrowed to that too."""
    review, notes = Review(file, options.images), list[str]()
    exclusions = [Exclusion.read(path) for path in options.exclude]
    unwanted = excluded(exclusions, [*review.scenes.values()], [])

    def wanted(card: Card) -> bool:
        fits = not _unfit(len(card.said.regions), target) and card.scene.paths[0] not in unwanted
        return fits and (not options.mirror_safe or survives_a_mirror(card.said.text))

    threshold = threshold_for(review, options.precision or 0, wanted, notes)
    messages.note(*notes)
    return threshold


def _coverage(run: Path, partial: bool) -> list[str]:
    """Refuses a run that was stopped. Returns a note if it covers only a part of its dataset."""
    progress = progress_of(run) or {"finished": True}
    if not progress.get("finished"):
        if not partial:
            raise InputError(
                f"the run in {run} was stopped or is still going, so it lacks images; repeat it "
                "to finish it, or add `partial=True`"
            )
        return ["the run has not finished, so the export holds only a part of its dataset"]
    done, images = progress.get("done"), progress.get("images")
    return [] if done == images else [f"the run covers {done} of its dataset's {images} images"]


def _entries(
    file: Path,
    options: ExportOptions,
    left_out: Counter[str],
    problems: list[str],
    notes: list[str],
) -> list[Entry]:
    exclusions = [Exclusion.read(path) for path in options.exclude]
    if not (labelled := read_labelled(file, options.images, problems)):
        cause = problems[0] if problems else "it is empty"
        raise InputError(f"{file} is not the output of label: {cause}")
    scenes = [scene for scene, _ in labelled]
    require_images(scenes[0].name, (s.paths for s in scenes), options.images or file.parent)

    def why_not(text: RunText) -> str | None:
        if text.decision == "reject":
            return "that were rejected in a review"
        if options.reviewed and not text.decision:
            return "that have not been reviewed"
        below = (
            "below the threshold for --precision" if options.precision else "below --min-confidence"
        )
        return below if text.confidence < options.min_confidence else None

    scored = (own for _, said in labelled for own in said if not (own.facts or own.decision))
    if options.min_confidence and not options.precision and (count := sum(1 for _ in scored)):
        notes.append(
            f"`min_confidence` is compared with a score, which is no probability, for "
            f"{counted(count, 'expression')} from an audit or from release 0.1.0"
        )
    entries, unwanted = [], excluded(exclusions, scenes, notes)
    for scene, texts in labelled:
        problems += (f"{scene.name}: {problem}" for problem in scene.problems)
        if scene.paths[0] in unwanted:
            left_out["on images named by --exclude"] += len(texts)
        elif texts:  # Also if none is kept, so that no review or threshold moves an image's split.
            entries.append(Entry(scene, [text for text in texts if not why_not(text)]))
            left_out.update(filter(None, map(why_not, texts)))
    return entries


def _advise(corpus: Corpus, target: ExportFormat, messages: Messages) -> None:
    safe = [sentence.mirror_safe for picture in corpus.pictures for sentence in picture.sentences]
    if target is ExportFormat.ODVG and not all(safe):
        messages.note(
            f"a trainer's random flip would falsify {safe.count(False):,} of the {len(safe):,} "
            "expressions; those are in SPLIT-no-flip.jsonl, for use with the flip turned off"
        )
    bare = {
        (p.name, n)
        for p in corpus.pictures
        for s in p.sentences
        for n in s.regions
        if not p.regions[n].outline
    }
    if bare and (
        target is ExportFormat.SAM3 or (target is ExportFormat.ULTRALYTICS and corpus.has_masks)
    ):
        messages.note(
            f"{counted(len(bare), 'object')} of the export have no mask; to train on masks, label "
            "with --masks"
        )
    if corpus.has_masks and target in (ExportFormat.ODVG, ExportFormat.SWIFT):
        messages.note(f"{target} cannot hold masks, so they are left out")
    if (
        target in (ExportFormat.ODVG, ExportFormat.MDETR, ExportFormat.ULTRALYTICS)
        and "val" not in corpus.splits
    ):
        messages.note(
            "there is no picture to validate on; for a trainer that validates, add val to `splits`"
        )


def _in_arguments(reason: str) -> str:
    """`export.json` records a reason with its flag, and a note names the argument."""
    return re.sub(r"--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", reason)
