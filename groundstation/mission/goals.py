"""Turns a mission's goals into what the planner gets."""

import math

from groundstation.mission.photos import read_photo
from groundstation.mission.schema import Goal
from planner.interface import GoalPhoto


def read_goal(goal: Goal) -> tuple[GoalPhoto, list[str]]:
    """Also returns the warnings about its photo."""
    photo = read_photo(goal.photo)
    stated_rad = goal.horizontal_fov_deg and math.radians(goal.horizontal_fov_deg)
    return GoalPhoto(photo.pixels, stated_rad or photo.horizontal_fov_rad), photo.warnings
