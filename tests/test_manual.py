"""The manual's examples and links. Those that need a real model are in test_real_models.py."""

import re
import runpy
import shlex
import shutil
from functools import partial

import pytest
import typer.main
from samples import ROOT
from serving import serving

from deixis import Deixis
from deixis.cli.app import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    own = (line.partition(" > ")[0] for line in lines if line.strip().startswith("deixis "))
    return [
        [word for word in shlex.split(line, comments=True)[1:] if word not in ("$MODELS", "$ROWS")]
        for line in own
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_has_the_options_that_its_page_gives_it(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("deixis", words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else ()
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
        ]


def test_the_readmes_commands_run(run, folder, tiny_model, detects, examples):
    shutil.copytree(examples, "my-dataset")
    detects.append(([55, 203, 338, 778], "person", 0.9))
    assert len(commands(PAGES[0])) == 8
    for words in commands(PAGES[0]):
        model = () if words[0] in ("inspect", "export") else ("--model", tiny_model)
        assert run(*words, *model).status == 0, words


def test_the_example_for_the_api_runs(folder, tiny_model, detects, capsys):
    detects.append(([265, 175, 845, 780], "person", 0.9))
    [code] = blocks(ROOT / "docs/serve.md", "python")
    with serving(tiny_model) as address:
        exec(code.replace("http://127.0.0.1:8000", address), {})
    assert capsys.readouterr().out == "[265, 175, 845, 780]\n"


def test_the_examples_for_python_run(folder, tiny_model, detects, monkeypatch, capsys):
    detects.append(([265, 175, 845, 780], "person", 0.9))
    monkeypatch.setattr("deixis.Deixis", partial(Deixis, tiny_model), raising=False)
    for code in blocks(ROOT / "docs/python.md", "python"):
        exec(code, {})
    assert "the leftmost person" in capsys.readouterr().out
    assert (folder / "odvg/train.jsonl").exists()


@pytest.mark.parametrize("name", ["architecture", "papers", "contributing"])
def test_every_file_that_the_guides_to_the_code_name_exists(name):
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / f"docs/{name}.md").read_text())
    sources = [path for top in ("src", "tests", "benchmarks") for path in (ROOT / top).rglob("*")]
    assert paths
    assert [own for own in paths if not any(path.match(own) for path in sources)] == []


def test_the_tutorials_commands_run(run, folder, tiny_model, detects, examples):
    shutil.copytree(examples, "my-dataset")
    for words in commands(ROOT / "docs/tutorial.md"):
        if words[0] != "serve":  # It never returns. tests/web/test_review.py goes through a review.
            model = ("--model", tiny_model) * (words[0] == "label")
            assert run(*words, *model).status == 0, words
    assert "ODVGDataset" in (folder / "labelled/export/odvg/README.md").read_text()


def test_the_reference_is_that_of_todays_code():
    script = runpy.run_path(str(ROOT / "scripts/write_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"]()
