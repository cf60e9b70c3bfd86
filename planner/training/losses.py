"""The losses of the three stages. Features are batch x frames x patches x width, context frames first."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from planner.model.hep import unexplained, unit_error
from planner.model.world import WorldModel


class Loss(NamedTuple):
    total: Tensor
    terms: tuple[Tensor, ...]
    """Unweighted, in the paper's order."""
    selection: Tensor
    """What the best checkpoint is chosen by."""


def representation_loss(world: WorldModel, features: Tensor, _moves: Tensor) -> Loss:
    def noisy(values: Tensor, std: float) -> Tensor:
        return values + std * torch.randn_like(values) if world.training else values

    states = world.compressor(features)
    before, after = states[:, :-1].flatten(0, 1), states[:, 1:].flatten(0, 1)
    rebuilt = world.delta_decoder(before, noisy(world.delta_encoder(before, after), 0.005))
    mse, cos = _distances(world.fuser(noisy(states, 0.01)), features)
    state_mse = F.mse_loss(rebuilt, after.detach())
    next_mse, next_cos = _distances(world.fuser(rebuilt), features[:, 1:].flatten(0, 1))
    total = mse + 0.05 * cos + state_mse + next_mse + 0.2 * next_cos
    return Loss(total, (mse, cos, state_mse, next_mse, next_cos), next_mse)


def prediction_loss(world: WorldModel, features: Tensor, moves: Tensor) -> Loss:
    context = world.config.context_frames
    with torch.no_grad():
        states = world.compressor(features)
    predicted = world.rollout(states[:, :context], moves)
    fused = world.fuser(predicted)
    mse, cos = _distances(fused, features[:, context:])
    state_mse = F.mse_loss(predicted, states[:, context:])
    last_mse = F.mse_loss(fused[:, -1].detach(), features[:, -1])
    return Loss(mse + 0.05 * cos + 0.1 * state_mse, (mse, cos, state_mse), last_mse)


def uncertainty_loss(world: WorldModel, features: Tensor, moves: Tensor) -> Loss:
    context = world.config.context_frames
    with torch.no_grad():
        observed = world.compressor(features[:, :context])
        hidden = world.fuser.hidden(world.rollout(observed, moves)).flatten(0, 1)
        error = unit_error(world.fuser.out_proj(hidden), features[:, context:].flatten(0, 1))
    residual = unexplained(error, world.hep(hidden, observed.repeat_interleave(moves.shape[1], 0)))
    share = (residual.square().sum(-1) / error.square().sum(-1).clamp(min=1e-9)).mean()
    return Loss(share, (share,), share)


def _distances(predicted: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    lengths = (predicted.norm(dim=-1) * true.norm(dim=-1)).clamp(min=1e-8)
    return F.mse_loss(predicted, true), 1 - ((predicted * true).sum(-1) / lengths).mean()
