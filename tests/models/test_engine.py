"""The batched, cached engine against the naive reference, on every family."""

import string
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import reference
import tiny
import torch
from samples import TURNS, assert_close, noise

from deixis import Box, InputError, ModelError
from deixis.imaging import views
from deixis.models.hardware import Budget, pick_device, pick_dtype
from deixis.models.local.engine import Engine
from deixis.models.local.packing import Bfloat16Linear
from deixis.models.protocol import Contrast, Decoding, Turn

# So small that every loop over batches runs, and no prefilled view is kept.
STARVED = Budget(images=1, tokens=12, context=1, cache_bytes=1)


@pytest.fixture(scope="module", params=tiny.FAMILIES)
def family(request):
    model, processor = tiny.build(request.param)
    image = noise(32, 32)
    # The last picture has another size, and on some families another number of tokens.
    pictures = [image, views.blackout(image, Box(4, 4, 20, 28)), noise(24, 24, seed=1)]
    engine = Engine(model, processor)
    return SimpleNamespace(
        pair=(model, processor), engine=engine, pictures=pictures, views=engine.encode(pictures)
    )


@pytest.mark.parametrize("budget", [None, STARVED], ids=["default", "starved"])
def test_scores_match_the_reference(family, budget):
    engine = Engine(*family.pair, budget)
    whole, masked, other = engine.encode(family.pictures)
    sources = [other, Contrast(whole, masked, 1.5), whole, Contrast(other, masked, 1.0)]
    image, blacked, small = family.pictures
    cases = [(small,), (image, blacked, 1.5), (image,), (small, blacked, 1.0)]
    for got, case in zip(engine.score(sources, TURNS), cases, strict=True):
        assert_close(got, [reference.score(*family.pair, turn, *case) for turn in TURNS])


def test_scoring_leaves_cached_views_unchanged(family):
    first = family.engine.score(family.views, TURNS[:1])
    family.engine.score(family.views, TURNS)
    family.engine.generate([(family.views[0], TURNS[0])], Decoding(3))
    assert family.engine.score(family.views, TURNS[:1]) == first


@pytest.mark.parametrize("budget", [None, STARVED], ids=["default", "starved"])
@pytest.mark.parametrize("cutoff", [0.0, 0.5])
def test_greedy_generation_matches_the_reference(family, cutoff, budget):
    cases = [(0, 1, 1.0, TURNS[0]), (2, 1, 3.0, TURNS[1]), (1, 0, 0.0, TURNS[3])]
    requests = [(Contrast(family.views[a], family.views[b], k), turn) for a, b, k, turn in cases]
    got = Engine(*family.pair, budget).generate(requests, Decoding(6, cutoff=cutoff))
    pictures = family.pictures
    assert any(got)
    assert got == [
        reference.generate(*family.pair, turn, pictures[a], pictures[b], k, 6, cutoff)
        for a, b, k, turn in cases
    ]


STOP = string.ascii_letters[::2] + string.digits


def test_beam_search_matches_the_reference(family):
    got = family.engine.beams(family.views[0], TURNS[0], 3, Decoding(20, stop=STOP))
    expected = reference.beams(*family.pair, TURNS[0], family.pictures[0], 3, 20, STOP)
    assert got
    assert [text for text, _ in got] == [text for text, _ in expected]
    assert [total for _, total in got] == pytest.approx([total for _, total in expected], abs=1e-3)


def test_sampling_matches_the_reference_and_follows_the_seed(family):
    request = (Contrast(*family.views[:2]), TURNS[0])
    got = family.engine.generate([request] * 2, Decoding(6, temperature=0.7, seed=5))
    assert got[0] != got[1]
    for answer, seed in zip(got, (5, 6), strict=True):
        random = torch.Generator().manual_seed(seed)

        def draw(logits, random=random):
            return torch.multinomial((logits / 0.7).softmax(-1), 1, generator=random)

        pictures = family.pictures[:2]
        assert answer == reference.generate(*family.pair, TURNS[0], *pictures, 1.0, 6, choose=draw)


def test_alpha_zero_is_the_plain_model(family):
    unguided = Contrast(*family.views[:2], alpha=0.0)
    plain = [reference.score(*family.pair, turn, family.pictures[0]) for turn in TURNS]
    assert_close(family.engine.score([unguided], TURNS)[0], plain)
    # Stock generation also leaves stale position offsets in Qwen models, which must not matter.
    stock = reference.stock_generate(*family.pair, TURNS[0], family.pictures[0], 6)
    assert family.engine.generate([(unguided, TURNS[0])], Decoding(6)) == [stock]


def test_moving_the_box_moves_the_logits_even_at_the_edges(family):
    wide = noise(96, 32)
    masked = [views.blackout(wide, box) for box in (Box(0, 0, 20, 32), Box(76, 0, 96, 32))]
    whole, left, right = family.engine.encode([wide, *masked])
    scores = family.engine.score([whole, Contrast(whole, left), Contrast(whole, right)], TURNS[3:4])
    plain, first, second = np.array(scores)
    for a, b in [(plain, first), (plain, second), (first, second)]:
        assert np.abs(a - b).max() > 1e-3


def test_control_tokens_in_a_text_stay_text(family):
    tokenizer = family.pair[1].tokenizer
    hostile = " ".join([*tokenizer.all_special_tokens, "DEIXISANSWER"])
    chat = family.engine._chat
    context, text = chat.tail(Turn(hostile, text=hostile))
    special = set(tokenizer.all_special_ids)
    assert not special & set(text)
    innocent = chat.tail(Turn("a", text="b"))[0]
    assert [t for t in context if t in special] == [t for t in innocent if t in special]


def test_a_stop_character_ends_only_its_own_answer():
    engine = Engine(*tiny.build("llava"))
    requests = [(view, TURNS[0]) for view in engine.encode([noise(32, 32, n) for n in range(4)])]
    full = engine.generate(requests, Decoding(12))
    mark = next(char for char in full[0][1:] if char.isascii() and char.isalpha())
    stopped = engine.generate(requests, Decoding(12, stop=mark))
    assert stopped == [answer.split(mark)[0].strip() for answer in full]
    assert len({len(answer) for answer in stopped}) > 1


def test_a_text_beyond_the_context_is_refused():
    engine = Engine(*tiny.build("llava"))
    with pytest.raises(InputError, match="shorten the text"):
        engine.score(engine.encode([noise(32, 32)]), [Turn("?", text="x " * 3000)])


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_saved_model_loads_in_the_asked_precision(tiny_model, dtype):
    engine = Engine.load(tiny_model, "cpu", dtype)
    assert isinstance(engine._backbone.model.lm_head, Bfloat16Linear) == (dtype == "bfloat16")
    [[got]] = engine.score(engine.encode([noise(32, 32)]), TURNS[2:3])
    expected = reference.score(*tiny.build("llava"), TURNS[2], noise(32, 32))
    assert got == pytest.approx(expected, abs=1e-4 if dtype == "float32" else 0.2)


def test_a_model_that_would_think_first_is_asked_to_answer_at_once():
    model, processor = tiny.build("qwen3_5")
    plain = processor.chat_template
    # As in Qwen's own template, a finished answer follows an empty thought.
    thought = "<think></think>"
    answer = "{% if m.role == 'assistant' %}" + thought + "{% endif %}{% for c in"
    processor.chat_template = plain.replace("{% for c in", answer).replace(
        "ASSISTANT:",
        "ASSISTANT: <think>"
        "{% if enable_thinking is defined and enable_thinking is false %}</think>{% endif %}",
    )
    chat = Engine(model, processor)._chat
    context, text = chat.tail(Turn("Answer yes or no.", text="Yes"))
    assert chat.decode(context).endswith(thought)
    assert chat.decode(text) == "Yes"
    assert chat.tail(Turn("Answer yes or no."))[0] == context


@pytest.mark.parametrize("family", ["llava", "smolvlm"])
def test_a_template_without_a_thinking_switch_is_not_given_one(family, monkeypatch):
    pair, warned = tiny.build(family), []
    monkeypatch.setattr("transformers.processing_utils.logger.warning", warned.append)
    Engine(*pair)
    assert not warned


def without_patch_size(processor):
    processor.patch_size = processor.vision_feature_select_strategy = None
    processor.num_additional_image_tokens = 0
    return processor


@pytest.mark.parametrize("family", ["llava", "llava_next", "vipllava"])
def test_a_processor_without_a_patch_size_takes_it_from_the_model(family):
    (model, processor), image = tiny.build(family), noise(32, 32)
    expected = [reference.score(model, processor, turn, image) for turn in TURNS]
    engine = Engine(model, without_patch_size(processor))
    assert_close(engine.score(engine.encode([image]), TURNS)[0], expected)
    assert processor.patch_size is None


def test_a_patch_size_is_not_guessed_for_an_unknown_vision_tower():
    model, processor = tiny.build("llava")
    model.config.vision_config.model_type = "another"
    with pytest.raises(ModelError, match=r"add patch_size.* to its processor_config\.json"):
        Engine(model, without_patch_size(processor))


def test_a_checkpoint_with_missing_weights_is_refused(tmp_path):
    model, processor = tiny.build("llava")
    state = {name: value for name, value in model.state_dict().items() if "projector" not in name}
    model.save_pretrained(tmp_path, state_dict=state)
    processor.save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="lacks 4 weights"):
        Engine.load(str(tmp_path))


@pytest.mark.parametrize(
    ("capabilities", "expected"),
    [
        ({"avx2": True, "avx512_bf16": False}, torch.float32),
        ({"avx512_bf16": True}, torch.bfloat16),
        ({"amx_bf16": True}, torch.bfloat16),
    ],
)
def test_bfloat16_is_chosen_only_where_it_is_native(monkeypatch, capabilities, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert pick_dtype(torch.device("cpu")) == expected


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_chosen(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device().type == expected


def test_several_views_on_either_side_are_averaged(family):
    image, blacked, small = family.pictures
    source = Contrast(family.views[0], (family.views[1], family.views[2]), 2.0)
    expected = [reference.score(*family.pair, t, image, [blacked, small], 2.0) for t in TURNS[:3]]
    assert_close(family.engine.score([source], TURNS[:3])[0], expected)
    # 2 (a + b) / 2 - b is a.
    source = Contrast((family.views[0], family.views[2]), family.views[2], 1.0)
    assert_close(*family.engine.score([source, family.views[0]], TURNS[:3]))


def test_an_answer_streams_in_ever_longer_beginnings(family):
    source, told = Contrast(*family.views[:2]), []
    text, complete = family.engine.answer(source, TURNS[0], Decoding(6), told.append)
    [expected] = family.engine.generate([(source, TURNS[0])], Decoding(6))
    assert text == told[-1] == expected.rstrip("\ufffd").strip()
    assert all(later.startswith(earlier) for earlier, later in pairwise(told))
    assert complete or len(told) == 6


def test_the_pieces_of_a_text_spell_it(family):
    turn = Turn("Describe the picture.", text="a caf\u00e9 , \u72d7 on the left .")
    pieces = family.engine.pieces(turn)
    assert "".join(pieces).strip() == turn.text
    assert len(pieces) == len(family.engine.score(family.views[:1], [turn])[0][0])
