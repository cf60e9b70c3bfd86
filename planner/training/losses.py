"""The losses of the three stages. Features are batch x frames x patches x width, context frames first."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from planner.model.world import WorldModel, similarities
from planner.training.jumps import Jumps

_TEMPERATURE, _RANKING_WEIGHT = 0.03, 0.4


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
        hidden = world.fuser.hidden(world.rollout(observed, moves))
    goals = features[:, context:]
    return _unexplained_share(world, hidden, observed, goals, torch.ones_like(goals[..., 0]))


def jump_uncertainty_loss(world: WorldModel, jumps: Jumps) -> Loss:
    with torch.no_grad():
        observed, hidden = _jump(world, jumps)
    return _unexplained_share(world, hidden[:, : jumps.goals.shape[1]], observed, jumps.goals, jumps.seen)


def ranking_loss(world: WorldModel, jumps: Jumps) -> Loss:
    """Not in the paper: of all the batch's predictions, each goal must pick those made for about its own place."""
    batch, goal_count = jumps.goals.shape[:2]
    predicted = world.fuser.out_proj(_jump(world, jumps)[1])
    errors = (predicted[:, :goal_count] - jumps.goals).square().mean(-1)
    mse = (errors * jumps.seen).sum() / jumps.seen.sum().clamp(min=1)

    true, offered = jumps.moves[:, :goal_count, None], jumps.moves[:, None]
    miss = (offered - true)[..., :3].norm(dim=-1) / (2 + 0.08 * true[..., :3].norm(dim=-1))
    closeness = torch.softmax(-0.5 * (miss**2 + ((offered - true)[..., 3] / 0.12) ** 2), -1)
    scores = similarities(predicted.flatten(0, 1), jumps.goals.flatten(0, 1), jumps.seen.flatten(0, 1))
    odds = torch.log_softmax(scores / _TEMPERATURE, -1).view(batch, goal_count, batch, -1)
    own = odds.diagonal(dim1=0, dim2=2).permute(2, 0, 1)
    counts = jumps.seen.amax(-1)
    surprise = -((closeness * own).sum(-1) * counts).sum() / counts.sum().clamp(min=1)
    return Loss(mse + _RANKING_WEIGHT * surprise, (mse, surprise), surprise)


def _jump(world: WorldModel, jumps: Jumps) -> tuple[Tensor, Tensor]:
    """The observed states, and the fuser's hidden patches after each move."""
    with torch.no_grad():
        observed = world.compressor(jumps.context).expand(-1, world.config.context_frames, -1, -1)
    states = world.rollout(observed.repeat_interleave(jumps.moves.shape[1], 0), jumps.moves.flatten(0, 1)[:, None])
    return observed, world.fuser.hidden(states[:, 0]).unflatten(0, jumps.moves.shape[:2])


def _unexplained_share(world: WorldModel, hidden: Tensor, observed: Tensor, goals: Tensor, seen: Tensor) -> Loss:
    whole, left = world.errors(
        hidden.flatten(0, 1), observed.repeat_interleave(goals.shape[1], 0), goals.flatten(0, 1), seen.flatten(0, 1)
    )
    share = (left / whole.clamp(min=1e-9)).sum() / seen.sum().clamp(min=1)
    return Loss(share, (share,), share)


def _distances(predicted: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    lengths = (predicted.norm(dim=-1) * true.norm(dim=-1)).clamp(min=1e-8)
    return F.mse_loss(predicted, true), 1 - ((predicted * true).sum(-1) / lengths).mean()
