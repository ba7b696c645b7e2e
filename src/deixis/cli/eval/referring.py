"""`deixis eval locate`, `describe` and `audit`: Deixis's own jobs, on a referring dataset."""

from pathlib import Path
from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.eval.run import Evaluation
from deixis.cli.groups import (
    ModelAlone,
    Models,
)
from deixis.core.options import Ranking
from deixis.core.speaker_options import SpeakerOptions
from deixis.core.words import names_in
from deixis.formats.referring import read_among_objects, read_targets
from deixis.models.revisions import pinned


def locate(
    dataset: options.Referring,
    detect: Annotated[
        bool, typer.Option("--detect", help="Choose among detected boxes, and judge by IoU.")
    ] = False,
    splits: options.Splits = None,
    *,
    evaluation: Evaluation,
    models: Models,
) -> None:
    """The listener's accuracy, calibration and verdicts, and the worth of each kind of evidence.

    With expressions for several objects or none, as in gRefCOCO, it gives that dataset's metrics.

    Example: deixis eval locate refcoco --limit 100
    """
    data = read_among_objects(dataset, evaluation.images, names_in(splits), sets=True)
    name = "locate-detected" if detect else "locate"
    from deixis.evaluation import locate, probes, reranking, sets

    if any(len(item.ids) != 1 for item in data.items):
        own = sets.task(models.model_set, detect)
        evaluation.run(f"{name}-sets", models, data, lambda _: own, detect)
    elif detect:
        evaluation.run(name, models, data, lambda _: reranking.task([Ranking()], head_noun=True))
    else:
        task = locate.task(models.model_set)
        evaluation.run(name, models, probes.probed(data), lambda _: task, detects=False)


def grounder(
    dataset: options.Referring,
    model: Annotated[
        str, typer.Option(help="The folder of `train grounder`, or a Grounding DINO.")
    ],
    splits: options.Splits = None,
    *,
    evaluation: Evaluation,
    device: options.Device = None,
) -> None:
    """A trained grounder's accuracy, by subset and by aspect.

    Example: deixis eval grounder refcoco --model grounder
    """
    data = read_among_objects(dataset, evaluation.images, names_in(splits))
    from deixis.evaluation.grounder import task

    models = Models(model, device=device)
    trained = models.model_set.grounder(model)
    evaluation.run("grounder", models, data, lambda _: task(trained), detects=False)


def audit(
    dataset: options.Referring,
    splits: options.Splits = None,
    *,
    evaluation: Evaluation,
    models: ModelAlone,
) -> None:
    """How well audit finds expressions that were moved to a rival's box, or otherwise spoilt.

    Example: deixis eval audit refcoco --limit 100
    """
    data = read_among_objects(dataset, evaluation.images, names_in(splits))
    from deixis.evaluation import audit, probes

    task = audit.task(models.model_set)
    evaluation.run("audit", models, probes.probed(data), lambda _: task, detects=False)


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
    detect: options.Detect = True,
    speaker: options.Speaker = None,
    class_names: options.ClassNames = False,
    min_confidence: options.MinConfidence = None,
    splits: options.Splits = None,
    *,
    evaluation: Evaluation,
    models: Models,
) -> None:
    """The speaker's CIDEr-D, coverage, faithfulness to aspects and diversity, beside a template's.

    Example: deixis eval describe refcoco --limit 100
    """
    data = read_targets(dataset, evaluation.images, names_in(splits))
    from deixis.evaluation import describe

    judge = (
        Models(round_trip, device=models.device, dtype=models.dtype).model_set
        if round_trip
        else None
    )
    speaker, spoken_by = pinned("speaker", speaker)
    spoken_by |= {"profile": models.model_set.profile().digest}
    speaker_options = SpeakerOptions(
        class_names=class_names, min_confidence=min_confidence, speaker=speaker
    )
    evaluation.run(
        "describe",
        models,
        data,
        lambda done: describe.task(done, speaker_options, detect, spoken_by, round_trip, judge),
        detect,
    )
