"""From a dataset through `label` and `audit` to an export: nothing leaks or is made up."""

import json
import os
import shutil
from pathlib import Path

import layouts
import numpy as np
import pytest
from exporting import SPLITS, TEXTS, both, line, read_lines, read_refs, write_lines
from labelling import edit, lines
from PIL import Image, ImageOps
from pycocotools import mask as masks
from pycocotools.coco import COCO

from deixis.formats.folders.recognise import read_scenes
from deixis.jobs.export.folder import ExportFormat
from deixis.speaker import search

QUICK = "--by", "location", "--no-detect"
TRIANGLE = [[980, 715, 1060, 715, 1020, 790]]


def said(folder):
    return {own["object_id"]: [e["text"] for e in own["expressions"]] for own in lines(folder)}


def cups(folder, *more):
    boxes = {1: [50, 400, 100, 100], 3: [700, 400, 100, 100], 4: [170, 400, 100, 100]}
    notes = [{"id": n, "category_id": 1 + n // 4, "bbox": box} for n, box in boxes.items()]
    content = {
        "images": [{"id": 1, "file_name": "soccer.jpg"}],
        "categories": [{"id": n, "name": k} for n, k in enumerate(("DontCare", "cup", "laptop"))],
        "annotations": [own | {"image_id": 1} for own in (*notes, *more)],
    }
    (folder / "instances.json").write_text(json.dumps(content))


def test_a_box_that_is_skipped_silences_its_class_and_no_other(label, folder):
    cups(folder)
    label(*QUICK)
    assert "left" in said(folder)[1][0]
    cups(folder, {"id": 2, "category_id": 1, "bbox": [5, 400, None, 100]})
    assert label(*QUICK).status == 1
    assert (said(folder)[1], said(folder)[3], "left" in said(folder)[4][0]) == ([], [], True)
    assert "has no usable box" in lines(folder)[0]["declined"][0]["reason"]


def test_a_region_that_annotators_left_out_is_a_rival_of_every_class(label, folder):
    cups(folder, {"id": 2, "category_id": 0, "bbox": [0, 300, 45, 300]})
    label(*QUICK)
    assert not any("left" in text for n in (1, 4) for text in said(folder)[n])
    assert said(folder)[3]
    assert (lines(folder)[-1]["crowd"], lines(folder)[-1]["label"]) == (True, None)


@pytest.mark.parametrize("out", [".", ".."])
def test_a_run_keeps_out_of_its_datasets_folder(label, folder, out):
    before = sorted(folder.parent.rglob("*"))
    result = label(*QUICK, "--out", out)
    assert (result.status, "holds the dataset itself" in result.err) == (2, True)
    assert sorted(folder.parent.rglob("*")) == before


def test_pictures_from_inside_a_file_stay_with_their_run(run, make, tiny_model, monkeypatch):
    monkeypatch.chdir(make({"d/train.parquet": layouts.parquet([(layouts.PNG, "a.png")])}))
    assert run("label", "d", "--out", "out", "--model", tiny_model, *QUICK).status == 0
    read_scenes(Path("d")).scenes[0].paths[0].unlink()
    assert run("export", "out", "--format", "odvg").status == 0
    assert Path("out/export/odvg/images/a.png").read_bytes() == layouts.PNG


def test_a_picture_that_was_replaced_is_not_paired_with_the_old_expressions(label, run, tiny_model):
    label(*QUICK)
    os.utime("soccer.jpg", (1, 1))
    ImageOps.mirror(Image.open("astronauts.jpg")).save("astronauts.jpg")
    result = run("export", "out", "--format", "odvg")
    assert (result.status, "astronauts.jpg is not the picture that the run saw" in result.err) == (
        1,
        True,
    )
    assert [path.name for path in Path("out/export/odvg/images").iterdir()] == ["soccer.jpg"]
    assert "not the picture" in run("audit", "out", "--out", "a", "--model", tiny_model).err
    label(*QUICK)
    assert run("export", "out", "--format", "odvg").status == 0


def test_a_run_that_was_stopped_is_not_exported_as_whole(label, run, monkeypatch):
    def stopped(*_):
        raise KeyboardInterrupt

    label(*QUICK, "--limit", 1)
    assert "covers 1 of its dataset's 3 images" in run("export", "out", "--format", "odvg").err
    with monkeypatch.context() as patch:
        patch.setattr(search, "say", stopped)
        label(*QUICK)
    result = run("export", "out", "--format", "odvg")
    assert (result.status, "was stopped" in result.err) == (2, True)
    assert run("export", "out", "--format", "odvg", "--partial").status == 0
    label(*QUICK)
    assert "covers" not in run("export", "out", "--format", "odvg").err


@pytest.mark.parametrize("audited", [False, True])
def test_masks_objects_and_authors_reach_the_export(label, folder, run, tiny_model, audited):
    pixels = np.zeros(Image.open("soccer.jpg").size[::-1], np.uint8, order="F")
    pixels[210:770, 60:330] = 1
    runs = masks.encode(pixels) | {"counts": masks.encode(pixels)["counts"].decode()}

    def change(content):
        content["annotations"][0]["segmentation"] = runs
        content["annotations"][3]["segmentation"] = TRIANGLE

    edit(folder, change)
    label(*QUICK)
    shown = {own["image"] for own in lines(folder) if own["expressions"]}
    objects = [own["object_id"] for own in lines(folder) if own["image"] in shown]
    assert not all(said(folder)[number] for number in objects)
    if audited:
        run("audit", "out", "--out", "audited", "--model", tiny_model)
    assert (
        run("export", "audited" if audited else "out", "--format", "refer", "--out", "e").status
        == 0
    )
    found = {n: own["segmentation"] for n, own in COCO("e/refcoco/instances.json").anns.items()}
    assert found == {number: [] for number in objects} | {1: runs, 4: TRIANGLE}
    assert {s["source"] for ref in read_refs("e") for s in ref["sentences"]} == {"deixis"}


def test_real_data_keeps_its_masks_and_its_authors(export, folder, run, tiny_model):
    edit(folder, lambda content: content["annotations"][3].update(segmentation=TRIANGLE))
    write_lines(folder / "refs.jsonl", [{"annotation_id": 4, "text": "ball"}])
    os.chdir(folder.parent)
    assert export("refer", "--real", folder).status == 0
    masked = [
        own for own in COCO("out/refcoco/instances.json").anns.values() if own["segmentation"]
    ]
    assert [own["segmentation"] for own in masked] == [TRIANGLE]
    run("audit", folder, "--out", "audited", "--model", tiny_model)
    run("export", "audited", "--format", "odvg", "--out", "out")
    assert [own["source"] for own in both("train")] == ["real"]


POINTS = [[100, 400], [300, 200], [500, 400], [300, 600], [300, 400]]


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": layouts.rows_of("{n} {polygon}", 1 / 2000, 1 / 1000).splitlines()[0]},
        {"a.json": layouts.labelme({"label": "cup", "points": POINTS})},
        {"c.xml": layouts.cvat('<polygon points="100,400;300,200;500,400;300,600;300,400"/>')},
        {
            "p.json": layouts.task(
                "a.png", layouts.annotation([{"points": [[x / 20, y / 10] for x, y in POINTS]}])
            )
        },
    ],
)
def test_a_polygon_is_a_box_and_a_mask(make, files):
    region = read_scenes(make({"a.png": None} | files)).scenes[0].place().regions[-1]
    assert region.box == layouts.CUP
    assert region.outline.segmentation(layouts.SIZE) == [layouts.polygon(layouts.CUP)]


def test_masks_turn_with_their_picture_and_a_turned_box_is_no_mask(make):
    patch = '<mask left="10" top="20" width="3" height="2" rle="1, 3, 2"/>'
    folder = make({"c.xml": layouts.cvat(patch)})
    (exif := Image.Exif())[274] = 6
    Image.new("L", layouts.SIZE).save(folder / "a.png", exif=exif)
    placed = read_scenes(folder).scenes[0].place()
    decoded = masks.decode(placed.regions[-1].outline.segmentation(placed.size))
    assert np.argwhere(decoded).tolist() == [[10, 978], [11, 979], [12, 979]]
    assert placed.regions[-1].box == (978, 10, 980, 13)
    make({"d/a.png": None, "d/a.txt": layouts.rows_of("{n} {corners}", 1 / 2000, 1 / 1000)})
    assert [region.outline for region in read_scenes(folder / "d").scenes[0].regions] == [None] * 2


@pytest.mark.parametrize("kind", list(ExportFormat))
def test_an_export_reads_back_as_a_dataset_and_shares_no_file(export, kind):
    export(kind, *SPLITS)
    scenes = read_scenes(Path("out")).scenes
    assert sorted(scene.split for scene in scenes) == ["train"] * 8 + ["val"] * 2
    for scene in scenes:
        described, *others = scene.place().regions
        # SAM 3 has a class for each text, and the REFER formats keep objects without one.
        more = int(kind in ("refer", "grefcoco", "sam3"))
        assert (described.box, len(others)) == ((10, 5, 30.5, 25), more)
        assert described.label == {"ms-swift": None, "sam3": next(iter(TEXTS))}.get(kind, "man")
    assert {path.stat().st_nlink for path in Path("run/images").iterdir()} == {1}


def test_edits_and_links_in_an_export_are_never_deleted(export):
    export("odvg")
    with Path("out/train.jsonl").open("a") as file:
        file.write("{}\n")
    result = export("odvg")
    assert (result.status, "train.jsonl has changed" in result.err) == (2, True)
    assert read_lines("out/train.jsonl")[-1] == {}
    shutil.rmtree("out")
    Path("out").mkdir()
    Path("out/mine").symlink_to(Path("run/images").resolve())
    assert "holds 'mine'" in export("odvg").err
    assert Path("out/mine").is_symlink()


def test_what_a_flip_falsifies_is_kept_apart_and_validation_is_in_coco(export):
    export("odvg", *SPLITS)
    for name, text in (
        ("train", "the café cup no 2"),
        ("train-no-flip", "the tall man on the left"),
    ):
        assert [own["grounding"]["caption"] for own in read_lines(f"out/{name}.jsonl")] == [
            text
        ] * 8
    guide, config = (
        Path("out/README.md").read_text(),
        json.loads(Path("out/datasets.json").read_text()),
    )
    assert all(
        part in guide for part in ("prob=0.0", "RandomHorizontalFlip", "label_list = ['man']")
    )
    [validation] = config["val"]
    coco = COCO(validation["anno"])
    assert ([*coco.cats], len(coco.anns)) == ([0], 4)
    assert all(Path(validation["root"], own["file_name"]).is_file() for own in coco.imgs.values())


def test_mdetr_finds_its_files_where_its_configuration_says(export):
    export("mdetr")
    config = json.loads(Path("out/config.json").read_text())
    name = f"{config['refexp_ann_path']}/finetune_{config['refexp_dataset_name']}"
    train, val = COCO(f"{name}_train.json"), COCO(f"{name}_val.json")
    assert (len(train.imgs), len(val.imgs)) == (20, 0)
    pictures = Path(config["coco_path"], "train2014")
    assert all((pictures / own["file_name"]).is_file() for own in train.imgs.values())


def split_of():
    return {own["filename"]: name for name in ("train", "val", "test") for own in both(name)}


@pytest.mark.parametrize("seed", range(4))
def test_copies_of_a_photograph_stay_on_one_side(export, examples, seed):
    for name in ("p1.jpg", "p1 (1).jpg"):
        shutil.copy(examples / "dog.jpg", f"run/images/{name}")
    Image.open(examples / "dog.jpg").resize((416, 416)).save("run/images/small.png")
    names = sorted(path.name for path in Path("run/images").iterdir())
    write_lines("run/expressions.jsonl", map(line, names))
    export("odvg", "--splits", "train=0.5,val=0.5", "--seed", seed)
    assert len({split_of()[name] for name in ("p1.jpg", "p1 (1).jpg", "small.png")}) == 1
    assert len({split_of()[f"{number}.png"] for number in range(10)}) == 2


def test_numbered_frames_of_several_videos_are_not_copies(export):
    for number in range(10):
        Path(f"run/images/v{number}").mkdir()
        Image.new("RGB", (60, 40), (4 * number, 0, 0)).save(f"run/images/v{number}/1.png")
    write_lines("run/expressions.jsonl", [line(f"v{number}/1.png") for number in range(10)])
    export("odvg", *SPLITS)
    assert sorted(split_of().values()) == ["train"] * 8 + ["val"] * 2


def test_what_a_dataset_holds_out_stays_held_out(export):
    shutil.copy("run/images/9.png", "run/images/0.png")
    own = [line(f"{n}.png") | {"split": "test" if n > 5 else "train"} for n in range(10)]
    write_lines("run/expressions.jsonl", own)
    for options in ((), SPLITS):
        export("odvg", *options)
        assert sorted(name[0] for name, split in split_of().items() if split == "test") == [
            *"06789"
        ]
    write_lines("run/expressions.jsonl", own[6:])
    assert "--resplit" in export("odvg", *SPLITS).err
    export("odvg", *SPLITS, "--resplit")
    assert sorted(split_of().values()) == ["train"] * 3 + ["val"]


def test_exclude_takes_copies_and_not_mere_namesakes(run, make, examples, monkeypatch):
    pictures = {"d/one/0000.jpg": "dog", "d/two/0000.jpg": "soccer", "other/0000.jpg": "astronauts"}
    monkeypatch.chdir(
        make({n: (examples / f"{own}.jpg").read_bytes() for n, own in pictures.items()})
    )

    def kept(path):
        result = run("inspect", "d", "--json", "--exclude", path)
        return [own["image"][:3] for own in result.json()], result.err

    assert kept("other") == (
        ["one", "two"],
        "note: --exclude other matches no image, so it leaves none out\n",
    )
    Image.open("d/two/0000.jpg").resize((300, 200)).save("other/renamed.png")
    make({"other/run.json": {"loss": 1}})
    assert kept("other")[0] == ["one"]
    make({"a.txt": "C:\\data\\one\\0000.jpg", "b.txt": "three/0000.jpg", "c.txt": "0000.jpg"})
    assert (kept("a.txt")[0], kept("b.txt")[0]) == (["two"], ["one", "two"])
    assert "write each name with its folder" in kept("c.txt")[1]
