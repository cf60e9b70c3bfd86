"""DINOv2 and DINOv3, for pictures of one size. Importing transformers takes longer than all the rest of loading."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from planner.errors import InputError
from planner.model.config import GRID
from planner.model.priors import cell_centres

_OUR_NAMES = {
    r"^(encoder\.|model\.)?layer\.": "layers.",
    r"^embeddings\.": "",
    r"^layernorm\.": "norm.",
    r"patch_embeddings\.(projection\.)?": "patch.",
    r"attention\.(attention\.query|q_proj)": "query",
    r"attention\.(attention\.key|k_proj)": "key",
    r"attention\.(attention\.value|v_proj)": "value",
    r"attention\.(output\.dense|o_proj)": "output",
    r"mlp\.(fc1|up_proj)": "up",
    r"mlp\.(fc2|down_proj)": "down",
    r"layer_scale(\d)\.lambda1": r"scale\1",
}


@dataclass(frozen=True)
class VitConfig:
    """The defaults are the released model's DINOv3 ViT-B/16."""

    width: int = 768
    mlp_width: int = 3072
    layers: int = 12
    heads: int = 12
    patch_px: int = 16
    registers: int = 4
    key_bias: bool = False
    norm_epsilon: float = 1e-5
    rotary_base: float | None = 100.0
    """None is DINOv2, which has learned positions instead."""


class _Layer(nn.Module):
    def __init__(self, config: VitConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.norm1, self.norm2 = (nn.LayerNorm(width, config.norm_epsilon) for _ in range(2))
        self.scale1, self.scale2 = (nn.Parameter(torch.ones(width)) for _ in range(2))
        self.query, self.value, self.output = (nn.Linear(width, width) for _ in range(3))
        self.key = nn.Linear(width, width, config.key_bias)
        self.up, self.down = nn.Linear(width, config.mlp_width), nn.Linear(config.mlp_width, width)

    def forward(self, tokens: Tensor, rotation: Tensor | None) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (
            part(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in (self.query, self.key, self.value)
        )
        mixed = F.scaled_dot_product_attention(_rotate(query, rotation), _rotate(key, rotation), value)
        tokens = torch.addcmul(tokens, self.scale1, self.output(mixed.transpose(1, 2).flatten(2)).float())
        return torch.addcmul(tokens, self.scale2, self.down(F.gelu(self.up(self.norm2(tokens)))).float())


def _rotate(heads: Tensor, rotation: Tensor | None) -> Tensor:
    if rotation is None:
        return heads
    return (heads * rotation[0] + heads.roll(heads.shape[-1] // 2, -1) * rotation[1]).to(heads.dtype)


def _rotation(config: VitConfig) -> Tensor | None:
    """Cosines and signed sines for each token. The class token and the registers do not turn."""
    if config.rotary_base is None:
        return None
    with torch.device("cpu"):  # No file holds this, so it must be real even while the weights are only shapes.
        frequencies = config.rotary_base ** -torch.arange(0, 1, 4 * config.heads / config.width)
        angles = (math.tau * cell_centres(GRID).flip(-1)[..., None] * frequencies).flatten(1)
    angles = F.pad(angles, (0, 0, 1 + config.registers, 0))
    return torch.stack([angles.cos().tile(2), torch.cat([-angles.sin(), angles.sin()], -1)])


class Vit(nn.Module):
    rotation: Tensor | None

    def __init__(self, config: VitConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.patch = nn.Linear(3 * config.patch_px**2, width)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.register_tokens = nn.Parameter(torch.zeros(1, config.registers, width))
        self.position_embeddings = None if config.rotary_base else nn.Parameter(torch.zeros(1, 1 + GRID**2, width))
        self.layers = nn.ModuleList(_Layer(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(width, config.norm_epsilon)
        self.register_buffer("rotation", _rotation(config), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        """batch x 3 x height x width -> batch x patches x features"""
        squares = pictures.unflatten(3, (GRID, -1)).unflatten(2, (GRID, -1)).permute(0, 2, 4, 1, 3, 5)
        leading = torch.cat([self.cls_token, self.register_tokens], 1).expand(len(pictures), -1, -1)
        tokens = torch.cat([leading, self.patch(squares.flatten(3).flatten(1, 2))], 1)
        if self.position_embeddings is not None:
            tokens = tokens + self.position_embeddings
        for layer in self.layers:
            tokens = layer(tokens, self.rotation)
        return self.norm(tokens[:, leading.shape[1] :])


def adapt(
    published: Mapping[str, Tensor], heads: int, norm_epsilon: float = 1e-5, rotary_base: float = 100.0
) -> tuple[VitConfig, dict[str, Tensor]]:
    """From weights as transformers stores them, to a `Vit`'s sizes and weights."""
    weights = {_our_name(key): value.float() for key, value in published.items() if "mask_token" not in key}
    try:
        mlp_width, width = weights["layers.0.up.weight"].shape
        patch_px, weights["patch.weight"] = weights["patch.weight"].shape[-1], weights["patch.weight"].flatten(1)
        registers = weights.setdefault("register_tokens", torch.zeros(1, 0, width)).shape[1]
        if is_dinov2 := "position_embeddings" in weights:
            weights["position_embeddings"] = _resampled(weights["position_embeddings"])
    except (KeyError, IndexError, ValueError, RuntimeError) as error:
        raise InputError(f"its encoder is not a DINOv2 or DINOv3 ({error!r}).") from error
    if heads < 1 or width % (4 * heads):
        raise InputError(f"its encoder, {width} wide, cannot have {heads} attention heads.")
    layers, key_bias = sum(key.endswith(".up.weight") for key in weights), "layers.0.key.bias" in weights
    base = None if is_dinov2 else rotary_base
    return VitConfig(width, mlp_width, layers, heads, patch_px, registers, key_bias, norm_epsilon, base), weights


def _our_name(key: str) -> str:
    for pattern, ours in _OUR_NAMES.items():
        key = re.sub(pattern, ours, key)
    return key


def _resampled(positions: Tensor) -> Tensor:
    side = math.isqrt(positions.shape[1] - 1)
    grid = F.interpolate(positions[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2), GRID, mode="bicubic")
    return torch.cat([positions[:, :1], grid.flatten(2).mT], 1)
