"""Narrow weights give the results of wide ones."""

from types import SimpleNamespace

import pytest
import reference
import tiny
import torch
from samples import TURNS, assert_close, noise
from transformers import AutoModelForImageTextToText

from deixis.models.loading import spare_odd_layers
from deixis.models.local.engine import Engine
from deixis.models.local.packing import Bfloat16Linear, PackedLinear, can_pack


def saved(folder, family, dtype=torch.bfloat16):
    model, processor = tiny.build(family)
    model.to(dtype).save_pretrained(folder)
    processor.save_pretrained(folder)
    # Gemma's embedding scale is rounded to the checkpoint's precision, as it was in training.
    precision = dtype if family == "gemma3" else torch.float32
    return AutoModelForImageTextToText.from_pretrained(folder, dtype=precision).float(), processor


@pytest.mark.skipif(not can_pack(), reason="FBGEMM needs an x86 processor with AVX2")
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_packed_weights_give_float32s_results(tmp_path, family):
    pair, image = saved(tmp_path, family), noise(32, 32)
    engine = Engine.load(str(tmp_path), "cpu", "float32")
    assert isinstance(engine._backbone.model.lm_head, PackedLinear)
    [got] = engine.score(engine.encode([image]), TURNS)
    assert_close(got, [reference.score(*pair, turn, image) for turn in TURNS])


@pytest.mark.parametrize(
    "operators",
    [
        {},
        {"linear_prepack_fp16": lambda weight: weight, "linear_dynamic_fp16": torch.matmul},
        {"linear_prepack_fp16": lambda w, _: w, "linear_dynamic_fp16": lambda x, w: x @ w.T / 2},
    ],
    ids=["gone", "other arguments", "other results"],
)
def test_a_torch_whose_private_operators_changed_gets_ordinary_layers(
    tmp_path, monkeypatch, operators
):
    pair, image = saved(tmp_path, "llava"), noise(32, 32)
    monkeypatch.setattr(torch.ops, "quantized", SimpleNamespace(**operators))
    engine = Engine.load(str(tmp_path), "cpu", "float32")
    assert type(engine._backbone.model.lm_head) is torch.nn.Linear
    [got] = engine.score(engine.encode([image]), TURNS)
    assert_close(got, [reference.score(*pair, turn, image) for turn in TURNS])


def test_packing_is_used_where_the_processor_can():
    assert can_pack() == bool(torch.cpu.get_capabilities().get("avx2"))


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_bfloat16_on_a_cpu_keeps_the_residual_stream_in_float32(tmp_path, family):
    pair, image = saved(tmp_path, family), noise(32, 32)
    engine = Engine.load(str(tmp_path), "cpu", "bfloat16")
    model, streams = engine._backbone.model, []
    assert isinstance(model.lm_head, Bfloat16Linear)
    model.lm_head.register_forward_pre_hook(lambda _, inputs: streams.append(inputs[0].dtype))
    [got] = engine.score(engine.encode([image]), TURNS)
    assert set(streams) == {torch.float32}
    for own, turn in zip(got, TURNS, strict=True):
        assert own == pytest.approx(reference.score(*pair, turn, image), abs=0.1)


def test_weights_that_need_all_32_bits_are_not_packed(tmp_path):
    saved(tmp_path, "llava", torch.float32)
    model = Engine.load(str(tmp_path), "cpu", "float32")._backbone.model
    assert not any(isinstance(module, PackedLinear) for module in model.modules())


@pytest.mark.parametrize(("inputs", "outputs"), [(64, 32), (32, 32), (96, 32), (64, 16)])
def test_a_four_bit_layer_of_any_shape_runs_on_a_cpu(inputs, outputs):
    from bitsandbytes.nn import Linear4bit

    torch.manual_seed(0)
    layer = Linear4bit(inputs, outputs, False, torch.bfloat16, quant_type="nf4")
    rows = torch.randn(3, inputs)
    expected = rows @ layer.weight.data.T
    spare_odd_layers(layer := layer.to("cpu").eval())
    torch.testing.assert_close(layer(rows), expected, atol=0.25, rtol=0)


@pytest.mark.parametrize(("device", "dtype"), [("auto", "float32"), ("cpu", "4bit")])
def test_a_large_model_can_be_spread_or_quantised(tmp_path, device, dtype):
    pair, image = saved(tmp_path, "llava"), noise(32, 32)
    engine = Engine.load(str(tmp_path), device, dtype)
    kinds = {n: type(m).__name__ for n, m in engine._backbone.model.named_modules() if "_proj" in n}
    packed = {name for name, kind in kinds.items() if kind == "Linear4bit"}
    assert packed == {name for name in kinds if dtype == "4bit" and "language" in name}
    [[got]] = engine.score(engine.encode([image]), TURNS[:1])
    expected = reference.score(*pair, TURNS[0], image)
    assert got == pytest.approx(expected, abs=1 if dtype == "4bit" else 2e-4)
