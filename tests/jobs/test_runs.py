"""Runs that are stopped, changed and started again."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock
from labelling import edit, lines, multiply, wait_for_lines
from PIL import Image

from deixis.models.local.engine import Engine
from deixis.speaker import search

QUICK = "--by", "location"


@pytest.fixture
def labelled(monkeypatch):
    """The number of objects in each image that is described."""
    seen, describe = [], search.say
    monkeypatch.setattr(search, "say", lambda g, r, *a: seen.append(len(r)) or describe(g, r, *a))
    return seen


def output(name="expressions.jsonl"):
    return Path("out", name).read_bytes()


def test_bad_images_are_listed_and_retried_while_the_rest_goes_on(
    label, folder, examples, monkeypatch
):
    label()
    whole = output()
    shutil.rmtree("out")
    (folder / "soccer.jpg").write_bytes(b"broken")
    describe = search.say
    with monkeypatch.context() as patch:
        patch.setattr(search, "say", lambda g, r, *a: 1 / 0 if len(r) == 2 else describe(g, r, *a))
        result = label()
    failures = [json.loads(line) for line in output("failures.jsonl").splitlines()]
    assert (result.status, [failure["image"] for failure in failures]) == (
        1,
        ["soccer.jpg", "dog.jpg"],
    )
    assert all(f"failed: {f['image']}: {f['error']}" in result.err for f in failures)
    assert [line["object_id"] for line in lines(folder)] == [9, 10, 11]
    shutil.copy(examples / "soccer.jpg", folder)
    assert (label().status, output()) == (0, whole)
    assert not Path("out/failures.jsonl").exists()


def test_files_cut_off_anywhere_end_like_whole_ones(label, labelled):
    label(*QUICK)
    whole, store = output(), output("items.jsonl")
    first = store.index(b"\n") + 1
    for cut, shown, redone in (
        (5, 0, 3),
        (first - 1, 0, 3),
        (first, 70, 2),
        (len(store) - 9, 700, 1),
        (len(store), 9, 0),
    ):
        Path("out/items.jsonl").write_bytes(store[:cut])
        Path("out/expressions.jsonl").write_bytes(whole[:shown])
        labelled.clear()
        assert (label(*QUICK).status, output(), len(labelled)) == (0, whole, redone)
    assert not Path("out/replaced.jsonl").exists()


def test_a_disk_that_fills_at_any_moment_loses_nothing(label, monkeypatch):
    label(*QUICK)
    whole, fsync = output(), os.fsync
    for moment in range(7):  # The record, the output, three images, the output and the report.
        shutil.rmtree("out")
        calls = iter(range(99))

        def filling(file, calls=calls, moment=moment):
            if next(calls) < moment:
                return fsync(file)
            os.ftruncate(file, max(os.fstat(file).st_size - 20, 0))
            raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            result = label(*QUICK)
        assert (result.status, "No space left" in result.err) == (2, True)
        assert (label(*QUICK).status, output()) == (0, whole)


def test_a_run_that_is_killed_and_then_interrupted_ends_like_a_whole_one(run, folder, tiny_options):
    multiply(folder, 5)
    command = "label", ".", *tiny_options, "--no-detect", "--by", "color,location", "--out"
    run(*command, "whole")
    for seed, (stop, status) in enumerate([(signal.SIGKILL, -9), (signal.SIGINT, 130)]):
        before = len(lines(folder)) if seed else 0
        process = subprocess.Popen(
            [sys.executable, "-m", "deixis", *command, "out"],
            env=os.environ | {"PYTHONHASHSEED": str(seed)},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        wait_for_lines(folder, before + 9, process)
        assert "another process" in run(*command, "out").err or process.poll() is not None
        process.send_signal(stop)
        assert process.wait() == status
    assert "keeping the results" in run(*command, "out").err
    assert output() == Path("whole/expressions.jsonl").read_bytes()


def test_only_what_is_new_or_changed_is_labelled_again(label, folder, labelled, run, tiny_model):
    label(*QUICK)
    old = lines(folder)

    def change(content):
        content["annotations"][6]["bbox"][0] += 30
        content["images"].insert(0, content["images"][2] | {"id": 9, "file_name": "new.jpg"})
        content["annotations"].append(content["annotations"][-1] | {"id": 12, "image_id": 9})

    edit(folder, change)
    shutil.copy("astronauts.jpg", "new.jpg")
    os.utime("soccer.jpg", (time.time() + 9,) * 2)
    labelled.clear()
    assert (label(*QUICK).status, labelled) == (0, [1, 2])
    run("label", ".", "--out", "fresh", "--model", tiny_model, *QUICK)
    assert output() == Path("fresh/expressions.jsonl").read_bytes()
    assert [json.loads(line) for line in output("replaced.jsonl").splitlines()] == old[6:8]

    Image.open("dog.jpg").rotate(180).save("dog.jpg")
    labelled.clear()
    assert (label(*QUICK, "--exclude", "new.jpg", "--limit", 2).status, labelled) == (0, [2])
    assert {line["image"] for line in lines(folder)} == {"soccer.jpg", "dog.jpg"}


def test_a_line_that_was_edited_is_not_lost(label):
    label(*QUICK)
    whole = output()
    Path("out/expressions.jsonl").write_bytes(whole.replace(b"the ball on the right", b"my ball"))
    assert "moved 1 line" in label(*QUICK).err
    assert (output(), b"my ball" in output("replaced.jsonl")) == (whole, True)


def test_other_settings_weights_or_datasets_are_refused(label, folder, tiny_model, run):
    shutil.copytree(tiny_model, "elsewhere/" + Path(tiny_model).name)
    moved = "--model", "elsewhere/" + Path(tiny_model).name
    label(*QUICK)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    error = label("--by", "color", "--min-size", 9).err
    assert "by 'location', not 'color' and min_size None, not 9.0" in error
    with FileLock("out/.lock"):
        assert "another process" in label(*QUICK).err
    assert label(*QUICK, *moved).status == 0
    with Path(moved[1], "model.safetensors").open("r+b") as file:
        file.seek(file.seek(0, 2) // 2)
        file.write(b"1" * 2**16)
    assert "made with revision" in label(*QUICK, *moved).err
    edit(folder, lambda c: [i.update(file_name=f"./{i['file_name']}") for i in c["images"][1:]])
    assert "not in this dataset" in label(*QUICK).err
    assert all(path.read_bytes() == content for path, content in before.items())

    Path("out/run.json").write_text('{"format_version": 2, "settings": {}}')
    assert "newer Deixis" in label().err
    Path("out/run.json").unlink()
    assert "not a Deixis run's" in label().err
    assert output() == before[Path("out/expressions.jsonl")]


def test_objects_that_filters_leave_out_are_still_rivals(label, folder):
    label(*QUICK)
    unfiltered = lines(folder)
    shutil.rmtree("out")
    label(*QUICK, "--classes", "Person", "--min-size", 200)
    for line, whole in zip(lines(folder), unfiltered, strict=True):
        x1, y1, x2, y2 = line["box"]
        if line["label"] == "person" and min(x2 - x1, y2 - y1) >= 200:
            assert line == whole
        else:
            assert (line["expressions"], "--" in line["declined"][0]["reason"]) == ([], True)
    assert lines(folder)[4]["expressions"] == [] != unfiltered[4]["expressions"]


def test_a_bare_folder_gets_its_boxes_from_the_detector(label, folder, detects, labelled):
    (folder / "instances.json").unlink()
    detects += [([10, 10, 90, 200], "dog", 0.9), ([500, 10, 600, 200], "cat", 0.9)]
    assert label(*QUICK).status == label(*QUICK).status == 0
    assert labelled == [2, 2, 2]
    assert [line["expressions"][0]["text"] for line in lines(folder)[2:4]] == [
        "the dog on the left",
        "the cat on the right",
    ]
    shutil.rmtree("out")
    label(*QUICK, "--classes", "cat")
    assert [line["label"] for line in lines(folder)] == ["cat"] * 3


@pytest.mark.parametrize("command", ["locate", "ground", "ask", "score", "audit"])
def test_a_batch_with_a_folder_goes_on_where_it_stopped(
    run, folder, tiny_model, detects, command, monkeypatch
):
    asked = {"text": "a red dog", "texts": ["a dog"], "boxes": [[1, 1, 99, 99], [99, 9, 200, 99]]}
    images = "dog.jpg", "soccer.jpg", "dog.jpg", "late.jpg", "soccer.jpg"
    requests = ({"id": n, "image": image, "target": 0, **asked} for n, image in enumerate(images))
    Path("b.jsonl").write_text("".join(json.dumps(request) + "\n" for request in requests))
    arguments = command, "--batch", "b.jsonl", "--model", tiny_model
    arguments += ("--max-tokens", 3) if command == "ask" else ()
    assert run(*arguments, "--out", "out").status == 1
    assert json.loads(output("failures.jsonl"))["id"] == 3
    shutil.copy("dog.jpg", "late.jpg")
    Path("out/items.jsonl").write_bytes(b"".join(output("items.jsonl").splitlines(True)[:3]))
    resumed = run(*arguments, "--out", "out")
    assert "keeping the results for 2 requests" in resumed.err
    assert resumed.out == run(*arguments).out == output("results.jsonl").decode()
    monkeypatch.setattr(Engine, "load", None)
    assert run(*arguments, "--out", "out").out == resumed.out
    assert "made with dtype" in run(*arguments, "--out", "out", "--dtype", "float16").err
