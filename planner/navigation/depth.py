"""How far away a frame's features are, from earlier frames. Odometry gives the scale; the pictures correct the rest."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from planner.interface import Array
from planner.navigation.features import Indices, View, match

_MIN_BASELINE_M, _MAX_BASELINE_M = 2.5, 40.0
_WANTED_BASELINES_M = (5.0, 16.0)
_MAX_TURN_RAD = math.radians(65)
_ATTITUDE_RAD, _COURSE_RAD = math.radians(1.0), math.radians(2.5)
"""How far odometry, the camera's mounting and its delay are trusted between two frames."""
_TOLERANCES = (40.0, 20.0, 10.0, 5.0, 2.5, 1.5, 1.5)
"""In units of a feature's noise. Narrowing them step by step finds the fit without random trials."""
_SAMPLED_FEATURES = 400
_UNKNOWN_PER_M, _UNKNOWN_SPREAD_PER_M = 1 / 90, 1 / 45


class Depths(NamedTuple):
    per_m: Array
    """The inverse of each distance, so that the horizon is simply zero."""
    spread_per_m: Array

    @property
    def is_measured(self) -> NDArray[np.bool_]:
        return self.spread_per_m < _UNKNOWN_SPREAD_PER_M / 3


class DepthFinder:
    def __init__(self) -> None:
        self._earlier: deque[View] = deque(maxlen=14)

    def remember(self, view: View) -> None:
        if not any(
            view.pose.distance_to(other.pose) < _MIN_BASELINE_M and _turn_rad(view, other) < _MAX_TURN_RAD / 2
            for other in self._earlier
        ):
            self._earlier.append(view)

    def depths(self, view: View, features: Indices) -> Depths:
        per_m, spread = np.full(len(features), _UNKNOWN_PER_M), np.full(len(features), _UNKNOWN_SPREAD_PER_M)
        others = np.setdiff1d(np.arange(0, len(view), 1 + len(view) // _SAMPLED_FEATURES), features)
        wanted = np.concatenate([features, others])
        for earlier in self._partners(view):
            here, there = match(view.descriptors[wanted], earlier.descriptors)
            noise = np.hypot(view.noise_rad[wanted[here]], earlier.noise_rad[there])
            baseline = earlier.pose.position - view.pose.position
            found, found_spread = _triangulate(view.rays[wanted[here]], earlier.rays[there], baseline, noise)
            better = here < len(features)
            better[better] = found_spread[better] < spread[here[better]]
            per_m[here[better]], spread[here[better]] = found[better], found_spread[better]
        return Depths(per_m, spread)

    def _partners(self, view: View) -> list[View]:
        """A near frame matches most, and a far one measures best."""
        baselines = {
            other: baseline_m
            for other in self._earlier
            if _MIN_BASELINE_M <= (baseline_m := view.pose.distance_to(other.pose)) <= _MAX_BASELINE_M
            and _turn_rad(view, other) < _MAX_TURN_RAD
        }

        def best(wanted_m: float) -> View:
            return min(baselines, key=lambda other: abs(math.log(baselines[other] / wanted_m)) + _turn_rad(view, other))

        return list(dict.fromkeys(map(best, _WANTED_BASELINES_M))) if baselines else []


def _turn_rad(view: View, other: View) -> float:
    return math.acos(min(1.0, (np.trace(view.world_from_camera.T @ other.world_from_camera) - 0.999) / 2))


def _triangulate(rays: Array, others: Array, baseline: Array, noise_rad: Array) -> Depths:
    """`others` see the same features from `baseline` away. A pair of rays that cannot meet has infinite spread."""
    length_m = float(np.linalg.norm(baseline))
    others, course = _align(rays, others, baseline / length_m, noise_rad)
    normals = np.cross(course, rays)
    sine = np.linalg.norm(normals, axis=1) + 1e-9
    miss_rad = (normals * others).sum(1) / sine
    # The law of sines, in the triangle of the two cameras and the feature.
    here_rad, there_rad = (np.arccos((each @ course).clip(-1, 1)) for each in (rays, others))
    lever_m = length_m * np.maximum(np.sin(there_rad), 1e-6)
    per_m = np.sin(there_rad - here_rad) / lever_m
    spread = noise_rad / lever_m + 0.02 * np.abs(per_m)
    meets = (np.abs(miss_rad) < 2.5 * noise_rad) & (per_m > -2 * spread) & (per_m < 0.7)
    return Depths(np.maximum(per_m, 1e-4), np.where(meets, spread, np.inf))


def _align(rays: Array, others: Array, course: Array, noise_rad: Array) -> tuple[Array, Array]:
    """Turns the other frame's rays, and the course to it, until matched rays meet."""
    prior = np.repeat([_ATTITUDE_RAD**-2, _COURSE_RAD**-2], 3)
    change, turned, aimed = np.zeros(6), others, course
    for tolerance in _TOLERANCES:
        normals = np.cross(aimed, rays)
        scale = 1 / (noise_rad * np.maximum(np.linalg.norm(normals, axis=1), 0.1))
        misses = (normals * turned).sum(1) * scale
        slopes = np.hstack([np.cross(turned, normals), np.cross(aimed, np.cross(rays, turned))]) * scale[:, None]
        weighted = slopes.T / (1 + (misses / tolerance) ** 2) ** 2
        change -= np.linalg.solve(weighted @ slopes + np.diag(prior), weighted @ misses + prior * change)
        turned, aimed = others @ cv2.Rodrigues(change[:3])[0].T, cv2.Rodrigues(change[3:])[0] @ course
    return turned, aimed
