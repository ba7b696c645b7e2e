"""A command for each benchmark. Each reads its data before it imports torch."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from deixis.cli import options
from deixis.cli.eval import referring
from deixis.cli.eval.run import Run, evaluate
from deixis.core.errors import InputError
from deixis.core.options import (
    DEFAULT_MODEL,
    DEFAULT_SEGMENTER,
    Asking,
    Method,
    Ranking,
    Scoring,
    Variant,
)
from deixis.data.benchmarks.flickr30k import read_flickr30k
from deixis.data.benchmarks.pope import read_pope
from deixis.data.benchmarks.seetrue import read_seetrue
from deixis.data.benchmarks.sugarcrepe import read_sugarcrepe
from deixis.data.benchmarks.vipbench import META, read_predictions, read_vipbench
from deixis.data.benchmarks.whatsup import read_whatsup
from deixis.data.referring import read_referring

app = typer.Typer(
    no_args_is_help=True,
    help="Measure Deixis, or run a benchmark of the papers.\n\nExample: deixis eval locate refcoco",
)
for _own in (referring.locate, referring.describe, referring.audit, referring.grounder):
    app.command()(_own)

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
    return list(options.named(methods or [default]))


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
        typer.Option("--dual-encoder", help="A baseline such as CLIP or FLAVA. Repeat for more."),
    ] = None,
    images: options.Images = None,
    out: options.EvalOut = None,
    limit: options.Limit = None,
    skip: options.Skip = 0,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    detector: options.Detector = None,
    segmenter: options.Segmenter = DEFAULT_SEGMENTER,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    name = str(context.info_name)
    scorings = [Scoring(method, alpha, equation, reduce, by) for method in _named(methods, "auto")]
    readers = {"sugarcrepe": read_sugarcrepe, "whatsup": read_whatsup, "seetrue": read_seetrue}
    data: Any = readers[name](dataset, images)
    run = Run(name, out, limit, skip, as_json, model, detector, device, dtype, segmenter)
    from deixis.evaluation.alignment import task

    evaluate(run, data, lambda _: task(name, scorings, dual_encoders or (), device))


def reranking(
    context: typer.Context,
    dataset: Dataset,
    methods: Rankers = None,
    equation: options.Equation = 2,
    alpha: Annotated[float, typer.Option(help="Guidance strength.")] = 1.0,
    splits: options.Splits = None,
    head_noun: Annotated[
        bool,
        typer.Option(
            "--head-noun",
            help="Ask the detector for the head noun even where the data gives MDETR's positive "
            "tokens or a phrase.",
        ),
    ] = False,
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
    name = str(context.info_name)
    rankings = [
        Ranking(method, equation, alpha) if method == "crg" else Ranking(method)
        for method in _named(methods, "overlay,crg")
    ]
    read = read_referring if name == "refcoco" else read_flickr30k
    data = read(dataset, images, options.named(splits))
    run = Run(name, out, limit, skip, as_json, model, detector, device, dtype)
    from deixis.evaluation.reranking import task

    evaluate(run, data, lambda _: task(rankings, head_noun))


def pope(
    dataset: Dataset,
    methods: Variants = None,
    alpha: options.Alpha = 1.0,
    cutoff: options.Cutoff = 0.1,
    images: options.Images = None,
    out: options.EvalOut = None,
    limit: options.Limit = None,
    skip: options.Skip = 0,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    detector: options.Detector = None,
    segmenter: options.Segmenter = DEFAULT_SEGMENTER,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    askings = [Asking(method, alpha, cutoff) for method in _named(methods, "auto")]
    data = read_pope(dataset, images)
    run = Run("pope", out, limit, skip, as_json, model, detector, device, dtype, segmenter)
    from deixis.evaluation.pope import task

    evaluate(run, data, lambda _: task(askings))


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
            "http://127.0.0.1:8000/v1. Its key is read from DEIXIS_JUDGE_KEY.",
        ),
    ] = None,
    judge_model: Annotated[str | None, typer.Option(help="The model's name there.")] = None,
    judge_runs: Annotated[int, typer.Option(min=1, max=100, help="Grades an answer.")] = 5,
    images: options.Images = None,
    out: options.EvalOut = None,
    limit: options.Limit = None,
    skip: options.Skip = 0,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    segmenter: options.Segmenter = DEFAULT_SEGMENTER,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    askings = [Asking(method, alpha, cutoff, max_tokens) for method in _named(methods, "auto")]
    data = read_vipbench(dataset, images, blackouts)
    answers = predictions and read_predictions(predictions)
    if bool(judge) != bool(judge_model) or (predictions and not judge):
        raise InputError("grading needs both --judge URL and --judge-model NAME")
    if judge and data.items[0].answer is None:
        raise InputError(f"grading needs {META}; put it beside the questions, or one folder up")
    if not judge:
        data.notes.append("without --judge, the answers are written but not graded")
    run = Run("vipbench", out, limit, skip, as_json, model, None, device, dtype, segmenter)
    from deixis.evaluation import vipbench as bench
    from deixis.evaluation.judge import Judge

    grader = Judge(judge, judge_model) if judge and judge_model else None
    answerers = bench.answering(askings)
    if predictions:
        answerers = [bench.predicted(predictions.name, answers or {})]
    evaluate(run, data, lambda done: bench.task(answerers, done, grader, judge_runs), detects=False)


for _name, _command, _purpose, _example in (
    ("sugarcrepe", alignment, "Captions against hard negatives.", "sugar-crepe/data"),
    ("whatsup", alignment, "Spatial relations. --limit counts sets of four.", "whatsup"),
    ("seetrue", alignment, "Whether generated images fit their texts.", "SeeTRUE.csv"),
    ("refcoco", reranking, "RefCOCO, RefCOCO+ or RefCOCOg, on detected boxes.", "refcoco"),
    ("flickr30k", reranking, "Phrase grounding on Flickr30K Entities.", "flickr --split test"),
    ("pope", pope, "Whether an object is there, with the yes-rate.", "coco_pope_random.json"),
    ("vipbench", vipbench, "Questions about marked regions.", "ViP-Bench --method crg"),
):
    app.command(_name, help=f"{_purpose}\n\nExample: deixis eval {_name} {_example}")(_command)
