"""Linear layers in 8-bit integers, which x86 processors multiply twice as fast as their floats.

Each token and each output has its own scale. A few channels are far larger than the rest and would
take up that whole scale, so inputs and weights are first turned by one Hadamard matrix, which
spreads them out and leaves every product as it was. That needs no calibration data.
"""

from collections import Counter
from functools import cache
from typing import Any

import torch
from torch import nn

from deixis.models.allocator import release
from deixis.models.hardware import has_vnni, pick_dtype

_BLOCK = 32
# With more rows than this at once, oneDNN picks a slower kernel.
_ROWS = 256
# So many weights are converted at a time, which keeps them in the processor's cache.
_CACHED = 2**17


@cache
def _hadamard() -> torch.Tensor:
    """Its length is not one, but its entries are exact in any precision."""
    matrix = torch.ones(1, 1)
    while len(matrix) < _BLOCK:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1], [1, -1]]))
    signs = torch.rand(_BLOCK, 1, generator=torch.Generator().manual_seed(0)).round() * 2 - 1
    return (signs * matrix).to(pick_dtype(torch.device("cpu")))


def _largest(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(1, True), rows.amin(1, True).neg_())


def _quantised(rows: torch.Tensor, paired: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    """If they are `paired`, the sum of each two neighbours fits into eight bits too."""
    turn = _hadamard()
    turned = (rows.to(turn.dtype).reshape(-1, _BLOCK) @ turn).view(-1, rows.shape[-1]).float()
    largest = _largest(turned)
    if paired:
        largest = largest.maximum(_largest(turned[:, ::2] + turned[:, 1::2]))
    scales = largest.add_(1e-20).div_(127)
    return turned.div_(scales).round_().to(torch.int8), scales


def _weights(layer: nn.Linear, paired: bool) -> tuple[torch.Tensor, torch.Tensor]:
    parts = layer.weight.detach().split(_CACHED // layer.in_features or 1)
    weight, scales = zip(*(_quantised(part, paired) for part in parts), strict=True)
    return torch.cat(weight), torch.cat(scales)[:, 0] / _BLOCK


class _WithVnni:
    def __init__(self, layer: nn.Linear) -> None:
        self._weight, self._scales = _weights(layer, paired=False)

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        sums = torch.empty(len(rows), len(self._scales), dtype=torch.int32)
        for start in range(0, len(rows), _ROWS):
            some = slice(start, start + _ROWS)
            torch._int_mm(rows[some], self._weight.T, out=sums[some])
        return sums.float().mul_(self._scales)


class _WithAvx2:
    """AVX2 takes unsigned inputs, and adds each two products in 16 bits, which must not overflow.

    `_int_mm` would be a plain loop here.
    """

    def __init__(self, layer: nn.Linear) -> None:
        weight, self._scales = _weights(layer, paired=True)
        self._weight = torch.ops.onednn.qlinear_prepack(weight, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        # It takes back the 128 that makes the inputs unsigned, faster than a zero point does.
        self._shift = torch.zeros(len(weight))
        self._shift -= self(torch.zeros_like(weight[:1]))[0]

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        inputs = rows.view(torch.uint8) ^ 128, 1.0, 0
        layer = self._weight, self._scales, self._zeros, self._shift
        as_floats: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
        outputs: torch.Tensor = torch.ops.onednn.qlinear_pointwise(*inputs, *layer, *as_floats)
        return outputs


class _Inputs:
    """Queries, keys and values are made of one input, which is quantised once."""

    def __init__(self) -> None:
        self._last: tuple[torch.Tensor, tuple[torch.Tensor, torch.Tensor]] | None = None

    def quantised(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if not self._last or self._last[0] is not inputs:
            self._last = inputs, _quantised(inputs)
        return self._last[1]


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear, inputs: _Inputs) -> None:
        super().__init__()
        self._product = _WithVnni(layer) if has_vnni() else _WithAvx2(layer)
        self._inputs, self._dtype = inputs, torch.float32
        self.bias = layer.bias
        self.weight = torch.empty(0)  # Some models ask a layer for its precision or its device.

    def stay_narrow(self) -> None:
        """From now on, its outputs are in bfloat16."""
        self._dtype = torch.bfloat16

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows, scales = self._inputs.quantised(inputs)
        outputs = self._product(rows).mul_(scales)
        outputs = outputs if self.bias is None else outputs.add_(self.bias)
        return outputs.to(self._dtype).view(*inputs.shape[:-1], -1)


def quantise(model: Any) -> None:
    """For one caller at a time. Weights that nothing else uses are given back to their file."""
    inputs = _Inputs()
    uses = Counter(own.data_ptr() for _, own in model.named_parameters(remove_duplicate=False))
    for name, layer in list(model.named_modules()):
        if type(layer) is nn.Linear and layer.in_features % _BLOCK == 0:
            model.set_submodule(name, Int8Linear(layer, inputs))
            if uses[layer.weight.data_ptr()] == 1 and layer.weight.is_contiguous():
                release(layer.weight)
