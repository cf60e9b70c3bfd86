"""The world model: rolls observed states forward along moves, and scores the outcome against a goal."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from planner.choices import Scorer
from planner.model.config import ModelConfig
from planner.model.hep import ErrorProjection, unexplained, unit_error
from planner.model.latents import Compressor, DeltaDecoder, DeltaEncoder, Fuser
from planner.model.predictor import Predictor


class WorldModel(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.compressor = Compressor(config)
        self.predictor = Predictor(config)
        self.delta_encoder = DeltaEncoder(config)
        self.delta_decoder = DeltaDecoder(config)
        self.fuser = Fuser(config)
        self.hep = ErrorProjection(config)

    def rollout(self, observed: Tensor, moves: Tensor) -> Tensor:
        """The state after each move (batch x steps x 4), from states that are (batch or 1) x frames x slots x width."""
        window = observed.expand(len(moves), -1, -1, -1)
        states = []
        for move in moves.unbind(1):
            states.append(self.delta_decoder(window[:, -1], self.predictor(window, move)))
            window = torch.cat([window[:, 1:], states[-1][:, None]], 1)
        return torch.stack(states, 1)

    def costs(self, observed: Tensor, moves: Tensor, goal: Tensor, scorer: Scorer) -> Tensor:
        """How unlike the goal's features the view after each sequence of moves should be."""
        hidden = self.fuser.hidden(self.rollout(observed, moves)[:, -1])
        prediction = self.fuser.out_proj(hidden)
        if scorer is Scorer.COSINE:
            return 1 - F.cosine_similarity(prediction.flatten(1), goal.flatten()[None])
        return unexplained(unit_error(prediction, goal), self.hep(hidden, observed)).square().sum(-1).mean(-1)
