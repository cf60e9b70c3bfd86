"""The faster ways to the same costs: chunks, precisions, the warm-up that chooses one, and the benchmark's baseline."""

from dataclasses import replace

import pytest
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import baseline
from benchmarks.planning import OurStep
from benchmarks.subjects import RELEASED, random_model
from groundstation.host.planning import MAX_EFFORT, SEARCH_BUDGET_S, fitted_effort
from planner.choices import Precision, Profile, Scorer
from planner.errors import InputError
from planner.model import tuning, world
from planner.model.config import ModelConfig
from planner.model.encoder import Encoder
from planner.model.files import Model
from planner.model.precision import converted
from planner.model.tuning import Setup, Tuned
from planner.model.vit import Vit, VitConfig
from planner.navigation.scout import candidate_counts

SMALL = ModelConfig(feature_width=48, width=24, slots=8, heads=3, fuser_heads=2, predictor_blocks=2, horizon=3)


@pytest.fixture(scope="module")
def model():
    return random_model(SMALL, VitConfig(width=48, mlp_width=96, layers=1, heads=3))


@pytest.fixture(scope="module")
def inputs():
    torch.manual_seed(0)
    return torch.randn(1, 4, 8, 24), tuning.fan(SMALL, 11), torch.randn(196, 48)


def test_our_step_gives_the_baselines_costs(model):
    *context, goal = map(tuning.textured_picture, range(5))
    rounds = tuning.fan(SMALL, 12).unflatten(0, (2, 6))
    wanted = baseline.authors_step(model, context, goal, rounds)
    assert wanted.std() > 1e-4, "the candidates must differ by more than the tolerance"
    torch.testing.assert_close(OurStep(model, context, goal)(rounds), wanted, rtol=0, atol=1e-5)


def test_the_baseline_does_the_authors_work_and_ours_does_less():
    with torch.device("meta"):
        released = Model(Encoder(RELEASED[0], Vit(RELEASED[1])), world.WorldModel(RELEASED[0])).to("meta")
    released.world.requires_grad_(False)
    moves, features = torch.zeros(4, 8, 4, device="meta"), torch.zeros(196, 768, device="meta")
    observed = torch.zeros(1, 4, 32, 384, device="meta")

    def gflop(work, *inputs):
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            work(*inputs)
        return counter.get_total_flops() / 1e9

    encoding = gflop(released.encoder, [Image.new("RGB", (8, 8))])
    theirs = 5 * encoding + 24 * gflop(baseline._costs, released.world, observed, moves, features)
    ours = encoding + 24 * gflop(released.world.costs, observed, moves, features, Scorer.HEP)
    assert theirs == pytest.approx(3840, rel=0.01)
    assert theirs / ours > 1.55


@pytest.mark.parametrize("scorer", Scorer)
@pytest.mark.parametrize("contexts", [1, 11])
def test_chunks_change_no_cost(model, inputs, monkeypatch, scorer, contexts):
    inputs = torch.randn(contexts, 4, 8, 24), *inputs[1:]
    whole = model.world.costs(*inputs, scorer)
    monkeypatch.setattr(world, "_GPU_CHUNK_VALUES", 60_000)
    assert model.world.chunk_size(model.device) == 3
    torch.testing.assert_close(model.world.costs(*inputs, scorer), whole)


@pytest.mark.parametrize("precision", [Precision.BF16, Precision.FP16, Precision.INT8])
def test_a_lower_precision_is_near_fp32_and_leaves_the_original_alone(model, inputs, precision):
    picture = [tuning.textured_picture(0)]
    for part, work in [
        (model.world, lambda it: it.costs(*inputs, Scorer.HEP)),
        (model.encoder, lambda it: it(picture)),
    ]:
        wanted = work(part)
        found = work(converted(part, model.device, precision))
        assert found.dtype is torch.float32 and 0 < (found - wanted).norm() < 0.02 * wanted.norm()
        assert torch.equal(work(part), wanted)


def broken(*_):
    raise NotImplementedError("This operator is not currently implemented for the MPS device")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda costs: costs.roll(1), "of their spread"),
        (lambda costs: costs * torch.nan, "not finite"),
        (lambda costs: costs + 1, "shifted"),
        (broken, "not currently implemented"),
    ],
)
def test_warm_up_passes_over_a_setup_that_is_wrong(model, monkeypatch, damage, words):
    def damaged(part, device, precision):
        copy = converted(part, device, Precision.FP32)
        if precision is Precision.BF16 and part is model.world:
            copy.costs = lambda *inputs: damage(model.world.costs(*inputs))
        return copy

    monkeypatch.setattr(tuning, "converted", damaged)
    monkeypatch.setattr(tuning, "setups", lambda: [Setup("cpu", Precision.BF16), Setup("cpu", Precision.FP16)])
    monkeypatch.setattr(tuning, "_WORTHWHILE_SPEEDUP", 0)
    tuned = tuning.tune(model)
    assert tuned.setup.precision is Precision.FP16 and words in tuned.passed_over[0]


def test_the_search_is_fitted_to_the_measured_speed(model):
    quick = Tuned(model, Setup(), encoding_s=0.0, candidate_s=0.001)
    slow = replace(quick, candidate_s=2 * SEARCH_BUDGET_S / candidate_counts(SMALL, 1.0).cold)
    assert fitted_effort(quick, Profile.FLIGHT) == MAX_EFFORT
    assert fitted_effort(replace(quick, candidate_s=0.1), Profile.FLIGHT) == 1
    effort = fitted_effort(slow, Profile.FLIGHT)
    assert 0.7 * SEARCH_BUDGET_S < candidate_counts(SMALL, effort).cold * slow.candidate_s <= SEARCH_BUDGET_S
    for tuned, profile in [(replace(quick, candidate_s=5), Profile.FLIGHT), (slow, Profile.PAPER)]:
        with pytest.raises(InputError, match="plans expire"):
            fitted_effort(tuned, profile)
