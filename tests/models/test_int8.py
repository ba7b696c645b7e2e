"""What the default methods round, and that the papers' methods do not."""

import copy

import numpy as np
import pytest
import reference
import tiny
import torch
from samples import TURNS, noise
from torch import nn

from deixis import Deixis
from deixis.models import hardware
from deixis.models.local import int8, packing, small_views
from deixis.models.local.engine import Engine

CPU = torch.device("cpu")


@pytest.fixture(params=[False, True] if hardware.is_a_cpu_with_int8(CPU) else [True])
def each_kernel(request, monkeypatch):
    monkeypatch.setattr(int8, "has_vnni", lambda: request.param)


@torch.no_grad()
def test_the_largest_products_do_not_overflow(each_kernel):
    """After the turn, every weight and every input is as large as it can be."""
    exact, same = nn.Sequential(nn.Linear(64, 8, bias=False)), int8._hadamard().float().sum(1)
    exact[0].weight[:] = same.repeat(2)
    int8.quantise(rough := copy.deepcopy(exact))
    inputs = same.repeat(5, 2)
    torch.testing.assert_close(rough(inputs), exact(inputs), rtol=0.02, atol=0)


@pytest.mark.parametrize("rows", [1, 7, 600])
@torch.no_grad()
def test_a_huge_channel_does_not_drown_the_others(rows, each_kernel):
    torch.manual_seed(0)
    exact, inputs = nn.Sequential(nn.Linear(128, 48)), torch.randn(2, rows, 128)
    inputs[..., 5] *= 60
    exact[0].weight[:, 5] = 0
    int8.quantise(rough := copy.deepcopy(exact))
    assert isinstance(rough[0], int8.Int8Linear)
    # Without the turn, the other channels would have two or three steps, and the error be 10%.
    assert (rough(inputs) - exact(inputs)).norm() < 0.08 * exact(inputs).norm()
    assert torch.equal(rough(inputs)[1:, :1], rough(inputs[1:, :1].clone()))
    assert torch.equal(rough(torch.zeros(1, 128))[0], exact[0].bias)


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_every_family_stays_close_in_int8(family, has_bfloat16, monkeypatch):
    monkeypatch.setattr(packing, "is_a_cpu_with_int8", lambda device: True)
    monkeypatch.setattr(packing, "is_a_cpu_with_bfloat16", lambda device: has_bfloat16)
    (model, processor), image = tiny.build(family), noise(32, 32)
    exact = np.concatenate([reference.score(model, processor, turn, image) for turn in TURNS])
    engine = Engine(rough := packing.mixed(copy.deepcopy(model), rough=True), processor)
    assert any(isinstance(own, int8.Int8Linear) for own in rough.modules())
    [got] = engine.score(engine.encode([image]), TURNS)
    assert np.abs(np.concatenate(got) - exact).mean() < 0.15 * exact.std()


def test_a_small_view_has_fewer_patches_and_as_many_tokens():
    model, processor = tiny.build("smolvlm")
    small_views.allow(model)
    engine, sides, vision = Engine(model, processor), [], model.config.vision_config
    model.model.vision_model.embeddings.patch_embedding.register_forward_pre_hook(
        lambda _, given: sides.append(given[0].shape[-1])
    )
    half, image = vision.image_size // 2, noise(40, 30)
    small, whole, huge = (engine.encode([image], side=own)[0] for own in (half, None, 4096))
    assert sides == [half, vision.image_size, vision.image_size]
    assert small.length == whole.length == huge.length
    assert engine.score([small], TURNS) != engine.score([whole], TURNS)


@pytest.mark.parametrize("dtype", [None, "float32"])
def test_only_the_default_methods_use_int8(tiny_model, examples, monkeypatch, dtype):
    monkeypatch.setattr(hardware, "is_a_cpu_with_int8", lambda device: True)
    loaded, load = [], Engine.load
    monkeypatch.setattr(Engine, "load", lambda *own: loaded.append(own[3]) or load(*own))
    photo = Deixis(tiny_model, dtype=dtype, device="cpu").look(examples / "soccer.jpg")
    boxes = [[55, 203, 338, 778], [265, 175, 845, 780]]
    photo.locate("a man", boxes, method="crg")
    photo.score("A man", boxes, method="crg")
    photo.ask("Who?", boxes, method="crg", max_tokens=1)
    photo.score("A man", alpha=0)
    photo.ask("Who?", alpha=0, max_tokens=1)
    assert loaded == [False]
    photo.score("A man", boxes, explain=False)
    assert loaded == [False] + [True] * (dtype is None)
