"""Every public call says what it takes and gives, and its example runs."""

import doctest
import inspect
import re

import datasets
import pytest
import supervision as sv
import tiny
from drawn_referring import write_set

import deixis
from deixis import Dataset, Deixis, Photo, Run, open_run, read_dataset

PLAYERS = [[55, 203, 338, 778], [265, 175, 845, 780], [793, 196, 1110, 787]]
CALLS = {
    "read_dataset": read_dataset,
    "open_run": open_run,
    **{kind.__name__: kind for kind in (Deixis, Photo, Dataset, Run)},
    **{
        f"{kind.__name__}.{name}": own
        for kind in (Deixis, Photo, Dataset, Run)
        for name, own in inspect.getmembers(kind, inspect.isroutine)
        if name[0] != "_" and name not in ("engine", "forget_scores")
    },
}


@pytest.mark.parametrize("name", CALLS)
def test_a_docstring_gives_each_argument_and_an_example_that_runs(
    name, folder, tiny_model, detects
):
    text = inspect.getdoc(call := CALLS[name])
    if call not in (Photo, Dataset, Run):  # Users do not call these themselves.
        arguments = text.partition("Args:")[2].partition("Returns:")[0]
        named = re.findall(r"\w+", " ".join(re.findall(r"^    (\w[\w, ]*):", arguments, re.M)))
        assert {*named} == {*inspect.signature(call).parameters} - {"self"}
        assert call is Deixis or "Returns:" in text

    class Tiny(Deixis):
        def __init__(self, **options):
            super().__init__(tiny_model, **options)

    detects += [(box, "person", 0.9) for box in PLAYERS]
    if "labelled" in text:
        Tiny().label("instances.json", out="labelled", by="location")
    if "calibrate(" in text:
        write_set(times=5)
    names = {own: getattr(deixis, own) for own in deixis.__all__} | {"Deixis": Tiny}
    names |= {
        "photo": Tiny().look("soccer.jpg"),
        "players": PLAYERS,
        "sv": sv,
        "datasets": datasets,
    }
    names["model"], names["processor"] = tiny.build("llava")
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
