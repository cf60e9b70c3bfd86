"""Pieces that several of the model's parts share."""

from collections.abc import Callable, Iterable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Attention(nn.MultiheadAttention):
    """torch's parameters, with a forward pass in which the queries, the source and the bias all broadcast.

    So what every candidate shares, such as learned queries or observed context, is projected once.
    """

    def __init__(self, width: int, heads: int, source_width: int | None = None) -> None:
        super().__init__(width, heads, kdim=source_width, vdim=source_width)
        self.lowered = nn.ModuleList()
        """The query, key and value projections in a lower precision, where precision.py has put them."""

    def projections(self) -> list[tuple[Tensor, Tensor]]:
        """The weight and offset of the query, the key and the value."""
        separate = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        weights = separate if self.in_proj_weight is None else self.in_proj_weight.chunk(3)
        return list(zip(weights, self.in_proj_bias.chunk(3), strict=True))

    def forward(self, queries: Tensor, source: Tensor, bias: Tensor | None = None) -> Tensor:  # type: ignore[override]
        if len(source) == 1 < len(queries) and bias is None:  # One long row of queries fills the kernel's tiles.
            return self.forward(queries.flatten(0, 1)[None], source).view_as(queries)
        batch = max(len(queries), len(source))
        projections: Iterable[Callable[[Tensor], Tensor]] = self.lowered
        if not self.lowered:
            projections = [partial(F.linear, weight=weight, bias=offset) for weight, offset in self.projections()]
        query, key, value = (
            project(tokens).unflatten(-1, (self.num_heads, -1)).transpose(1, 2).expand(batch, -1, -1, -1)
            for tokens, project in zip((queries.contiguous(), source, source), projections, strict=True)
        )
        if bias is not None:
            bias = bias.to(query.dtype).expand(batch, self.num_heads, -1, -1)
        mixed = F.scaled_dot_product_attention(query, key, value, bias)
        return self.out_proj(mixed.transpose(1, 2).flatten(2))


def mlp(width: int, ratio: int) -> nn.Sequential:
    # The identity stands where the checkpoint's numbering has a dropout.
    return nn.Sequential(nn.Linear(width, ratio * width), nn.GELU(), nn.Identity(), nn.Linear(ratio * width, width))


def embedding(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(shape))
