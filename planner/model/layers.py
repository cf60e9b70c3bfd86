"""Pieces that several of the model's parts share."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Attention(nn.MultiheadAttention):
    """torch's parameters, with a forward pass in which the queries, the source and the bias all broadcast.

    So what every candidate shares, such as learned queries or observed context, is projected once.
    """

    def forward(self, queries: Tensor, source: Tensor, bias: Tensor | None = None) -> Tensor:  # type: ignore[override]
        weights = (
            (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)
            if self.in_proj_weight is None
            else self.in_proj_weight.chunk(3)
        )
        batch = max(len(queries), len(source))
        query, key, value = (
            F.linear(tokens, weight, offset)
            .unflatten(-1, (self.num_heads, -1))
            .transpose(1, 2)
            .expand(batch, -1, -1, -1)
            for tokens, weight, offset in zip(
                (queries, source, source), weights, self.in_proj_bias.chunk(3), strict=True
            )
        )
        if bias is not None:
            bias = bias.to(query.dtype).expand(batch, self.num_heads, -1, -1)
        mixed = F.scaled_dot_product_attention(query, key, value, bias)
        return F.linear(mixed.transpose(1, 2).flatten(2), self.out_proj.weight, self.out_proj.bias)


def mlp(width: int, ratio: int) -> nn.Sequential:
    # The identity stands where the checkpoint's numbering has a dropout.
    return nn.Sequential(nn.Linear(width, ratio * width), nn.GELU(), nn.Identity(), nn.Linear(ratio * width, width))


def embedding(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(shape))
