"""The commands, with tiny models: their input, output, exit status and files."""

import json
import shutil
import subprocess
import sys

import pytest
from labelling import edit, lines

from deixis.models.local.engine import Engine

PLAYERS = [[55, 203, 338, 778], [265, 175, 845, 780], [793, 196, 1110, 787]]
BOXES = [part for box in PLAYERS for part in ("--box", ",".join(map(str, box)))]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["locate", "none.jpg", "a dog"], "does not exist"),
        (["locate", "CREDITS.md", "a dog"], "not a picture"),
        (["locate", "dog.jpg", "  "], "text is empty"),
        (["locate", "dog.jpg", "dog " * 500], "shorten it"),
        (["locate", "dog.jpg"], "needs an IMAGE and a TEXT"),
        (["locate", "dog.jpg", "a dog", "--box", "90,90,10,10"], "reversed"),
        (["locate", "dog.jpg", "a dog", "--equation", "3"], "add --method crg"),
        (["locate", "dog.jpg", "a dog", "--label", "dog"], "without boxes"),
        (["locate", "--batch", "CREDITS.md"], "one JSON object a line"),
        (["describe", "dog.jpg", "--box", "9,9,9,90"], "empty"),
        (["describe", "dog.jpg", "--box", "900,9,990,90"], "outside the 640x962"),
        (["describe", "dog.jpg", "--by", "smell"], "unknown aspect 'smell'"),
        (["label", "none.json", "--out", "out"], "No such file"),
        (["label", ".", "--out", "dog.jpg"], "cannot write to"),
        (["label", ".", "--out", "out", "--by", "color", "--beams", "3"], "give only one"),
        (["label", ".", "--out", "out", "--seed", "3"], "add --sample"),
        (["label", ".", "--out", "out", "--sample", "16"], "allow 15 sets"),
        (["label", ".", "--out", "out", "--sample", "2", "--weights", "color"], "is no weight"),
        (["label", ".", "--out", "out", "--aspects", "CREDITS.md"], "not valid TOML"),
        (["audit"], "needs a DATASET"),
        (["audit", "."], "holds no refs.jsonl"),
        (["demo", "--device", "abacus"], "choose cpu"),
    ],
)
def test_bad_input_gets_one_line_before_any_model_loads(run, folder, arguments, cause):
    result = run(*arguments, "--model", "./no-model")
    assert (result.status, result.out) == (2, "")
    [line] = result.err.splitlines()
    assert cause in line


@pytest.mark.parametrize("model", ["./nowhere", ".", "not a model name"])
def test_a_model_that_cannot_be_loaded_gets_one_line_and_binds_no_folder(run, label, model):
    result = run("label", ".", "--out", "out", "--model", model)
    [line] = result.err.splitlines()
    assert result.status == 2
    assert f"cannot load model {model!r}" in line
    assert "--model" in line
    assert label("--limit", 1).status == 0


def test_a_detector_that_cannot_be_loaded_names_the_ways_round(run, folder, monkeypatch):
    monkeypatch.setattr("deixis.facts.proposals.PHRASE_DETECTOR", "./nowhere")
    result = run("locate", "dog.jpg", "the leash", "--model", "./no-model")
    [line] = result.err.splitlines()
    assert result.status == 2
    assert all(part in line for part in ("cannot load detector", "--box", "--detector"))


def test_a_phrase_detector_proposes_boxes_for_the_head_noun(run, folder, tiny_model, tiny_detector):
    models = "--model", tiny_model, "--detector", tiny_detector
    [result] = run("locate", "dog.jpg", "the lamp on the left", "--json", *models).json()
    assert {candidate["label"] for candidate in result["candidates"]} == {"lamp"}
    x1, y1, x2, y2 = result["box"]
    assert 0 <= x1 < x2 <= 640
    assert 0 <= y1 < y2 <= 962


def test_help_and_bad_input_do_not_import_torch():
    code = "import sys, deixis.cli.app; sys.exit('torch' in sys.modules or 'nltk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_batch_answers_every_line_in_order(run, folder, tiny_model, monkeypatch, tmp_path):
    good = {"image": "soccer.jpg", "boxes": PLAYERS, "labels": ["person"] * 3}
    requests = [
        json.dumps({"id": "a", "text": "the person on the right", **good}),
        json.dumps({"id": 2, "text": "a dog", "image": "none.jpg"}),
        "",
        "{not json",
        json.dumps({"id": 4, "image": "soccer.jpg"}),
        json.dumps({"id": 5, "text": "x", **good, "boxes": [[9, 9, 1, 1]] * 3}),
        json.dumps({"id": 6, "text": "x", "image": "dog.jpg", "boxes": []}),
        json.dumps({"id": 7, "text": "the ball", **good, "labels": ["man", "sports_ball", "man"]}),
    ]
    (folder / "batch.jsonl").write_bytes("\r\n".join(requests).encode("utf-8-sig"))
    monkeypatch.chdir(tmp_path)
    result = run("locate", "--batch", "data/batch.jsonl", "--model", tiny_model)
    answers = result.json()
    assert [answer["id"] for answer in answers] == ["a", 2, None, 4, 5, 6, 7]
    assert ["error" in answer for answer in answers] == [False, *[True] * 4, False, False]
    assert (result.status, result.err.count("failed: ")) == (1, 4)
    first = answers[0]
    assert (first["index"], first["box"], first["verdict"]) == (2, PLAYERS[2], "found")
    assert [candidate["box"] for candidate in first["candidates"]] == PLAYERS
    assert (answers[-2]["verdict"], answers[-2]["index"]) == ("absent", None)
    assert [candidate["probability"] for candidate in answers[-1]["candidates"]] == [0, 1, 0]


def test_describe_prints_a_line_for_each_box(run, folder, tiny_model):
    more = *["--label", "player"] * 3, "--no-detect", "--by", "location", "--json"
    result = run("describe", "soccer.jpg", *BOXES, *more, "--model", tiny_model)
    assert [line["expressions"][0]["text"] for line in result.json()] == [
        "the player on the far left",
        "the player in the middle",
        "the player on the right",
    ]


def test_label_writes_a_line_for_every_object_and_encodes_each_view_once(
    label, folder, monkeypatch
):
    encoded, encode = [], Engine.encode

    def spy(engine, images, *options):
        encoded.extend(image.tobytes() for image in images)
        return encode(engine, images, *options)

    monkeypatch.setattr(Engine, "encode", spy)
    result = label()
    assert result.status == 0
    assert "3/3 images, 0:00:00 left" in result.err
    assert "of 11 objects in 3 images" in result.out
    assert [line["object_id"] for line in lines(folder)] == list(range(1, 12))
    player = lines(folder)[1]
    assert list(player)[:6] == ["image", "object_id", "label", "box", "expressions", "declined"]
    assert (player["image"], player["label"], player["box"]) == ("soccer.jpg", "person", PLAYERS[1])
    assert len(encoded) == len(set(encoded)) >= 8


def test_an_object_without_a_box_is_a_rival(label, folder, detects, run):
    detects += [
        ([600, 700, 690, 790], "sports ball", 0.9),
        ([975, 713, 1060, 790], "sports ball", 0.9),
    ]
    detects.append(([1150, 700, 1240, 790], "sports ball", 0.9))
    label("--by", "location", "--limit", 1)
    assert len(lines(folder)) == 6
    assert lines(folder)[3]["expressions"][0]["text"] == "the second ball from the left"
    shutil.rmtree(folder / "out")
    label("--by", "location", "--limit", 1, "--no-detect")
    assert lines(folder)[3]["expressions"][0]["text"] == "the ball on the right"


def test_sampled_aspects_follow_the_seed_and_the_weights(label, folder):
    def drawn(*more):
        shutil.rmtree(folder / "out", ignore_errors=True)
        assert label("--limit", 1, "--sample", 2, "--weights", "action=0", *more).status == 0
        return [[e["aspects"] for e in n["expressions"] + n["declined"]] for n in lines(folder)]

    first = drawn()
    assert first == drawn() != drawn("--seed", 1)
    assert all(len(own) == 2 and own[0] != own[1] for own in first)
    assert not any("action" in aspects for own in first for aspects in own)
    assert "made with seed 1, not None" in label("--sample", 2, "--weights", "action=0").err


def test_names_from_a_dataset_cannot_command_the_terminal(label, folder):
    edit(folder, lambda content: content["images"][0].update(file_name="\x1b[2J[red]a\n.jpg"))
    assert "failed: \\x1b[2J[red]a\\n.jpg: " in label("--limit", 1).err
