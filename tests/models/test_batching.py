"""Caches and shared batches change no result. Nothing here is timed."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import reference
import tiny
import torch
from samples import TURNS, assert_close, noise

from deixis import Box, Deixis, InputError
from deixis.facts.scorer import ImageScorer, ViewRecipe
from deixis.imaging import views
from deixis.models import hardware
from deixis.models.detection import detectors
from deixis.models.hardware import Budget
from deixis.models.local.backbone import Backbone
from deixis.models.local.call_queue import CallQueue
from deixis.models.local.engine import Engine
from deixis.models.local.scoring import score

BOXES = [[55, 203, 338, 778], [265, 175, 845, 780], [793, 196, 1110, 787]]


def counting(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append((a, k)) or method(*a, **k))
    return calls


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_detail_matches_the_models_own_tiling(family):
    pair, image = tiny.build(family), noise(32, 32)
    pictures = [image, *(views.blackout(image, Box(x, x, x + 5, x + 5)) for x in (1, 25))]
    engine = Engine(*pair, Budget(images=1, tokens=1, context=1, cache_bytes=2**30))
    for picture, got in zip(
        pictures, engine.score(engine.encode(pictures, True), TURNS), strict=True
    ):
        picture.info["detail"] = True
        assert_close(got, [reference.score(*pair, turn, picture) for turn in TURNS])


def test_a_blackout_costs_only_the_tiles_that_it_changes(monkeypatch):
    model, processor = tiny.build("smolvlm")
    calls = counting(monkeypatch, model.model.vision_model, "forward")
    photo = Deixis.from_transformers(model, processor).look(noise(32, 32), detail=True)
    photo.locate("a dog", [(1, 1, 6, 6), (25, 25, 30, 30), (1, 25, 6, 30)], method="crg")
    # Four tiles, three of them changed once, and the overview of each blackout.
    assert sum(len(options["pixel_values"]) for _, options in calls) == 4 + 3 + 3


def test_a_detailed_view_is_prefilled_from_its_first_changed_tile(monkeypatch):
    (model, processor), image = tiny.build("smolvlm"), noise(32, 32)
    engine = Engine(model, processor)
    whole, masked = engine.encode([image, views.blackout(image, Box(25, 25, 30, 30))], True)
    engine.score([whole], TURNS[:1])
    calls = counting(monkeypatch, model.model.text_model, "forward")
    engine.score([masked], TURNS[:1])
    assert calls[0][1]["inputs_embeds"].shape[1] < masked.length / 2


def test_a_second_question_needs_no_vision(tiny_model, examples, monkeypatch):
    photo = Deixis(tiny_model).look(examples / "soccer.jpg")
    photo.ask("Who is this?", BOXES[0], max_tokens=2)
    monkeypatch.setattr(Backbone, "_encode", None)
    monkeypatch.setattr(Backbone, "_prefill", None)
    assert photo.ask("What is he doing?", BOXES[0], max_tokens=2).guided


@pytest.mark.parametrize("method", ["crg", "combined"])
def test_texts_that_are_located_together_get_their_own_results(tiny_model, examples, method):
    deixis = Deixis(tiny_model, dtype="float32")  # bfloat16 rounds by the shape of a batch.
    texts = ["a man in red", "the left one", "a man in red", "blue"]
    together = deixis.look(examples / "soccer.jpg").locate_all(texts, BOXES, method=method)
    for text, got in zip(texts, together, strict=True):
        alone = deixis.look(examples / "soccer.jpg").locate(text, BOXES, method=method)
        assert (got.text, got.verdict) == (text, alone.verdict)
        assert_close(*([c.probability for c in own.candidates] for own in (got, alone)))


def test_a_batch_scores_an_images_texts_in_one_call(run, folder, tiny_model, monkeypatch):
    lines = ({"id": n, "image": "soccer.jpg", "text": f"man {n}", "boxes": BOXES} for n in range(5))
    Path("b.jsonl").write_text("\n".join(map(json.dumps, lines)))
    calls = counting(monkeypatch, Engine, "score")
    assert run("locate", "--batch", "b.jsonl", "--method", "crg", "--model", tiny_model).status == 0
    assert len(calls) == 1


def test_an_images_views_are_bounded_in_bytes():
    pair, image = tiny.build("llava"), noise(32, 32)
    size = Engine(*pair).encode([image])[0].nbytes
    engine = Engine(*pair, replace(Budget.of(pair[0]), view_bytes=3 * size))
    scorer = ImageScorer(image, SimpleNamespace(engine=lambda rough: engine))
    pictures = [ViewRecipe(views.blackout, (Box(n, n, 20, 20),)) for n in range(6)]
    first = scorer.encoded(pictures)
    again = scorer.encoded(pictures)
    assert [old is new for old, new in zip(first, again, strict=True)] == [False] * 3 + [True] * 3
    assert scorer.tokens(first, TURNS) == scorer.tokens(again, TURNS)


def test_when_memory_runs_out_the_batches_are_halved(monkeypatch):
    pair, images = tiny.build("llava"), [noise(32, 32, seed) for seed in range(8)]
    engine, encode, room = Engine(*pair, Budget(8, 512, 4096, 2**20)), Backbone._encode, 2

    def cramped(backbone, heads, detail):
        if len(heads) > room:
            raise torch.OutOfMemoryError
        return encode(backbone, heads, detail)

    monkeypatch.setattr(Backbone, "_encode", cramped)
    got = engine.score(engine.encode(images), TURNS[:1])
    assert_close([own[0] for own in got], [reference.score(*pair, TURNS[0], i) for i in images])
    assert engine.budget.images == 2
    room = 0
    with pytest.raises(InputError, match="memory is too small"):
        engine.encode(images)
    assert engine.budget.images == 2


def test_a_gpus_batches_follow_its_free_memory(monkeypatch):
    config = tiny.build("llava")[0].config
    config.text_config.vocab_size = 150_000
    model = SimpleNamespace(config=config, device=torch.device("cuda"), dtype=torch.bfloat16)
    budgets = []
    for free in (2**32, 2**33):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _, free=free: (free, 2**36))
        budgets.append(Budget.of(model))
    assert budgets[1].halved() == budgets[0]


def test_threads_that_wait_share_a_batch_and_a_fault_finds_its_owner():
    turns, batches = CallQueue(), []

    def halve(numbers):
        batches.append(sorted(numbers))
        return [8 // number for number in numbers]

    for asked in ([[1], [2, 4], [8]], [[1], [0], [8]]):
        with ThreadPoolExecutor(3) as threads:
            with turns.lock:
                futures = [threads.submit(turns.together, "k", own, halve) for own in asked]
                while len(turns._waiting.get("k", ())) < 3:
                    time.sleep(0.001)
            got = [type(f.exception()) if f.exception() else f.result() for f in futures]
        assert got == [[8], ZeroDivisionError if [0] in asked else [4, 2], [1]]
    assert batches[:2] == [[1, 2, 4, 8], [0, 1, 8]]


def test_images_that_share_batches_get_their_own_expressions(label, folder, monkeypatch):
    def said():
        lines = map(json.loads, Path("out/expressions.jsonl").read_text().splitlines())
        return [(line["object_id"], [e["text"] for e in line["expressions"]]) for line in lines]

    label()
    alone = said()
    Path("out").rename("alone")
    threads, encode = set(), Engine.encode
    monkeypatch.setattr(
        Engine, "encode", lambda *a: threads.add(threading.get_ident()) or encode(*a)
    )
    monkeypatch.setattr(hardware, "images_at_once", lambda device: 4)
    assert (label().status, said(), len(threads) > 1) == (0, alone, True)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_calls_with_different_texts_share_a_batch(family, monkeypatch):
    pair, images = tiny.build(family), [noise(32, 32), noise(32, 32).rotate(90)]
    engine = Engine(*pair, Budget(images=8, tokens=4096, context=4096, cache_bytes=2**30))
    backbone, asked = engine._backbone, [TURNS[:1], TURNS[1:]]
    tails = [[backbone.chat.tail(turn) for turn in own] for own in asked]
    calls = [([view], own) for view, own in zip(engine.encode(images), tails, strict=True)]
    passes = counting(monkeypatch, backbone, "start")
    for [got], turns, image in zip(engine._run(score, backbone, calls), asked, images, strict=True):
        assert_close(got, [reference.score(*pair, turn, image) for turn in turns])
    assert len(passes) == (1 if backbone.maskable else 2)


def test_pictures_that_wait_for_the_detector_share_a_batch(monkeypatch):
    monkeypatch.setattr(detectors, "PHRASE_THRESHOLD", 0)
    detector = detectors.Detector(*tiny.grounding_dino())
    images = [noise(64, 64).rotate(90 * turn) for turn in range(3)]
    alone = [detector.detect(image, "dog") for image in images]
    detector._batch, passes = 8, counting(monkeypatch, detector._model, "forward")
    with ThreadPoolExecutor(3) as threads:
        with detector._queue.lock:
            futures = [threads.submit(detector.detect, image, "dog") for image in images]
            while len(detector._queue._waiting.get("detect", ())) < 3:
                time.sleep(0.01)
        for future, own in zip(futures, alone, strict=True):
            assert own
            assert_close(*(sorted(d.score for d in found) for found in (future.result(), own)))
    assert len(passes) == 1
