"""Training both kinds of grounder on drawn scenes, and using them."""

import importlib.util
import json
import random
from pathlib import Path

import pytest
import torch
import transformers as hf
from samples import ROOT

from deixis import Box, Deixis
from deixis.core.aspects import Aspect
from deixis.core.regions import Region
from deixis.evaluation.grounder import Trial, by_aspect, by_chance, by_size
from deixis.evaluation.statistics import Sample
from deixis.formats.referring import read_referring
from deixis.models.trained.dino import Dino, phrase_tokens
from deixis.training import dino, loop
from deixis.training.examples import photographs_of
from deixis.training.folder import TrainingFolder

_spec = importlib.util.spec_from_file_location("drawn", ROOT / "benchmarks/drawn.py")
_spec.loader.exec_module(drawn := importlib.util.module_from_spec(_spec))
SHAPE = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2}


def tokenizer():
    names = {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 103: "[MASK]", 1012: "."}
    names |= dict(enumerate(sorted({*drawn.WORDS, "the", "one", "at", "thing"}), 1)) | {1029: "?"}
    return hf.BertTokenizer({names.get(i, f"[unused{i}]"): i for i in range(1030)})


def unlike(draw):
    """Two or three things, which differ in color, shape, action and place."""
    cells = draw.sample([(r, c) for r in drawn.ROWS for c in drawn.COLUMNS], draw.randint(2, 3))
    looks = (draw.sample(values, len(cells)) for values in drawn.LOOKS.values())
    return [drawn.Thing(*own, *cell) for *own, cell in zip(*looks, cells, strict=True)]


def expression(thing, aspect):
    if aspect is Aspect.LOCATION:
        return f"the one at the {thing.row} {thing.column}"
    return f"the {getattr(thing, aspect)} one"


def write_scenes(folder, count, aspects):
    drawn.write_dataset(folder, count, unlike, lambda own, _: [expression(own, a) for a in aspects])
    return folder


def write_dino(folder):
    torch.manual_seed(0)
    swin = {"depths": [1, 1], "num_heads": [1, 1], "window_size": 3, "drop_path_rate": 0}
    config = hf.GroundingDinoConfig(
        backbone_config=hf.SwinConfig(embed_dim=16, patch_size=16, out_indices=[2], **swin),
        text_config={**SHAPE, "intermediate_size": 64, "model_type": "bert", "vocab_size": 1030},
        num_feature_levels=1,
        d_model=64,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        num_queries=6,
        init_std=0.1,
        max_text_len=16,
        dropout=0,
        fusion_droppath=0,
    )
    model = hf.GroundingDinoForObjectDetection(config)
    for norm in (model.model.enc_output_norm, model.model.decoder.layer_norm):
        torch.nn.init.constant_(norm.weight, 0.1)  # Or its first logits are all saturated.
    model.save_pretrained(folder)
    pictures = hf.GroundingDinoImageProcessor(size={"shortest_edge": 96, "longest_edge": 96})
    hf.GroundingDinoProcessor(pictures, tokenizer()).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"), 300, (Aspect.COLOR, Aspect.LOCATION))


@pytest.fixture(scope="module")
def random_dino(tmp_path_factory):
    return write_dino(tmp_path_factory.mktemp("dino"))


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoders")
    torch.manual_seed(0)
    config = hf.BertConfig(vocab_size=1030, intermediate_size=64, **SHAPE)
    for part in (hf.BertModel(config), tokenizer()):
        part.save_pretrained(folder / "text")
    config = hf.Dinov2Config(image_size=56, patch_size=28, **SHAPE)
    for part in (hf.Dinov2Model(config), hf.BitImageProcessor()):
        part.save_pretrained(folder / "vision")
    return "--vision", folder / "vision", "--text", folder / "text"


@pytest.fixture
def train(run, scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda out, *more: run("train", "grounder", scenes, "--out", out, "--cpu", *more)


def examples(scenes):
    return [e for p in photographs_of(read_referring(scenes).items[:12], []) for e in p.examples]


def test_the_loss_is_that_of_transformers_for_each_row_alone(scenes, random_dino):
    model, own = Dino.load(random_dino, torch.device("cpu")), examples(scenes)[:3]
    assert len({len(example.text.split()) for example in own}) > 1

    class Never(random.Random):
        def random(self):
            return 1

    inputs, truth = dino.batch(own, model.inputs, range(3), Never())
    *_, last = dino.Loss(model.model).guesses(inputs)
    ours, theirs = dino.matched(*last, inputs, truth), []
    for example in own:
        inputs, box = dino.batch([example], model.inputs, [0], Never())
        labels = [{"class_labels": torch.tensor([0]), "boxes": box}]
        model.model.config.class_cost = dino.WEIGHTS["words"]
        theirs.append(model.model(**inputs, labels=labels).loss_dict)
    for name, other in (("words", "loss_ce"), ("corners", "loss_bbox"), ("overlap", "loss_giou")):
        expected = dino.WEIGHTS[name] * torch.stack([row[other] for row in theirs]).mean()
        torch.testing.assert_close(ours[name], expected, rtol=1e-4, atol=1e-4)


def test_a_text_stays_one_phrase_and_a_side_is_never_mirrored(scenes, random_dino):
    model, first = Dino.load(random_dino, torch.device("cpu")), examples(scenes)[0]
    texts = "The blue. One?", "the one " * 20, "left one"
    own = [first._replace(text=text, box=Box(0, 0, 32, 32)) for text in texts]
    batches = [dino.batch(own, model.inputs, range(3), random.Random(seed)) for seed in range(12)]
    ids, tokens = batches[0][0]["input_ids"], phrase_tokens(batches[0][0])
    said = [
        model.processor.tokenizer.decode(row[kept]) for row, kept in zip(ids, tokens, strict=True)
    ]
    assert said == ["the blue one", "the one " * 6 + "the", "left one"]
    centres = [{round(float(truth[row, 0]), 2) for _, truth in batches} for row in (0, 2)]
    assert centres == [{0.17, 0.83}, {0.17}]


def test_a_tiny_grounding_dino_learns_drawn_scenes(run, random_dino, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenes = write_scenes(Path("scenes"), 300, [Aspect.COLOR])
    options = "--model", random_dino, "--epochs", 5, "--rate", 3e-3, "--batch", 16, "--json"
    [summary] = run("train", "grounder", scenes, "--out", "dino", "--cpu", *options).json()
    found = {name: own["value"] for name, own in summary["metrics"].items()}
    assert found["right with its own box"] > 90 > 50 > found["the largest among its class"]
    image, things = drawn.scene(random.Random("unseen"), unlike)
    image.save("unseen.png")
    text = f"the {things[0].color} one"
    [located] = run("locate", "unseen.png", text, "--grounder", "dino", "--json").json()
    assert Box(*located["box"]).iou(things[0].box) > 0.5
    assert hf.AutoModelForZeroShotObjectDetection.from_pretrained("dino").config.num_queries == 6


def test_the_light_grounder_learns_and_needs_only_its_folder(train, run, scenes, encoders):
    [summary] = train("light", *encoders, "--json").json()
    assert summary["metrics"]["right among its class"]["value"] > 95
    Path("light").rename("moved")
    assert "is a light grounder" in train("further", "--model", "moved").err
    image, things = drawn.scene(random.Random("unseen"), unlike)
    photo, boxes = Deixis().look(image), [thing.box for thing in things]
    for aspect in (Aspect.COLOR, Aspect.LOCATION):
        found = photo.locate_all([expression(t, aspect) for t in things], boxes, grounder="moved")
        assert [located.box for located in found] == boxes

    [table] = run("eval", "grounder", scenes, "--model", "moved", "--limit", 20, "--json").json()
    rows = {row["system"]: row["metrics"]["among its class"]["value"] for row in table["rows"]}
    assert rows["grounder"] > 95 > 50 > rows["chance"] == pytest.approx(rows["largest box"])

    image.save("unseen.png")
    request = {"id": 1, "image": "unseen.png", "text": things[1].color, "boxes": boxes}
    Path("asked.jsonl").write_text(json.dumps(request))
    batch = "locate", "--batch", "asked.jsonl", "--out", "answers"
    assert run(*batch, "--grounder", "moved").json()[0]["index"] == 1
    assert "grounder" in run(*batch).err


def test_the_light_grounder_learns_to_answer_none_if_it_is_asked_to(run, encoders, tmp_path):
    def lacking(things):
        return sorted({*drawn.COLORS} - {own.color for own in things})[-1]

    write_scenes(folder := tmp_path / "scenes", 150, (Aspect.COLOR,))
    command = "train", "grounder", folder, "--cpu", *encoders, "--out"
    assert "has no negative" in run(*command, tmp_path / "none", "--negatives").err
    with (folder / "refs.jsonl").open("a") as file:
        for number in range(150):
            things = drawn.scene(random.Random(f"train {number}"), unlike)[1]
            text = expression(things[0]._replace(color=lacking(things)), Aspect.COLOR)
            print(json.dumps({"annotation_id": [], "image_id": number, "text": text}), file=file)
    image, things = drawn.scene(random.Random("unseen"), unlike)
    asked = things[0], things[0]._replace(color=lacking(things))
    texts, boxes = [expression(own, Aspect.COLOR) for own in asked], [t.box for t in things]
    for more, counts in (((), [1, 1]), (("--negatives",), [1, 0])):
        out = tmp_path / f"{counts}"
        assert run(*command, out, *more).status == 0
        found = Deixis().look(image).locate_all(texts, boxes, grounder=out)
        assert [len(own.indices) for own in found] == counts


def test_a_light_run_that_is_cut_off_ends_with_the_same_weights(train, encoders, monkeypatch):
    options = *encoders, "--epochs", 1, "--hold-out", 0.8, "--batch", 32
    train("whole", *options)
    log = TrainingFolder.log

    def failing(folder, line):
        log(folder, line)
        if line["step"] == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "SAVE_SECONDS", 0)
        patch.setattr(TrainingFolder, "log", failing)
        assert train("cut", *options).status == 130
    assert train("cut", *options).status == 0
    assert len({Path(out, "model.safetensors").read_bytes() for out in ("cut", "whole")}) == 1


@pytest.mark.parametrize("light", [True, False], ids=["light", "dino"])
def test_a_spawned_worker_makes_the_same_batches(
    run, encoders, random_dino, spawning, tmp_path, monkeypatch, light
):
    monkeypatch.chdir(tmp_path)
    write_scenes(Path("set"), 8, (Aspect.COLOR,))
    model = encoders if light else ("--model", random_dino)
    command = "train", "grounder", "set", *model, "--epochs", 1, "--hold-out", 0, "--cpu", "--out"
    run(*command, "alone")
    spawning()
    assert run(*command, "spawned").status == 0
    assert len({Path(out, "model.safetensors").read_bytes() for out in ("alone", "spawned")}) == 1


def test_a_tie_is_a_guess_and_a_crowd_is_no_candidate():
    regions = [
        Region(1, Box(0, 0, 9, 9), "cat"),
        Region(2, Box(10, 0, 19, 9), "cat"),
        Region(3, Box(0, 0, 50, 50), "cat", crowd=True),
        Region(4, Box(0, 0, 20, 20), "dog"),
    ]
    trial = Trial(regions, regions[0], "a cat")
    assert by_chance(trial) == {"class": 1 / 2, "all": 1 / 3}
    assert by_size(trial) == {"class": 1 / 2, "all": 0}
    metrics = by_aspect(["red cat", "left red cat", "left cat"], [{"class": n} for n in (0, 0, 1)])
    found = {name: Sample("abc").value(metrics[name]) for name in metrics if "location" in name}
    assert found == {"texts with location": 50, "errors that have location": 50}


def test_bad_input_is_refused_before_training(train, run, encoders, tiny_model, random_dino):
    lonely = write_scenes(Path("lonely"), 1, [Aspect.COLOR])
    content = json.loads((lonely / "instances.json").read_text())
    content["annotations"] = content["annotations"][:1]
    (lonely / "instances.json").write_text(json.dumps(content))
    picture = lonely / "images/0.png"
    for result, cause in (
        (train("a", "--model", tiny_model), "is a llava model"),
        (train("a", "--model", random_dino, *encoders), "leave them or --model out"),
        (train("a", "--vision", encoders[3], *encoders[2:]), "is a bert model"),
        (train("a", *encoders[:2], "--text", encoders[1]), "give --text"),
        (train("lonely"), "is in the way"),
        (run("train", "grounder", lonely, "--out", "a", "--hold-out", 0), "has two boxes"),
        (run("locate", picture, "one", "--grounder", tiny_model), "is a llava model"),
        (run("locate", picture, "one", "--grounder", "a", "--noun", "cat"), "by itself"),
    ):
        assert (result.status, cause in result.err) == (2, True), result.err
    assert not Path("a/log.jsonl").exists()
