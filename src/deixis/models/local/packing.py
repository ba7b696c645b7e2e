"""Float32 activations on a CPU, with weights that stay 16 bits wide.

Checkpoints are published in 16 bits. Widened to float32 they double in size, and decoding is bound
by how fast memory can deliver them. FBGEMM widens each block as it multiplies, from a layout that
is packed once. The sums are float32's, so this is no approximation. Processors with bfloat16
multiply in that instead, which does round.
"""

import math
from collections import Counter
from typing import Any

import torch
from torch import nn
from transformers.activations import GELUTanh

from deixis.models.allocator import release
from deixis.models.hardware import is_a_cpu_with_bfloat16, is_a_cpu_with_int8, pick_dtype
from deixis.models.local import int8, siglip


class PackedLinear(nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight, None)
        self.bias = bias  # FBGEMM would first fill the whole output with it.
        self.weight = torch.empty(0)  # Some models ask a layer for its precision or its device.

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs if self.bias is None else outputs.add_(self.bias)


class Bfloat16Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        # It is no parameter, so `float` widens only the bias.
        self._weight, self.bias = layer.weight.detach().bfloat16(), layer.bias
        self.weight = torch.empty(0)  # Some models ask a layer for its precision or its device.
        self._narrow_bias: torch.Tensor | None = None

    def stay_narrow(self) -> None:
        """From now on, its outputs are not widened."""
        self._narrow_bias = self.bias.detach().bfloat16()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self._narrow_bias is not None:
            return nn.functional.linear(inputs.bfloat16(), self._weight, self._narrow_bias)
        outputs = nn.functional.linear(inputs.bfloat16(), self._weight).float()
        return outputs if self.bias is None else outputs.add_(self.bias)


class _Table(nn.Module):
    """Embeddings that are widened as they are looked up."""

    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight.detach()  # No parameter, so `float` passes it by.

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.weight[ids].float()


class _Gelu(nn.Module):
    """GELU's tanh form, written with a sigmoid, which a CPU computes in half the time."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        slope = 2 * math.sqrt(2 / math.pi)
        gate = torch.addcmul(torch.tensor(slope), inputs, inputs, value=0.044715 * slope)
        return gate.mul_(inputs).sigmoid_().mul_(inputs)


def can_pack() -> bool:
    """The operators are private to torch, so they are trusted only if they get a sample right."""
    weight, inputs = torch.arange(6.0).view(2, 3), torch.arange(12.0).view(2, 2, 3) + 2**-12
    try:
        return (
            torch.backends.quantized.engine in ("x86", "fbgemm")
            and bool(torch.cpu.get_capabilities().get("avx2"))
            and torch.equal(PackedLinear(weight, None)(inputs), inputs @ weight.T)
        )
    except (AttributeError, RuntimeError, TypeError):
        return False


def widened(model: Any) -> Any:
    """The model in float32, with each linear layer packed if float16 can hold its weights.

    It holds bfloat16's too, up to its largest number. Those below 0.000008 move by 0.00000003 at
    most, which is less than the rounding of the sums.
    """
    if can_pack():
        _pack(model)
    words = model.get_input_embeddings()
    if (
        words.weight.element_size() == 2
    ):  # It stays 16 bits wide, and must not keep the file mapped.
        words.weight.data = words.weight.data.clone()
    return _rest_in_float32(model)


def mixed(model: Any, rough: bool = False) -> Any:
    """A model that multiplies in bfloat16, or if `rough` in int8, and does the rest in float32.

    bfloat16 has under three decimal digits. Rounding the residual stream and the norms to that in
    every layer moves a small model's beliefs enough to change its decisions.
    """
    if any("experts" in name for name, _ in model.named_parameters()):
        # Experts are no linear layers, and would double in size.
        return model.to(pick_dtype(model.device)) if rough else model
    narrow_products(model, rough)
    return _rest_in_float32(model)


def narrow_products(model: Any, rough: bool = True) -> str:
    """Make the linear layers as narrow as this CPU is fast at, and name that precision."""
    name = "float32"
    if rough and is_a_cpu_with_int8(model.device):
        int8.quantise(model)
        name = "int8"
    if is_a_cpu_with_bfloat16(model.device) or not rough:
        for path, layer in list(model.named_modules()):
            if type(layer) is nn.Linear and (rough or layer.weight.dtype == torch.bfloat16):
                model.set_submodule(path, Bfloat16Linear(layer))
        siglip.narrow(model)
        name = name.replace("float32", "bfloat16")
    if name != "float32":
        siglip.use_plain_gelu(model)
    return name


def _rest_in_float32(model: Any) -> Any:
    words = model.get_input_embeddings()
    for name, module in list(model.named_modules()):
        if type(module) is GELUTanh:
            model.set_submodule(name, _Gelu())
        elif module is words and type(module) is nn.Embedding and module.weight.element_size() == 2:
            model.set_submodule(name, _Table(module.weight))
    return model.float()


def _pack(model: Any) -> None:
    sizes = {
        name: layer.weight.numel()
        for name, layer in model.named_modules()
        if type(layer) is nn.Linear and layer.weight.element_size() == 2
    }
    uses = Counter(own.data_ptr() for _, own in model.named_parameters(remove_duplicate=False))
    # One buffer for all, since a copy of each would leave the heap full of holes.
    buffer = torch.empty(max(sizes.values(), default=0))
    for name, size in sizes.items():
        layer = model.get_submodule(name)
        weight = buffer[:size].view_as(layer.weight).copy_(layer.weight.detach())
        if max(weight.max(), -weight.min()) <= torch.finfo(torch.float16).max:
            bias = None if layer.bias is None else layer.bias.detach().float()
            model.set_submodule(name, PackedLinear(weight, bias))
            if uses[layer.weight.data_ptr()] == 1 and layer.weight.is_contiguous():
                release(layer.weight)
