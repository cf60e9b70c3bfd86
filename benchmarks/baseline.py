"""The authors' planning step, from our own modules: about 3,840 GFLOP at the released size.

It encodes all five images, works in fp32 in batches of 4, computes every query of every block, fuses every rollout
step, and shares nothing among candidates. Nothing else is slowed: it has our fused attention and closed-form HEP.
"""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from planner.model.files import Model
from planner.model.hep import unexplained, unit_error
from planner.model.latents import Fuser
from planner.model.predictor import Predictor
from planner.model.world import WorldModel

BATCH = 4


def authors_step(model: Model, context: Sequence[Image.Image], goal: Image.Image, rounds: Tensor) -> Tensor:
    """The cost of each candidate. `rounds` is rounds x candidates x steps x 4."""
    features = model.encoder([*context, goal])
    observed = model.world.compressor(features[:-1])[None]
    batches = (batch for moves in rounds for batch in moves.split(BATCH))
    return torch.cat([_costs(model.world, observed, batch, features[-1]) for batch in batches]).view(rounds.shape[:2])


def _costs(world: WorldModel, observed: Tensor, moves: Tensor, goal: Tensor) -> Tensor:
    window = observed = observed.expand(len(moves), -1, -1, -1)
    for move in moves.unbind(1):
        state = world.delta_decoder(window[:, -1], _predict(world.predictor, window, move))
        window = torch.cat([window[:, 1:], state[:, None]], 1)
        world.fuser.out_proj(_fuse(world.fuser, state))
    # Their fuser's 1,148 GFLOP are nine passes a rollout: one for each step, and one for the score.
    hidden = _fuse(world.fuser, state)
    prediction = world.fuser.out_proj(hidden)
    return unexplained(unit_error(prediction, goal), world.hep(hidden, observed)).square().sum(-1).mean(-1)


def _predict(predictor: Predictor, window: Tensor, move: Tensor) -> Tensor:
    tokens = (window + predictor.frame_pos + predictor.token_pos).flatten(1, 2)
    action = predictor.action_embed(predictor.normalise(move))
    for block in predictor.blocks:
        tokens = block(tokens, action, predictor.causal_bias, kept=tokens.shape[1])
    return predictor.head(predictor.norm(tokens[:, -window.shape[2] :]))


def _fuse(fuser: Fuser, state: Tensor) -> Tensor:
    patches = fuser.output_queries.expand(len(state), -1, -1)
    for block in fuser.blocks:
        patches = block(patches, state, None)
    return fuser.norm(patches)
