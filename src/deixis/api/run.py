"""`Run`: the folder of `label` or `audit`."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from deixis.api.arguments import Names, PathLike, Paths, optional_path, paths_in
from deixis.core.errors import InputError, first_line
from deixis.core.files import Json
from deixis.core.options import check_between, check_choice, member_of
from deixis.core.words import names_in
from deixis.formats.outputs import EXPRESSIONS, FAILURES, RANKED, REPORT, REVIEW, SETS, progress_of
from deixis.formats.readers.run import check_version, read_labelled, results_in
from deixis.formats.writers.hub import as_dataset
from deixis.jobs.export import job
from deixis.jobs.export.folder import ExportFormat
from deixis.jobs.export.job import Export, ExportOptions
from deixis.jobs.export.mixing import parse_share
from deixis.jobs.export.splitting import parse_splits
from deixis.jobs.runs.folder import read_lines
from deixis.jobs.runs.messages import Messages
from deixis.jobs.runs.summary import AuditSummary, LabelSummary
from deixis.report.notebook import as_html
from deixis.report.quality import Quality
from deixis.report.review import Review
from deixis.results.lines import AuditedExpression, LabelledObject, SetLine

ReferName = Literal["refcoco", "refcoco+", "refcocog"]
T = TypeVar("T")
_NOTES_SHOWN = 5

log = logging.getLogger(__name__)


class Run:
    """The results of `Deixis.label` or `Deixis.audit`, which stay in their folder.

    Iterating gives the folder's lines: a `LabelledObject` for each object of a `label` run, or an
    `AuditedExpression` for each expression of an audit. A notebook shows a few of the pictures.

    Attributes:
        path: The folder.
        file: Its `expressions.jsonl` or `audit.jsonl`.
        notes: What the call that returned this run had to tell, such as that a detector is missing.
        skipped: The records of the dataset that it could not use, each with its cause.

    Example:
        >>> run = open_run("labelled")
        >>> [line.object_id for line in run if line.image == "dog.jpg"]
        [7, 8]
    """

    def __init__(self, file: Path, messages: Messages | None = None) -> None:
        self.file, self.path = file, file.parent
        self.notes = tuple(messages.notes) if messages else ()
        self.skipped = tuple(messages.skipped) if messages else ()

    def __iter__(self) -> Iterator[LabelledObject | AuditedExpression]:
        return _parsed(self.file, (AuditedExpression if self._is_an_audit else LabelledObject).of)

    def __len__(self) -> int:
        return sum(1 for _ in read_lines(self.file))

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run in {self.path}: {self.summary}>"

    @property
    def sets(self) -> tuple[SetLine, ...]:
        """The lines of `sets.jsonl`: the expressions for several objects, and the negatives."""
        return tuple(_parsed(path, SetLine.of)) if (path := self.path / SETS).exists() else ()

    @property
    def summary(self) -> LabelSummary | AuditSummary:
        """The totals of its lines, which print as one sentence."""
        sets = read_lines(path) if (path := self.path / SETS).exists() else ()
        return (AuditSummary if self._is_an_audit else LabelSummary).of(read_lines(self.file), sets)

    @property
    def quality(self) -> Quality | None:
        """The share of right expressions in the random sample of a review. None without one."""
        return Review(self.file).quality() if (self.path / REVIEW).exists() else None

    @property
    def finished(self) -> bool:
        """False if it was stopped or is still going."""
        return bool((progress_of(self.path) or {"finished": True}).get("finished"))

    @property
    def failures(self) -> tuple[dict[str, Any], ...]:
        """What failed, each with its `image` and `error`. The same call tries those again."""
        return tuple(read_lines(path)) if (path := self.path / FAILURES).exists() else ()

    @property
    def report(self) -> Path:
        """A page that shows the results on their pictures."""
        return self.path / REPORT

    def export(
        self,
        format: str,
        out: PathLike | None = None,
        *,
        min_confidence: float = 0,
        precision: float | None = None,
        splits: str | Mapping[str, float] | None = None,
        resplit: bool = False,
        seed: int = 0,
        exclude: Paths = None,
        reviewed: bool = False,
        mirror_safe: bool = False,
        partial: bool = False,
        real: PathLike | None = None,
        real_share: float | str | None = None,
        real_split: Names = None,
        real_images: PathLike | None = None,
        name: ReferName = "refcoco",
        images: PathLike | None = None,
    ) -> Export:
        """Write the files that a trainer reads, as `deixis export` does. It loads no model.

        Args:
            format: "odvg", "ultralytics", "sam3", "ms-swift", "grefcoco", "mdetr", "refer",
                "imagefolder" or "parquet".
            out: The export's folder. By default it is `export/FORMAT` in the run's.
            min_confidence: Leave out less confident expressions.
            precision: In its place, keep what the random sample of a review shows to be right at
                least this often, such as 0.95.
            splits: Shares of the pictures, such as `{"train": 0.9, "val": 0.1}`. By default the
                dataset's own splits hold.
            resplit: Let `splits` divide the dataset's own validation and test pictures too.
            seed: For `splits` and `real_share`.
            exclude: Leave out the pictures of these datasets, folders or lists of names.
            reviewed: Take only what was accepted or edited in a review.
            mirror_safe: Leave out what a mirrored picture would falsify.
            partial: Export a run that has not finished.
            real: A referring dataset to mix into the training split.
            real_share: How much of it, such as 0.3. By default all.
            real_split: Its splits to train on. By default "train".
            real_images: Its pictures' folder.
            name: The dataset that MDETR or refer is to take the export for.
            images: The folder of the run's pictures, if they have moved.

        Returns:
            An `Export`, with its `path`, the counts of its `splits`, and what was `left_out`.

        Example:
            >>> export = open_run("labelled").export("odvg", out="odvg")
            >>> (export.path / "train.jsonl").exists()
            True
        """
        target = member_of(ExportFormat, "format", format)
        check_choice("name", name, get_args(ReferName))
        check_between("min_confidence", min_confidence, 0, 1)
        if precision is not None:
            check_between("precision", precision, 0.5, 0.999)
            if min_confidence or reviewed:
                raise InputError(
                    "`precision` chooses by itself; leave `min_confidence` and `reviewed` out"
                )
        if real is None and (real_share is not None or real_split or real_images):
            raise InputError("`real_share`, `real_split` and `real_images` need `real`")
        if resplit and not splits:
            raise InputError("`resplit` needs `splits`, such as train=0.9,val=0.1")
        options = ExportOptions(
            min_confidence=float(min_confidence),
            precision=precision,
            shares=parse_splits(splits) if splits else None,
            resplit=resplit,
            partial=partial,
            seed=seed,
            exclude=paths_in(exclude),
            reviewed=reviewed,
            mirror_safe=mirror_safe,
            real=optional_path(real),
            real_share=1.0 if real_share is None else parse_share(str(real_share)),
            real_splits=names_in(real_split),
            real_images=optional_path(real_images),
            images=optional_path(images),
        )
        home = optional_path(out) or self.path / "export" / target
        return job.export(self.file, target, home, name, options)

    def to_huggingface(
        self,
        *,
        min_confidence: float = 0,
        reviewed: bool = False,
        partial: bool = False,
        images: PathLike | None = None,
    ) -> Any:
        """The expressions as a dataset of Hugging Face's `datasets`, which must be installed.

        Args:
            min_confidence: Leave out less confident expressions.
            reviewed: Take only what was accepted or edited in a review.
            partial: Accept a run that has not finished.
            images: The folder of the run's pictures, if they have moved.

        Returns:
            A `datasets.Dataset` with the rows of the export "parquet", and each row's `split`.

        Example:
            >>> open_run("labelled").to_huggingface().column_names
            ['image', 'width', 'height', 'expressions', 'split']
        """
        check_between("min_confidence", min_confidence, 0, 1)
        folder = optional_path(images)
        options = ExportOptions(min_confidence, partial=partial, reviewed=reviewed, images=folder)
        pictures = job.gather(self.file, options, messages := Messages(), Counter())
        for problem in messages.skipped:
            log.warning("left out %s", problem)
        return as_dataset(pictures)

    @property
    def _is_an_audit(self) -> bool:
        return self.file.name == RANKED

    def _repr_html_(self) -> str:
        state = [] if self.finished else ["This run has not finished."]
        failures = [f"Failed: {own.get('image')}: {own['error']}" for own in self.failures]
        told = [*self.notes, *failures, *(f"Skipped: {own}" for own in self.skipped)]
        state += [str(quality)] if (quality := self.quality) else []
        lines = [str(self.summary), *state, *told[:_NOTES_SHOWN]]
        return as_html(f"Run in {self.path}", lines, read_labelled(self.file, None, []))


def _parsed(file: Path, read: Callable[[Json], T]) -> Iterator[T]:
    for number, line in enumerate(read_lines(file), 1):
        try:
            yield read(line)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"line {number} of {file} is not a result ({first_line(error):.80}); correct or "
                "remove it"
            ) from None


def open_run(path: PathLike) -> Run:
    """Open the folder of an earlier `label` or `audit`. It loads no model and changes nothing.

    Args:
        path: The folder, or the `expressions.jsonl` or `audit.jsonl` in it.

    Returns:
        The `Run`.

    Raises:
        InputError: If it is no such folder, or a newer Deixis wrote it.

    Example:
        >>> open_run("labelled").summary.images
        3
    """
    file = results_in(path) if (path := Path(path)).is_dir() else path
    if file is None or not file.is_file():
        raise InputError(
            f"{path} is not the output of label or audit, since it has no {EXPRESSIONS} or "
            f"{RANKED}; check the path"
        )
    check_version(file.parent)
    return Run(file)
