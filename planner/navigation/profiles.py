"""Builds the navigator of each profile."""

import numpy as np

from planner.choices import Profile, Scorer
from planner.interface import Lens, Navigator, Pixels
from planner.model.files import Model
from planner.navigation.flight import FlightNavigator
from planner.navigation.imagination import Imagination
from planner.navigation.locator import Locator
from planner.navigation.paper import PaperNavigator
from planner.navigation.scout import Scout


def make_navigator(
    profile: Profile, model: Model, goal: Pixels, lens: Lens, scorer: Scorer = Scorer.HEP, seed: int = 0
) -> Navigator:
    imagination, rng = Imagination(model, goal, scorer), np.random.default_rng(seed)
    if profile is Profile.PAPER:
        return PaperNavigator(imagination, rng)
    return FlightNavigator(Scout(imagination, rng), Locator(goal, lens))
