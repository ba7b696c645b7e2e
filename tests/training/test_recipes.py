"""The recipes, on tiny random models."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image, ImageDraw
from safetensors.torch import load_file
from samples import ROOT

from deixis import Box
from deixis.core.regions import Region
from deixis.formats.referring import read_referring
from deixis.imaging.red_box import RedBox
from deixis.models.trained.metadata import read_style
from deixis.speaker import prompted
from deixis.training import blip, blip_start, loop
from deixis.training.blip_losses import IGNORED, Losses
from deixis.training.examples import Painter, photographs_of
from deixis.training.folder import TrainingFolder

BOXES = {"left": (2, 8, 30, 56), "right": (34, 8, 62, 56)}
WORDS = "describe the red box inside image by color location action shape and , : left right blue"
SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
SMALL = "--sizes", "16,32", "--batch", 4, "--hold-out", 0, "--cpu"


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), "one", "on", "dog"]
    torch.manual_seed(0)
    config = hf.BertConfig(vocab_size=len(words), initializer_range=0.1, **SHAPE)
    hf.BertForMaskedLM(config).save_pretrained(folder / "bert")
    hf.BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(folder / "bert")
    config = hf.ViTConfig(image_size=16, patch_size=8, initializer_range=0.1, **SHAPE)
    hf.ViTModel(config).save_pretrained(folder / "vit")
    hf.ViTImageProcessor().save_pretrained(folder / "vit")
    return str(folder / "vit"), str(folder / "bert")


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Four pictures, each with a blue thing on the left and a red one on the right."""
    monkeypatch.chdir(tmp_path)
    Path("set").mkdir()
    images, notes, refs = [], [], []
    for number in range(4):
        image = Image.new("RGB", (64, 64), (200 + number,) * 3)
        for (side, (x1, y1, x2, y2)), color in zip(BOXES.items(), ("blue", "red"), strict=True):
            image.paste(color, (x1 + 6, y1 + 8, x2 - 6, y2 - 8))
            refs += [
                {"annotation_id": len(notes), "text": t}
                for t in (f"the {color} one", f"the {side} one")
            ]
            notes.append(
                {"id": len(notes), "image_id": number, "category_id": 1, "bbox": [x1, y1, 28, 48]}
            )
        image.save(f"set/{number}.png")
        images.append({"id": number, "file_name": f"{number}.png"})
    content = {"images": images, "annotations": notes, "categories": [{"id": 1, "name": "box"}]}
    Path("set/instances.json").write_text(json.dumps(content))
    Path("set/refs.jsonl").write_text("".join(json.dumps(ref) + "\n" for ref in refs))


@pytest.fixture
def train(run, data, parts):
    start = "--vision", parts[0], "--text", parts[1]
    return lambda out, *more: run("train", "speaker", "set", "--out", out, *start, *SMALL, *more)


def logged(out):
    return [json.loads(line) for line in Path(out, "log.jsonl").read_text().splitlines()]


def test_the_prompts_are_the_papers():
    assert RedBox().prompt(()) == "Describe the red box inside the image:"
    assert RedBox().prompt(("color",)) == "Describe the red box inside the image by color:"
    assert RedBox(prompts="default").prompt(("color",)) == RedBox().prompt(())
    assert RedBox(prompts="all").prompt(()).endswith("by color, location, action and shape:")


def test_a_red_frame_in_the_picture_turns_grey_and_a_red_thing_stays():
    image = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(image).rectangle((20, 20, 150, 150), outline="red", width=3)
    image.paste("red", (200, 100, 380, 200))
    style = RedBox()
    marked = style.mark(style.canvas(image), Box(20, 220, 90, 290), image.size)
    red = (np.asarray(marked) == (255, 0, 0)).all(-1)
    assert (red[:160, :160].any(), red[100:200, 200:380].all(), red[220, 20:90].all()) == (
        False,
        True,
        True,
    )


def test_dimming_leaves_the_target_as_it_is():
    image, style = Image.new("RGB", (400, 300), (100, 200, 48)), RedBox(dim=0.75)
    marked = style.mark(style.canvas(image), Box(100, 100, 200, 200), image.size)
    found = [marked.getpixel((x, 150)) for x in (99, 100, 150, 200)]
    assert found == [(25, 50, 12), (255, 0, 0), (100, 200, 48), (25, 50, 12)]


def test_a_blip_from_vit_and_bert_computes_what_they_do(parts):
    start, pixels, ids = (
        blip_start.from_parts(*parts),
        torch.randn(2, 3, 16, 16),
        torch.randint(5, 20, (2, 6)),
    )
    vit, bert = hf.ViTModel.from_pretrained(parts[0]), hf.BertForMaskedLM.from_pretrained(parts[1])
    captioner = start.captioner.eval()
    torch.testing.assert_close(captioner.vision_model(pixels)[0], vit(pixels)[0])
    logits = captioner.text_decoder(ids, is_decoder=False).logits
    torch.testing.assert_close(logits[..., :-2], bert(ids).logits)


def examples():
    return [e for p in photographs_of(read_referring(Path("set")).items, []) for e in p.examples]


def test_a_batch_has_both_hard_negatives_and_mirrors_no_side(data, parts):
    start, style, own = blip_start.from_parts(*parts), RedBox(64), examples()
    decode, mirrored = start.processor.tokenizer.decode, set()
    for seed in range(20):
        batch = blip._batch(
            own, start.processor, style, Painter(style), "hard", [seed % 4], random.Random(seed)
        )
        text, other = (
            decode(row, skip_special_tokens=True).partition(": ")[2] for row in batch.ids
        )
        assert decode(batch.labels[0][batch.labels[0] != IGNORED]) == f"{own[seed % 4].text} [SEP]"
        assert batch.pairs.tolist() == [[0, 0], [0, 1], [1, 0]]
        assert other in [e.text for e in own[:4] if e.box != own[seed % 4].box]
        assert not torch.equal(*batch.pixels)
        if batch.pixels[0, 0, 32, 16] > batch.pixels[0, 2, 32, 16]:  # Red is on the left.
            mirrored |= {text, other}
    assert mirrored == {"the blue one", "the red one"}


def test_easy_negatives_come_from_other_photographs(data, parts):
    start, style, own = blip_start.from_parts(*parts), RedBox(16), examples()
    indices = range(8)
    batch = blip._batch(
        own, start.processor, style, Painter(style), "easy", indices, random.Random(0)
    )
    wrong = batch.pairs[len(indices) :].tolist()
    assert len(wrong) == 2 * len(indices) == 2 * len(batch.pixels) == 2 * len(batch.ids)
    for picture, text in wrong:
        assert own[picture].photograph is not own[text].photograph
        assert own[picture].text != own[text].text


def test_a_speaker_with_a_hint_is_told_each_boxs_class_and_side():
    echo = SimpleNamespace(style=RedBox(hint="{plainly}. "), say=lambda shown, prompts: prompts)
    regions = [Region(1, Box(0, 0, 9, 9), "dog"), Region(2, Box(50, 0, 60, 9))]
    said = prompted.say(echo, Image.new("RGB", (60, 20)), regions, [[()], [()]])
    assert [text.partition(". ")[0] for [text] in said] == ["dog on left", "thing on right"]


def test_the_contrast_is_across_images_and_its_encoders_trail(data, parts):
    start, style, own = blip_start.from_parts(*parts), RedBox(16), examples()
    model = Losses(start, ("generation", "contrastive"), 6, lambda rows: rows)

    def contrast(*indices):
        batch = blip._batch(
            own, start.processor, style, Painter(style), None, indices, random.Random(0)
        )
        return model(batch)["contrastive"].item()

    assert contrast(0, 1, 2) == pytest.approx(0, abs=1e-5)  # One photograph has no negative.
    before = model.momentum.of_text.bias.clone()
    model.encoders.of_text.bias.data += 1
    assert contrast(4) > 0.1
    torch.testing.assert_close(model.momentum.of_text.bias, before + 0.005)
    assert model.queued_images.tolist() == [1, 0, 0, 0, -1, -1]


def test_a_blip_learns_and_then_speaks_in_every_command(train, run, tiny_model, detects):
    assert train("blip", "--epochs", "40,25", "--rate", "5e-3").status == 0
    stages = {line["stage"]: [*line["losses"]] for line in logged("blip")}
    assert stages == {1: ["generation", "contrastive", "matching"], 2: ["generation"]}
    model, processor = (
        kind.from_pretrained("blip") for kind in (hf.AutoModelForImageTextToText, hf.AutoProcessor)
    )
    style, image = RedBox(32), Image.open("set/0.png")
    inputs = processor(
        style.mark(style.canvas(image), Box(*BOXES["right"]), (64, 64)),
        style.prompt(("location",)),
        return_tensors="pt",
    )
    assert processor.decode(model.generate(**inputs, max_new_tokens=5)[0]).endswith(
        "the right one [SEP]"
    )

    models = "--speaker", "blip", "--model", tiny_model
    boxes = [
        part
        for box in BOXES.values()
        for part in ("--box", ",".join(map(str, box)), "--label", "box")
    ]
    described = run("describe", "set/0.png", *boxes, "--by", "location", "--json", *models).json()
    assert run("label", "set", "--out", "out", "--by", "location", *models).status == 0
    labelled = [json.loads(line) for line in Path("out/expressions.jsonl").read_text().splitlines()]
    for lines in (described, labelled[:2]):
        assert [line["expressions"][0]["text"] for line in lines] == [
            "the left one",
            "the right one",
        ]
    [summary] = run("eval", "describe", "set", "--json", *models).json()
    assert len(summary["items"]) == 8
    assert "finished checkpoint" in train("blip").err


def test_a_run_that_is_cut_off_in_either_stage_ends_with_the_same_weights(train, monkeypatch):
    options = "--epochs", "2,2", "--rate", "1e-3", "--accumulate", 2
    train("whole", *options)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    log = TrainingFolder.log
    for moment in ((1, 3), (2, 1), (2, 3)):

        def failing(folder, line, moment=moment):
            log(folder, line)
            if (line["stage"], line["step"]) == moment:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(TrainingFolder, "log", failing)
            assert train("cut", *options).status == 130
    assert "begun with accumulate 2, not 1" in train("cut", *options[:-2]).err
    assert train("cut", *options).status == 0
    assert logged("cut") == logged("whole")
    assert (
        Path("cut/model.safetensors").read_bytes() == Path("whole/model.safetensors").read_bytes()
    )


@pytest.mark.parametrize("recipe", ["blip", "lora", "tagger"])
def test_a_spawned_worker_makes_the_same_batches(run, data, parts, tiny_model, spawning, recipe):
    blip = "--vision", parts[0], "--text", parts[1], "--sizes", 16, "--epochs", "1,0"
    command = {
        "blip": ("speaker", "set", *blip),
        "lora": ("speaker", "set", "--model", tiny_model, "--epochs", 1),
        "tagger": ("aspects", "set", "--model", parts[1]),
    }[recipe]
    options = "--batch", 2, "--hold-out", 0, "--cpu", "--out"
    run("train", *command, *options, "alone")
    spawning()
    assert run("train", *command, *options, "spawned").status == 0
    assert logged("spawned") == logged("alone") != []


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated:")]
)
def test_running_out_of_memory_has_a_remedy_that_works(train, monkeypatch, error):
    forward = Losses.forward

    def cramped(losses, batch):
        if len(batch.labels) > 2:
            raise error
        return forward(losses, batch)

    monkeypatch.setattr(Losses, "forward", cramped)
    result = train("out", "--epochs", "1,0")
    assert (result.status, result.err.splitlines()) == (
        2,
        [
            "note: training runs on cpu in float32",
            "error: the GPU's memory is too small for this training; "
            "lower --batch and raise --accumulate by the same factor",
        ],
    )
    assert train("out", "--epochs", "1,0", "--batch", 2, "--accumulate", 2).status == 0


def test_two_processes_train_as_one_with_twice_the_passes(train, parts, tmp_path):
    Path("set/refs.jsonl").write_text(
        "".join(Path("set/refs.jsonl").read_text().splitlines(True)[1::2])
    )
    options = "--epochs", "3,1", "--rate", "1e-3", "--losses"
    train("one", *options, "generation", "--accumulate", 2)
    code = (
        "import os, sys, torch.distributed as d; from deixis.cli.app import main\n"
        f"d.init_process_group('gloo', 'file://{tmp_path}/meeting', "
        "world_size=2, rank=int(os.environ['RANK']))\n"
        "for out, losses in (('two', 'generation'), ('all', 'generation,contrastive,matching')):\n"
        "    try: main([*sys.argv[1:], losses, '--out', out])\n"
        "    except SystemExit as ended: assert not ended.code"
    )
    command = "train", "speaker", "set", "--vision", parts[0], "--text", parts[1], *SMALL, *options
    world = {
        "WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", code, *map(str, command)],
            env=os.environ | world | {"RANK": rank, "LOCAL_RANK": rank, "OMP_NUM_THREADS": "1"},
        )
        for rank in "01"
    ]
    assert [process.wait() for process in processes] == [0, 0]
    one, two = ([line["losses"]["generation"] for line in logged(out)] for out in ("one", "two"))
    assert two == pytest.approx(one, abs=1e-4)
    assert len(logged("all")[0]["losses"]) == 3


def test_lora_changes_only_the_language_model_and_leaves_an_ordinary_checkpoint(
    run, data, tiny_model, detects
):
    options = (
        "--model",
        tiny_model,
        "--epochs",
        8,
        "--rate",
        0.01,
        "--hold-out",
        0.5,
        "--cpu",
        "--json",
    )
    [summary] = run("train", "speaker", "set", "--out", "lora", *options).json()
    assert summary["images"] == len(Path("lora/held-out.txt").read_text().split()) > 0
    losses = [line["losses"]["generation"] for line in logged("lora")]
    assert losses[-1] < 0.7 * losses[0]
    before, after = (load_file(f"{name}/model.safetensors") for name in (tiny_model, "lora"))
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed
    assert read_style("lora") == RedBox(dim=0.8, hint="The red box shows: {plainly}. ")
    assert all("language_model" in name for name in changed)
    result = run(
        "describe",
        "set/0.png",
        "--box",
        "2,8,40,56",
        "--label",
        "cup",
        "--speaker",
        "lora",
        "--model",
        tiny_model,
    )
    assert result.status == 0


def test_keywords_need_no_model_and_a_classifier_labels_the_rest(run, parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = "the orange", "orange cat", "man in orange", "tall man sitting at the back"
    found = [line["aspects"] for line in run("aspects", *texts, "--json").json()]
    assert found == [[], ["color"], ["color"], ["location", "action", "shape"]]
    lines = [f"the {color} dog {n}" for color in ("red", "blue") for n in range(40)]
    lines += [f"one on the {side} {n}" for side in ("left", "right") for n in range(40)]
    Path("texts.txt").write_text("\n".join(lines))
    options = "--model", parts[1], "--epochs", 20, "--rate", 3e-3, "--cpu"
    assert run("train", "aspects", "texts.txt", "--out", "tagger", *options).status == 0
    found = run(
        "aspects",
        "the crimson dog 1",
        "one on the lhs 1",
        "the left dog",
        "the orange",
        "--model",
        "tagger",
        "--json",
    ).json()
    assert [line["aspects"] for line in found] == [["color"], ["location"], ["location"], []]
    assert (
        "train aspects"
        in run(
            "describe",
            "--speaker",
            "tagger",
            ROOT / "src/deixis/examples/dog.jpg",
        ).err
    )


def test_a_classifier_of_given_labels_overrules_the_keywords(run, parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = {"the red dog": ["color"], "the left dog": [], "one on the side": ["location"]}
    truth = {f"{text} {n}": own for text, own in truth.items() for n in range(50)}
    lines = (json.dumps({"text": text, "aspects": own}) for text, own in truth.items())
    Path("tagged.jsonl").write_text("\n".join(lines))
    Path("bare.jsonl").write_text('{"text": "the dog"}')
    options = "--tagged", "--out", "tagger", "--model", parts[1], "--hold-out", 0, "--cpu"
    assert "'aspects' is missing" in run("train", "aspects", "bare.jsonl", *options).err
    run("train", "aspects", "tagged.jsonl", *options, "--epochs", 30, "--rate", 3e-3)
    found = run("aspects", *truth, "--model", "tagger", "--json").json()
    assert {own["text"]: own["aspects"] for own in found} == truth


def test_bad_input_is_refused_before_training(train, run, parts, tiny_model):
    Path("mine").mkdir()
    Path("mine/model.safetensors").write_text("precious")
    shutil.copytree("set", "lost")
    Path("lost/refs.jsonl").write_text('{"annotation_id": 99, "text": "a dog"}')
    for result, cause in (
        (train("mine"), "is in the way"),
        (train("a", "--losses", "matching"), "takes generation"),
        (train("a", "--sizes", "20"), "multiples"),
        (train("a", "--epochs", "0,0"), "cannot be used"),
        (train("a", "--vision", parts[1]), "it is a bert model"),
        (train("a", "--model", tiny_model), "trained with LoRA"),
        (run("train", "speaker", "set", "--out", "a", "--model", parts[1]), "cannot load model"),
        (run("train", "speaker", "lost", "--out", "a"), "no box 99"),
        (
            run("train", "aspects", "lost", "--out", "a", "--model", parts[1]),
            "no expression has a keyword",
        ),
    ):
        assert (result.status, cause in result.err) == (2, True), result.err
    assert not Path("a/log.jsonl").exists()
    assert Path("mine/model.safetensors").read_text() == "precious"
