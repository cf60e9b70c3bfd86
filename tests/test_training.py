import os
import pickle

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from groundstation.experiments.dataset import plan_towns, render_towns
from planner.errors import InputError
from planner.model.files import load_model
from planner.training.clips import Clips
from planner.training.recipe import DEMO
from planner.training.trainer import train
from planner.training.trajectories import Trajectory, read_split


def small_recipe(steps):
    model = DEMO.model.model_copy(update={"encoder_layers": 1, "width": 32, "predictor_blocks": 1})
    stages = [stage.model_copy(update={"steps": steps, "warmup_steps": 0, "batch": 2}) for stage in DEMO.stages]
    return DEMO.model_copy(update={"model": model, "stages": tuple(stages)})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    assert len(list(render_towns(folder, plan_towns(1)))) == 2
    return folder


def test_a_stopped_run_resumes_to_the_same_model(data, tmp_path):
    def stop_in_stage_two(title, done, _):
        if title.startswith("Stage 2") and done == 3:
            raise KeyboardInterrupt

    steps = []
    whole, losses = train(small_recipe(6), data, tmp_path / "whole", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        train(small_recipe(6), data, tmp_path / "stopped", stop_in_stage_two)
    resumed, _ = train(small_recipe(6), data, tmp_path / "stopped", lambda title, done, _: steps.append((title, done)))

    assert next(step for step in steps if step[0].startswith("Stage")) == ("Stage 2: prediction", 4)
    torch.testing.assert_close(load_file(resumed), load_file(whole), rtol=0, atol=0)
    assert load_model(resumed).config == small_recipe(6).model
    _, untrained = train(small_recipe(1), data, tmp_path / "untrained", lambda *_: None)
    assert all(losses[stage] < untrained[stage] for stage in losses)
    with pytest.raises(InputError, match="other settings"):
        train(small_recipe(7), data, tmp_path / "whole", lambda *_: None)


def test_clips_pair_each_move_with_its_frames_mirrored_or_not(tmp_path):
    # Frame n lies 3n m ahead and n m to the right, and its leftmost patch holds n + 1.
    poses = np.arange(14)[:, None] * [3.0, 1.0, 0, 0]
    features = np.zeros((14, 196, DEMO.model.feature_width), np.float16)
    features[:, 0] = np.arange(1, 15)[:, None]
    np.save(tmp_path / "train.npy", features)
    clips = Clips([Trajectory([tmp_path] * 14, poses)], DEMO, tmp_path / "train.npy")
    drawn, moves = clips.draw(np.random.default_rng(0), 64, 2)
    left, right = drawn[:, :, 0, 0].diff().float(), drawn[:, :, 13, 0].diff().float()
    assert left.any() and right.any()
    torch.testing.assert_close(moves[..., 0], 3 * (left + right))
    torch.testing.assert_close(moves[..., 1], left - right)


def test_a_data_set_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "traj_000000").mkdir()
    (tmp_path / "traj_000000" / "traj_data.pkl").write_bytes(pickle.dumps({"point": MakesAFolder()}))
    with pytest.raises(InputError, match="only arrays are allowed"):
        read_split(tmp_path)
    assert not (tmp_path / "ran").exists()
