"""`ask`, `score` and `ground` on the command line, with tiny models."""

import json
from pathlib import Path

import pytest
from PIL import Image

BOX = [10, 10, 40, 40]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("images", "black"):
        Path(folder).mkdir()
    image = Image.radial_gradient("L").convert("RGB").resize((64, 48))
    image.save("images/a.png")
    image.rotate(30).save("images/b.JPG")
    image.paste("black", BOX)
    image.save("black/a.png")
    mask = Image.new("L", image.size)
    mask.paste(255, BOX)
    mask.save("mask.png")


@pytest.fixture
def tiny(run, tiny_model, detects):
    return lambda *arguments: run(*arguments, "--model", tiny_model)


def write(name, *lines):
    Path(name).write_text("\n".join(x if isinstance(x, str) else json.dumps(x) for x in lines))
    return name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "images/a.png"], "needs an IMAGE and a QUESTION"),
        (["ask", "images/a.png", "Why?", "--alpha", "-1"], "from 0 to"),
        (["ask", "images/a.png", "Why?", "--alpha", "nan"], "from 0 to"),
        (["ask", "images/a.png", "Why?", "--cutoff", "2"], "from 0 to 1"),
        (["ask", "images/a.png", "Why?", "--mask", "none.png"], "does not exist"),
        (["ask", "images/a.png", "Why?", "--batch", "x"], "leave them out"),
        (["ask", "images/b.JPG", "Why?", "--blackouts", "black"], "does not exist"),
        (["score", "images/a.png"], "needs an IMAGE and a TEXT"),
        (["score", "images/a.png", "a dog", " "], "text is empty"),
        (["score", "images/a.png", "dog " * 2000], "shorten it"),
        (["score", "images/a.png", "a dog", "--equation", "4"], "choose 2 or 3"),
        (["score", "images"], "has a prompt"),
        (["ground", "images/a.png"], "needs an IMAGE and a CAPTION"),
    ],
)
def test_bad_input_gets_one_line_before_any_model_loads(run, arguments, cause):
    result = run(*arguments, "--model", "./no-model")
    assert (result.status, result.out) == (2, "")
    [line] = result.err.splitlines()
    assert cause in line


def test_ask_prints_the_answer_alone_and_saves_its_views(tiny):
    asked = "ask", "images/a.png", "Why?", "--method", "crg", "--max-tokens", "4"
    result = tiny(*asked, "--mask", "mask.png", "--save-views", "seen")
    [as_json] = tiny(*asked, "--box", "10,10,40,40", "--json").json()
    assert result.status == 0
    assert all(char.isprintable() or char == "\n" for char in result.out)
    assert as_json["regions"] == [BOX]
    assert "cut at 4 tokens" in result.err
    for saved, expected in [("shown-1", "images"), ("against-1", "black")]:
        assert Image.open(f"seen/a-crg-{saved}.png").tobytes() == (
            Image.open(f"{expected}/a.png").tobytes()
        )


def test_ask_says_when_it_found_no_region(tiny):
    result = tiny("ask", "images/a.png", "Where is the lamp?", "--max-tokens", "1")
    assert result.status == 0
    assert "the lamp: not looked for" in result.err
    assert "plain model's answer" in result.err


def test_the_crg_authors_files_get_answers_in_their_format(tiny):
    question = {"question_id": 6, "image": "a.png", "text": "Why?"}
    options = "--method", "crg", "--alpha", "50", "--cutoff", "0", "--max-tokens", "6"
    [boxed] = tiny("ask", "--batch", write("q", {**question, "bboxs": [BOX]}), *options).json()
    [ready] = tiny("ask", "--batch", write("q", question), "--blackouts", "black", *options).json()
    [plain] = tiny("ask", "--batch", "q", *options).json()
    assert boxed["text"] == ready["text"] == boxed["answer"] != plain["text"]
    assert boxed.items() >= {"id": 6, "question_id": 6, "prompt": "Why?"}.items()
    assert boxed.keys() >= {"answer_id", "model_id", "metadata"}


@pytest.mark.parametrize(
    ("command", "words", "field"),
    [("ask", "text", "answer"), ("score", "texts", "scores"), ("ground", "text", "phrases")],
)
def test_a_bad_line_fails_under_its_id_and_the_rest_go_on(tiny, command, words, field):
    good = {"image": "images/a.png", words: "a dog", "boxes": [BOX]}
    batch = write(
        "batch.jsonl",
        {"id": "first", **good},
        '{"id": "cut", "image": "ima',
        '{"id": 3, "image": "images/a.png",}',
        {"id": "no text", "image": "images/a.png"},
        {"id": "long", **good, words: "dog " * 9000},
        {"id": "box", **good, "boxes": [[9, 9, 1, 1]]},
        {"id": "name", **good, "image": "x" * 5000},
        "[]",
        {"id": "last", **good},
    )
    result = tiny(command, "--batch", batch, *["--max-tokens", "2"] * (command == "ask"))
    first, *bad, last = result.json()
    assert result.status == 1
    assert first[field] == last[field]
    assert [line["id"] for line in bad] == ["cut", 3, "no text", "long", "box", "name", None]
    assert all(line.keys() == {"id", "error"} for line in bad)
    assert result.err.count("failed: ") == len(bad)


def test_score_shows_phrases_tokens_and_its_choices(tiny, detects):
    detects += [(BOX, "dog", 0.9)]
    result = tiny("score", "images/a.png", "a dog", "a lamp", "--tokens", "--equation", "3")
    assert "a dog: [10, 10, 40, 40]" in result.out
    assert "no region was found" in result.out
    assert result.out.count("plain  masked  guided") == 2
    assert result.out.endswith("zoom, alpha 0.4, Eq. 3, mean, by both\n")


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "\ufeffa dog, red\r\n", "b.JPG.txt": "a cat"},
        {"metadata.csv": 'file_name,prompt\na.png,"a dog, red"\n./b.JPG,a cat'},
        {"metadata.csv": "\ufeffRun 7;\r\n\r\nPrompt;File name\r\na dog, red;a.png\r\na cat;b.JPG"},
        {"metadata.jsonl": '{"file_name": "a.png", "text": "a dog, red"}', "b.txt": "a cat"},
    ],
)
def test_a_folder_of_images_is_scored_on_their_prompts(tiny, files):
    for name, text in {**files, "._a.png": "a resource fork"}.items():
        Path("images", name).write_bytes(text.encode())
    result = tiny("score", "images", "--json")
    found = [(line["id"], [fit["text"] for fit in line["texts"]]) for line in result.json()]
    assert (result.status, found) == (0, [("a.png", ["a dog, red"]), ("b.JPG", ["a cat"])])
    [alone] = tiny("score", "images/b.JPG", "a cat", "--json").json()
    assert result.json()[1]["scores"] == alone["scores"]


def test_in_a_folder_what_lacks_a_prompt_or_a_picture_is_named(tiny):
    prompts = write("p.csv", "image,text", "a.png,a dog", "c.png,a cat", "b.JPG,a cat, red")
    result = tiny("score", "images", "--prompts", prompts)
    assert result.status == 1
    assert len(result.out.splitlines()) == 1
    for cause in ("line 4 has 3 cells", "'b.JPG': it has no prompt", "c.png' does not exist"):
        assert cause in result.err
    assert len(tiny("score", "images", "a dog").out.splitlines()) == 2
