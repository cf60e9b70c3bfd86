"""How a model is trained."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from planner.model.config import ModelConfig


class Stage(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    loss: Literal["representation", "prediction", "uncertainty", "ranking", "jump_uncertainty"]
    trains: tuple[str, ...]
    """Names of the world model's parts."""
    steps: int
    warmup_steps: int
    batch: int
    future_frames: int
    decoys: int = 0
    """Wrong jumps from each context, for the ranking loss."""
    rate: float
    muon_rate: float
    """For the weight matrices; `rate` is AdamW's, for everything else."""
    final_rate_share: float = 0.02
    weight_decay: float = 0.02


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    model: ModelConfig
    stages: tuple[Stage, ...]
    max_stride: int
    """One move spans up to this many of a trajectory's frames, so that few steps reach far."""
    mirror: bool
    """Also train on feature maps flipped left to right."""
    seed: int = 0

    def scaled(self, share: float) -> "Recipe":
        stages = [
            stage.model_copy(
                update={"steps": max(1, round(stage.steps * share)), "warmup_steps": round(stage.warmup_steps * share)}
            )
            for stage in self.stages
        ]
        return self.model_copy(update={"stages": tuple(stages)})


DEMO = Recipe(
    model=ModelConfig(
        encoder="facebook/dinov2-small",
        encoder_layers=6,
        reduced_from=384,
        feature_width=64,
        width=128,
        slots=49,
        context_frames=1,
        horizon=2,
        mlp_ratio=2,
        heads=4,
        predictor_blocks=3,
        delta_blocks=1,
        fuser_heads=4,
        fuser_blocks=1,
        spatial_priors=True,
        action_axes="body",
        action_mean=(3.0, 0.0, 0.0, 0.0),
        action_std=(2.5, 1.5, 0.7, 0.5),
        step_m=22.0,
        jump_m=140.0,
        view_fov_deg=90.0,
        training_source="simulator",
    ),
    stages=(
        Stage(
            loss="representation",
            trains=("compressor", "fuser", "delta_encoder", "delta_decoder"),
            steps=1200,
            warmup_steps=50,
            batch=16,
            future_frames=1,
            rate=2e-3,
            muon_rate=0.012,
        ),
        Stage(
            loss="prediction",
            trains=("predictor", "delta_decoder", "fuser"),
            steps=5000,
            warmup_steps=100,
            batch=32,
            future_frames=2,
            rate=2e-3,
            muon_rate=0.012,
        ),
        Stage(
            loss="ranking",
            trains=("predictor", "delta_decoder", "fuser"),
            steps=3000,
            warmup_steps=60,
            batch=8,
            future_frames=2,
            decoys=6,
            rate=1.2e-3,
            muon_rate=0.007,
        ),
        Stage(
            loss="jump_uncertainty",
            trains=("hep",),
            steps=400,
            warmup_steps=30,
            batch=6,
            future_frames=1,
            rate=2e-3,
            muon_rate=0.012,
        ),
    ),
    max_stride=6,
    mirror=True,
)
