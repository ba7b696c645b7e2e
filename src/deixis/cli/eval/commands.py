"""A command for each benchmark. Each reads its data before it imports torch."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from deixis.cli import options
from deixis.cli.eval import referring
from deixis.cli.eval.run import Evaluation
from deixis.cli.groups import (
    Models,
    Without,
    with_groups,
)
from deixis.core.errors import InputError
from deixis.core.options import (
    Asking,
    Method,
    Ranking,
    Scoring,
    Variant,
)
from deixis.core.words import names_in
from deixis.formats.benchmarks.flickr30k import read_flickr30k
from deixis.formats.benchmarks.pope import read_pope
from deixis.formats.benchmarks.seetrue import read_seetrue
from deixis.formats.benchmarks.sugarcrepe import read_sugarcrepe
from deixis.formats.benchmarks.vipbench import META, read_predictions, read_vipbench
from deixis.formats.benchmarks.whatsup import read_whatsup
from deixis.formats.referring import read_referring

app = typer.Typer(
    no_args_is_help=True,
    help="Measure Deixis, or run a benchmark of the papers.\n\nExample: deixis eval locate refcoco",
)
for _own in (referring.locate, referring.describe, referring.audit, referring.grounder):
    app.command()(with_groups(_own))

Dataset = Annotated[
    Path, typer.Argument(help="The benchmark's file, or the folder with its files.")
]


def _methods(choices: object, default: str) -> object:
    names = ", ".join(get_args(choices))
    text = f"A row of the table: {names}. Repeat it, or join by commas. [default: {default}]"
    return typer.Option("--method", help=text)


Variants = Annotated[list[str] | None, _methods(Variant, "auto")]
Rankers = Annotated[list[str] | None, _methods(Method, "overlay,crg")]


def _named(methods: list[str] | None, default: str) -> list[Any]:
    return list(names_in(methods or [default]))


def alignment(
    context: typer.Context,
    dataset: Dataset,
    methods: Variants = None,
    alpha: options.ScoreAlpha = None,
    equation: options.Equation = 2,
    reduce: options.Reduction = "mean",
    by: options.ScoreBy = None,
    dual_encoders: Annotated[
        list[str] | None,
        typer.Option(
            "--dual-encoder", help="A baseline such as SigLIP 2 or CLIP. Repeat for more."
        ),
    ] = None,
    *,
    evaluation: Evaluation,
    models: Models,
) -> None:
    name = str(context.info_name)
    scorings = [Scoring(method, alpha, equation, reduce, by) for method in _named(methods, "auto")]
    readers = {"sugarcrepe": read_sugarcrepe, "whatsup": read_whatsup, "seetrue": read_seetrue}
    data: Any = readers[name](dataset, evaluation.images)
    from deixis.evaluation.alignment import task

    evaluation.run(
        name, models, data, lambda _: task(name, scorings, dual_encoders or (), models.model_set)
    )


def reranking(
    context: typer.Context,
    dataset: Dataset,
    methods: Rankers = None,
    equation: options.Equation = 2,
    alpha: Annotated[
        float, typer.Option(help="How strongly the model is guided towards a box.")
    ] = 1.0,
    splits: options.Splits = None,
    head_noun: Annotated[
        bool,
        typer.Option(
            "--head-noun",
            help="Ask the detector for the head noun even where the data gives MDETR's positive "
            "tokens or a phrase.",
        ),
    ] = False,
    *,
    evaluation: Evaluation,
    models: Models,
) -> None:
    name = str(context.info_name)
    rankings = [
        Ranking(method, equation, alpha) if method == "crg" else Ranking(method)
        for method in _named(methods, "overlay,crg")
    ]
    read = read_referring if name == "refcoco" else read_flickr30k
    data = read(dataset, evaluation.images, names_in(splits))
    from deixis.evaluation.reranking import task

    evaluation.run(name, models, data, lambda _: task(rankings, head_noun))


def pope(
    dataset: Dataset,
    methods: Variants = None,
    alpha: options.Alpha = 1.0,
    cutoff: options.Cutoff = 0.1,
    *,
    evaluation: Evaluation,
    models: Models,
) -> None:
    askings = [Asking(method, alpha, cutoff) for method in _named(methods, "auto")]
    data = read_pope(dataset, evaluation.images)
    from deixis.evaluation.pope import task

    evaluation.run("pope", models, data, lambda _: task(askings))


def vipbench(
    dataset: Dataset,
    methods: Variants = None,
    alpha: options.Alpha = 1.0,
    cutoff: options.Cutoff = 0.1,
    max_tokens: options.MaxTokens = 256,
    blackouts: options.Blackouts = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Grade this file of answers, and run no model.")
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="An OpenAI-compatible endpoint that grades the answers, such as "
            "http://127.0.0.1:8000/v1. Its key is DEIXIS_JUDGE_KEY, or else DEIXIS_API_KEY "
            "unless that is another --endpoint's.",
        ),
    ] = None,
    judge_model: Annotated[str | None, typer.Option(help="The model's name at --judge.")] = None,
    judge_runs: Annotated[
        int, typer.Option(min=1, max=100, help="How many times each answer is graded.")
    ] = 5,
    *,
    evaluation: Evaluation,
    models: Annotated[Models, Without(("detector",))],
) -> None:
    askings = [Asking(method, alpha, cutoff, max_tokens) for method in _named(methods, "auto")]
    data = read_vipbench(dataset, evaluation.images, blackouts)
    answers = predictions and read_predictions(predictions)
    if bool(judge) != bool(judge_model) or (predictions and not judge):
        raise InputError("grading needs both --judge URL and --judge-model NAME")
    if judge and data.items[0].answer is None:
        raise InputError(f"grading needs {META}; put it beside the questions, or one folder up")
    if not judge:
        data.notes.append("without --judge, the answers are written but not graded")
    from deixis.evaluation import vipbench as bench
    from deixis.evaluation.judge import Judge

    at = models.model_set.endpoint
    grader = Judge(judge, judge_model, at.url if at else None) if judge and judge_model else None
    answerers = bench.answering(askings)
    if predictions:
        answerers = [bench.predicted(predictions.name, answers or {})]
    evaluation.run(
        "vipbench",
        models,
        data,
        lambda done: bench.task(answerers, done, grader, judge_runs),
        detects=False,
    )


for _name, _command, _purpose, _example in (
    (
        "sugarcrepe",
        alignment,
        "How often a true caption scores above a false one with the same words.",
        "sugar-crepe/data",
    ),
    (
        "whatsup",
        alignment,
        "How often the right spatial relation scores best. --limit counts sets of four.",
        "whatsup",
    ),
    ("seetrue", alignment, "Whether generated images fit their texts.", "SeeTRUE.csv"),
    (
        "refcoco",
        reranking,
        "How often the right detected box is chosen in RefCOCO, RefCOCO+ or RefCOCOg.",
        "refcoco",
    ),
    ("flickr30k", reranking, "Phrase grounding on Flickr30K Entities.", "flickr --split test"),
    ("pope", pope, "Whether an object is there, with the yes-rate.", "coco_pope_random.json"),
    (
        "vipbench",
        vipbench,
        "Answer questions about marked regions, and have a judge grade them.",
        "ViP-Bench --method crg",
    ),
):
    app.command(_name, help=f"{_purpose}\n\nExample: deixis eval {_name} {_example}")(
        with_groups(_command)
    )
