"""A model for planning, on a device and in a precision.

Only the large matrix products are lowered. The residual streams, norms, actions and HEP's solve stay in fp32, and so
does all that goes in and comes out.
"""

import copy
import warnings
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from planner.choices import Precision
from planner.model.encoder import Encoder
from planner.model.layers import Attention
from planner.model.world import WorldModel

_Part = TypeVar("_Part", Encoder, WorldModel)
_HALVES = {Precision.BF16: torch.bfloat16, Precision.FP16: torch.float16}


class _HalfLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.to(dtype), requires_grad=False)
        self.bias = None if bias is None else nn.Parameter(bias.to(dtype), requires_grad=False)

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs.to(self.weight.dtype), self.weight, self.bias)


class _Int8Linear(nn.Module):
    """Weights are scaled for each output, and inputs for each call. It runs on the CPU only."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        with warnings.catch_warnings(action="ignore"):  # Deprecated for torchao, whose CPU kernels need a compiler.
            rounded = torch.quantize_per_channel(weight, scales, torch.zeros_like(scales).long(), 0, torch.qint8)
        self._packed = torch.ops.quantized.linear_prepack(rounded, bias)

    def forward(self, inputs: Tensor) -> Tensor:
        # Seven bits of input, because AVX2's sums of eight-bit products saturate.
        return torch.ops.quantized.linear_dynamic(inputs, self._packed, reduce_range=True)


def converted(part: _Part, device: torch.device, precision: Precision) -> _Part:
    """A copy of an fp32 part. It shares the weights that need no change, and leaves the original as it was."""
    shared = {id(each): nn.Parameter(each.detach(), requires_grad=False) for each in part.parameters()}
    copied = copy.deepcopy(part, shared)
    if precision is not Precision.FP32:
        for heavy in _heavy_parts(copied):
            _lower(heavy, precision)
    return copied.to(device)


def _heavy_parts(part: Encoder | WorldModel) -> list[nn.Module]:
    if isinstance(part, Encoder):
        return [part.backbone.layers]
    predictor = [block.get_submodule(name) for block in part.predictor.blocks for name in ("attn", "mlp")]
    return [*predictor, part.delta_decoder.blocks, part.fuser.blocks, part.hep]


def _lower(module: nn.Module, precision: Precision) -> None:
    for name, child in list(module.named_children()):
        if isinstance(child, nn.Linear):
            setattr(module, name, _linear(child.weight, child.bias, precision))
        else:
            _lower(child, precision)
    if isinstance(module, Attention):
        module.lowered.extend(_linear(weight, offset, precision) for weight, offset in module.projections())


def _linear(weight: Tensor, bias: Tensor | None, precision: Precision) -> nn.Module:
    return _Int8Linear(weight, bias) if precision is Precision.INT8 else _HalfLinear(weight, bias, _HALVES[precision])
