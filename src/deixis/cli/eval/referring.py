"""`deixis eval locate`, `describe` and `audit`: Deixis's own jobs, on a referring dataset."""

from pathlib import Path
from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.eval.run import Run, evaluate
from deixis.core.options import DEFAULT_MODEL, Ranking
from deixis.core.speaking import Speaking
from deixis.data.referring import read_among_objects, read_targets


def locate(
    dataset: options.Referring,
    detect: Annotated[
        bool, typer.Option("--detect", help="Choose among detected boxes, and judge by IoU.")
    ] = False,
    splits: options.Splits = None,
    images: options.Images = None,
    out: options.EvalOut = None,
    limit: options.Limit = None,
    skip: options.Skip = 0,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    detector: options.Detector = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """The listener's accuracy, calibration and verdicts, and the worth of each kind of evidence.

    Example: deixis eval locate refcoco --limit 100
    """
    data = read_among_objects(dataset, images, options.named(splits))
    name = "locate-detected" if detect else "locate"
    run = Run(name, out, limit, skip, as_json, model, detector, device, dtype)
    from deixis.evaluation import locate, probes, reranking

    if detect:
        evaluate(run, data, lambda _: reranking.task([Ranking()], head_noun=True))
    else:
        evaluate(run, probes.probed(data), lambda _: locate.task(), detects=False)


def grounder(
    dataset: options.Referring,
    model: Annotated[
        str, typer.Option(help="The folder of `train grounder`, or a Grounding DINO.")
    ],
    splits: options.Splits = None,
    images: options.Images = None,
    out: options.EvalOut = None,
    limit: options.Limit = None,
    skip: options.Skip = 0,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """A trained grounder's accuracy, by subset and by aspect.

    Example: deixis eval grounder refcoco --model grounder
    """
    data = read_among_objects(dataset, images, options.named(splits))
    run = Run("grounder", out, limit, skip, as_json, model, None, device, None)
    from deixis.evaluation.grounder import task

    trained = options.library(model, None, device, None).grounder(model)
    evaluate(run, data, lambda _: task(trained), detects=False)


def audit(
    dataset: options.Referring,
    splits: options.Splits = None,
    images: options.Images = None,
    out: options.EvalOut = None,
    limit: options.Limit = None,
    skip: options.Skip = 0,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """How well audit finds expressions that were moved to a rival's box, or otherwise spoilt.

    Example: deixis eval audit refcoco --limit 100
    """
    data = read_among_objects(dataset, images, options.named(splits))
    run = Run("audit", out, limit, skip, as_json, model, None, device, dtype)
    from deixis.evaluation import audit, probes

    evaluate(run, probes.probed(data), lambda _: audit.task(), detects=False)


def describe(
    dataset: Annotated[
        Path, typer.Argument(help="A referring dataset, or a COCO file without texts.")
    ],
    round_trip: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Another model, which finds each box again with no geometry."
        ),
    ] = None,
    detect: options.Guard = True,
    speaker: options.Speaker = None,
    class_names: options.ClassNames = False,
    splits: options.Splits = None,
    images: options.Images = None,
    out: options.EvalOut = None,
    limit: options.Limit = None,
    skip: options.Skip = 0,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    detector: options.Detector = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """The speaker's CIDEr-D, coverage, faithfulness to aspects and diversity, beside a template's.

    Example: deixis eval describe refcoco --limit 100
    """
    data = read_targets(dataset, images, options.named(splits))
    run = Run("describe", out, limit, skip, as_json, model, detector, device, dtype)
    from deixis.evaluation import describe

    judge = options.library(round_trip, None, device, dtype).engine if round_trip else None
    speaker, spoken_by = options.pinned("speaker", speaker)
    speaking = Speaking(class_names=class_names, speaker=speaker)
    evaluate(
        run,
        data,
        lambda done: describe.task(done, speaking, detect, spoken_by, round_trip, judge),
        detect,
    )
