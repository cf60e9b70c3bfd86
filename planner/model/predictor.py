"""The causal delta predictor."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from planner.model import priors
from planner.model.config import ModelConfig
from planner.model.layers import Attention, embedding, mlp


def _under_net(module: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(net=module))


class _Block(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        modulation = nn.Linear(config.action_width or config.width, 6 * config.width)
        nn.init.zeros_(modulation.weight)
        nn.init.zeros_(modulation.bias)
        self.modulation = _under_net(nn.Sequential(nn.SiLU(), modulation))
        self.attn = Attention(config.width, config.heads)
        self.mlp = _under_net(mlp(config.width, config.mlp_ratio))

    def forward(self, tokens: Tensor, action: Tensor, bias: Tensor, kept: int) -> Tensor:
        """Only the last `kept` tokens are updated and returned."""
        scale, shift, gate, mlp_scale, mlp_shift, mlp_gate = self.modulation(action)[:, None].chunk(6, -1)
        source = _modulate(tokens, scale, shift)
        attended = self.attn(source[:, -kept:], source, bias[..., -kept:, :])
        tokens = torch.addcmul(tokens[:, -kept:], gate, attended.float())
        return torch.addcmul(tokens, mlp_gate, self.mlp(_modulate(tokens, mlp_scale, mlp_shift)).float())


def _modulate(tokens: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return torch.addcmul(shift, F.layer_norm(tokens, tokens.shape[-1:]), 1 + scale)


class Predictor(nn.Module):
    causal_bias: Tensor
    action_scaling: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        width, action_width = config.width, config.action_width or config.width
        self.frame_pos = embedding(1, config.context_frames, 1, width)
        self.token_pos = embedding(1, 1, config.slots, width)
        self.action_embed = nn.Sequential(nn.Linear(4, action_width), nn.SiLU(), nn.Linear(action_width, action_width))
        self.blocks = nn.ModuleList(_Block(config) for _ in range(config.predictor_blocks))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, width)
        frame = torch.arange(config.context_frames).repeat_interleave(config.slots)
        self.register_buffer("causal_bias", torch.where(frame[:, None] >= frame, 0.0, -torch.inf), persistent=False)
        # A buffer, since a CUDA graph cannot record a tensor being made from a list.
        scaling = [[config.action_unit_m] * 3 + [1.0], config.action_mean, [max(x, 1e-6) for x in config.action_std]]
        self.register_buffer("action_scaling", torch.tensor(scaling), persistent=False)
        self.motion_bias = priors.MotionBias(config) if config.spatial_priors else None

    def normalise(self, moves: Tensor) -> Tensor:
        unit, mean, std = self.action_scaling
        return (moves / unit - mean) / std

    def forward(self, window: Tensor, move: Tensor) -> Tensor:
        """States (batch x frames x slots x width) and the move that leaves the newest, in metres -> its delta."""
        slots = self.config.slots
        tokens = (window + self.frame_pos + self.token_pos).flatten(1, 2)
        action, older = self.action_embed(self.normalise(move)), tokens.shape[1] - slots
        for index, block in enumerate(self.blocks):
            bias = self.causal_bias
            # The first block carries scenery to its new place; the others work on the result.
            if index == 0 and self.motion_bias:
                bias = bias + F.pad(self.motion_bias(move), (older, 0, older, 0))
            tokens = block(tokens, action, bias, kept=slots if block is self.blocks[-1] else older + slots)
        return self.head(self.norm(tokens))
