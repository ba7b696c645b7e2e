"""`ask`, `score` and `ground` on a tiny model, against the naive reference."""

import numpy as np
import pytest
import reference
import tiny
from PIL import Image, ImageDraw

from deixis import Box, Deixis, InputError
from deixis.imaging import overlays, views
from deixis.language.statements import CAPTION_PROMPT
from deixis.models.local.engine import Engine
from deixis.models.protocol import Turn

IMAGE = Image.fromarray(np.random.default_rng(0).integers(1, 256, (8, 8, 3), np.uint8)).resize(
    (64, 64), Image.Resampling.NEAREST
)
A, B, C = Box(0, 0, 24, 24), Box(40, 32, 64, 64), Box(0, 40, 20, 64)
NEAR = Box(16, 16, 36, 36)
QUESTION = "What color is the shirt?"
CAPTION = Turn(CAPTION_PROMPT, text="A dog on the left.")


def without(*boxes):
    image = IMAGE.copy()
    for x1, y1, x2, y2 in boxes:
        ImageDraw.Draw(image).rectangle((x1, y1, x2 - 1, y2 - 1), "black")
    return image


@pytest.fixture(scope="module")
def parts():
    return tiny.build("llava")


@pytest.fixture
def photo(parts, tiny_segmenter):
    return Deixis.from_transformers(*parts, segmenter=tiny_segmenter).look(IMAGE)


def values(fit, name):
    return [getattr(token, name) for token in fit.tokens]


@pytest.mark.parametrize(
    ("method", "shown", "against"),
    [
        ("crg", IMAGE, [without(A, B)]),
        ("single", IMAGE, [without(A), without(B)]),
        ("enclosing", IMAGE, [without((0, 0, 64, 64))]),
        ("everything", IMAGE, [Image.new("RGB", IMAGE.size)]),
        ("overlay-boxes", overlays.outline(IMAGE, A, B), []),
    ],
)
def test_each_variant_scores_as_the_reference_does(parts, photo, method, shown, against):
    options = {"method": method, "alpha": 2.0, "reduce": "sum"}
    plain = np.array(reference.score(*parts, CAPTION, shown))
    masked = np.mean([reference.score(*parts, CAPTION, p) for p in against or [shown]], axis=0)
    by_two = photo.score(CAPTION.text, [A, B], **options)
    [fit] = by_two.texts
    assert values(fit, "plain") == pytest.approx(plain, abs=2e-4)
    assert values(fit, "masked") == pytest.approx(masked, abs=2e-4)
    assert fit.score == pytest.approx((3 * plain - 2 * masked).sum(), abs=2e-3)
    assert fit.unguided == pytest.approx(plain.sum(), abs=2e-3)
    [fit] = photo.score(CAPTION.text, [A, B], equation=3, **options).texts
    expected = reference.score(*parts, CAPTION, shown, against or None, 2.0)
    assert values(fit, "guided") == pytest.approx(expected, abs=2e-4)
    assert [*photo.views(by_two).values()] == [shown, *against]


@pytest.mark.parametrize("method", ["segments", "overlay-masks", "set-of-mark"])
def test_methods_with_masks_ask_the_segmenter_only_for_boxes(parts, photo, method):
    as_mask = np.asarray(without(A)).max(axis=2) == 0
    no_segmenter = Deixis.from_transformers(*parts, segmenter="./none").look(IMAGE)
    given = no_segmenter.score(CAPTION.text, masks=as_mask, method=method)
    segmented = photo.score(CAPTION.text, A, method=method)
    assert no_segmenter.views(given) != photo.views(segmented)
    assert given.scores != segmented.scores


@pytest.mark.parametrize(
    ("boxes", "shown"), [([A, NEAR], [IMAGE, views.crop(IMAGE, A, NEAR)]), ([A, B], [IMAGE])]
)
def test_the_default_score_joins_its_views_and_the_odds_of_yes(parts, photo, boxes, shown):
    """Regions that span most of the picture get no crop."""
    asked = 'Does this image show "a dog on the left"? Answer yes or no.'
    yes, no = (sum(reference.score(*parts, Turn(asked, text=w), IMAGE)) for w in ("Yes", "No"))
    scores = photo.score([CAPTION.text, "a dog  on the left"], boxes)
    *seen, masked = (
        np.mean(reference.score(*parts, CAPTION, p)) for p in [*shown, without(*boxes)]
    )
    assert [*photo.views(scores).values()] == [*shown, without(*boxes)]
    expected = 1.4 * np.mean(seen) - 0.4 * masked + (yes - no) / 8
    assert scores.scores == pytest.approx([expected] * 2, abs=2e-4)
    assert (
        scores.to_dict().items()
        >= {"alpha": 0.4, "equation": 2, "reduce": "mean", "by": "both"}.items()
    )
    alone = photo.score(CAPTION.text, by="yes", alpha=0, reduce="sum")
    assert alone.scores == pytest.approx([yes], abs=2e-4)


@pytest.mark.parametrize(
    ("options", "shown", "alpha", "cutoff"),
    [
        ({"method": "crg", "alpha": 3, "cutoff": 0}, IMAGE, 3, 0),
        ({}, views.crop(IMAGE, A), 1, 0.1),
        ({"alpha": 0}, IMAGE, 0, 0),
    ],
)
def test_answers_are_the_references(parts, photo, options, shown, alpha, cutoff):
    pieces = []
    answer = photo.ask(QUESTION, A, max_tokens=8, stream=pieces.append, **options)
    expected = reference.generate(*parts, Turn(QUESTION), shown, without(A), alpha, 8, cutoff)
    assert answer.text == "".join(pieces) == expected.rstrip("\ufffd").strip()
    assert (answer.guided, answer.complete) == (bool(alpha), False)


def test_a_ready_made_blackout_gives_the_answer_of_its_boxes(photo):
    options = {"alpha": 50, "cutoff": 0, "max_tokens": 8}
    ours = photo.ask(QUESTION, [A, B], method="crg", **options).text
    assert photo.ask(QUESTION, blackout=without(A, B), **options).text == ours
    assert photo.ask(QUESTION, blackout=IMAGE, **options).text != ours
    with pytest.raises(InputError, match="32x32 and the image 64x64"):
        photo.ask(QUESTION, blackout=IMAGE.resize((32, 32)))


def test_set_of_mark_rewrites_the_question_and_the_answer(photo, monkeypatch):
    def echo(self, source, turn, decoding, on_text):
        return f"{turn.prompt} It is in 1.", True

    monkeypatch.setattr(Engine, "answer", echo)
    asked = "Is what is within the red rectangle within the blue rectangle?"
    answer = photo.ask(asked, [A, B], method="set-of-mark")
    assert answer.text == f"{asked} It is within the blue rectangle."


@pytest.mark.parametrize(("method", "ranking"), [("auto", "combined"), ("crg", "crg")])
def test_a_questions_regions_are_its_things_each_chosen_by_the_listener(
    photo, detects, caplog, method, ranking
):
    detects += [(A, "dog", 0.9), (B, "dog", 0.8), (C, "cup", 0.9)]
    answer = photo.ask(
        "Is the dog near the cup or the lamp or the cat?", max_tokens=1, method=method
    )
    dog = photo.locate("the dog", [A, B], labels=["dog"] * 2, method=ranking).box
    found = [(phrase.boxes, phrase.searched) for phrase in answer.phrases]
    assert found == [((dog,), True), ((C,), True), ((), False), ((), True)]
    assert photo.views(answer) == {"shown-1": IMAGE, "against-1": without(dog, C)}
    assert photo.ask("Is there a dog?", max_tokens=1).regions == (A, B)
    assert not photo.ask("Where is the lamp?", max_tokens=1).guided
    assert len([record for record in caplog.records if "cannot be loaded" in record.message]) == 1


def test_texts_share_one_blackout_and_one_without_a_region_says_so(parts, photo, detects):
    detects += [(A, "dog", 0.9), (B, "dog", 0.8), (C, "cup", 0.9)]
    texts = ["A dog.", "A cup.", "A lamp."]
    scores = photo.score(texts)
    for fit in scores.texts:
        masked = reference.score(*parts, Turn(CAPTION_PROMPT, text=fit.text), without(A, B, C))
        assert values(fit, "masked") == pytest.approx(masked, abs=2e-4)
    assert [len(fit.phrases[0].boxes) for fit in scores.texts] == [1, 1, 0]
    assert [bool(fit.note) for fit in scores.texts] == [False, False, True]
    assert photo.score(texts[::-1], explain=False).scores == pytest.approx(scores.scores[::-1])
    [alone] = photo.score("A lamp.").texts
    assert alone.score == alone.unguided
    assert "without guidance" in alone.note


def test_a_phrases_evidence_is_that_of_its_own_tokens_and_its_details(photo, detects):
    detects += [(A, "dog", 0.9)]
    [fit] = photo.score("the caf\u00e9 <image> has a dog in red").texts
    pieces = values(fit, "text")
    first = next(i for i in range(len(pieces)) if "".join(pieces[i:]).lstrip() == "a dog in red.")
    first += not pieces[first].strip()
    drops = [token.plain - token.masked for token in fit.tokens[first:-1]]
    assert fit.phrases[-1].evidence == pytest.approx(sum(drops))


def test_a_phrase_rests_on_the_given_box_whose_blackout_costs_it_most(parts, photo, monkeypatch):
    monkeypatch.setattr("deixis.guidance.score._RESTS", -np.inf)
    turn = Turn(CAPTION_PROMPT, text="A dog")
    expected = min((A, B, C), key=lambda box: sum(reference.score(*parts, turn, without(box))))
    assert photo.score("A dog", [A, B, C]).texts[0].phrases[0].boxes == (expected,)


def test_grounding_counts_and_gives_a_new_thing_a_new_box(photo, detects):
    detects += [(A, "dog", 0.7), (B, "dog", 0.9), (C, "dog", 0.8)]
    boxes = [p.boxes for p in photo.ground("A dog bites two dogs", method="detector").phrases]
    assert boxes[0] == (B,)
    assert set(boxes[1]) == {A, C}
    one, other = photo.ground("A dog bites another dog", method="detector").phrases
    assert (one.box, other.box) == (B, C)
    given = photo.ground("A cat, a lamp and dogs", [A, B, C], labels=["dog", "cat", "dog"])
    assert [phrase.boxes for phrase in given.phrases] == [(B,), (), (A, C)]


def test_the_baselines_of_table_4(parts, photo, detects):
    detects += [(A, "dog", 0.7), (B, "dog", 0.9), (C, "cup", 0.99)]
    assert photo.locate("the dog by the cup", method="detector").box == B
    assert photo.locate("the dog by the cup", method="detector", noun="cup").box == C
    turn = Turn(CAPTION_PROMPT, "In this image we can see", "the dog")
    a, b = (sum(reference.score(*parts, turn, overlays.outline(IMAGE, box))) for box in (A, B))
    first, second = photo.locate("the dog", method="overlay").candidates
    assert np.log(first.probability / second.probability) == pytest.approx(a - b, abs=1e-3)
    with pytest.raises(InputError, match="leave `boxes` out"):
        photo.locate("the dog", [A, B], method="detector")


def test_a_text_too_long_for_the_model_is_refused(photo):
    for call in (photo.ask, photo.score):
        with pytest.raises(InputError, match="the model reads"):
            call("\u72d7" * 3000, A)


def test_a_model_in_training_runs_without_dropout_and_stays_in_training():
    model, processor = tiny.build("llava")
    before = Deixis.from_transformers(model, processor).look(IMAGE).score("a dog", A).scores
    for layer in model.model.language_model.train().layers:
        layer.self_attn.attention_dropout = 0.5
    assert Deixis.from_transformers(model, processor).look(IMAGE).score("a dog", A).scores == before
    assert (model.model.language_model.training, model.model.vision_tower.training) == (True, False)


def test_each_fact_of_a_caption_is_checked_in_its_own_region(parts, photo, detects):
    detects += [(A, "dog", 0.9), (C, "cup", 0.9)]
    scores = photo.score("A dog near a cup under a lamp", by="facts")
    shown = {
        "a dog": views.crop(IMAGE, A),
        "a cup": views.crop(IMAGE, C),
        "a lamp": IMAGE,
        "a dog near a cup": views.crop(IMAGE, A, C),
        "a cup under a lamp": IMAGE,
    }
    odds = []
    for words, picture in shown.items():
        prompt = f'Does this image show "{words}"? Answer yes or no.'
        yes, no = (
            sum(reference.score(*parts, Turn(prompt, text=t), views.square(picture)))
            for t in ("Yes", "No")
        )
        odds.append(yes - no)
    assert [own.evidence for own in scores.texts[0].phrases] == pytest.approx(odds[:3], abs=1e-3)
    assert scores.scores == pytest.approx([np.mean(1 / (1 + np.exp(-np.array(odds))))], abs=1e-4)
    assert scores.regions == (A, C)
    with pytest.raises(InputError, match="not guided"):
        photo.score("A dog", by="facts", method="crg")
