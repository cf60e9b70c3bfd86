"""Closed-loop evaluation. Only this judge sees where the goal really is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean, median

from groundstation.experiments.choices import Control, Suite
from groundstation.experiments.lockstep import Result, fly_episode
from groundstation.experiments.workers import in_parallel
from groundstation.mission.photos import from_jpeg, to_jpeg
from groundstation.sim.camera import LENS
from groundstation.sim.episodes import STANDARD_DISTANCE_M, make_episode
from groundstation.sim.missions import episode_mission
from groundstation.sim.town import Split
from planner.choices import Profile, Scorer
from planner.interface import Navigator, Observation, Plan, Pose, Verdict, Waypoint
from planner.model.devices import best_device
from planner.model.files import Model, load_model
from planner.navigation.profiles import make_navigator

SUCCESS_M = 20.0
TOWNS_PER_SEED = 100_000
_DISTANCES_M = {Suite.STANDARD: STANDARD_DISTANCE_M, Suite.AT_30_M: (30.0, 30.0), Suite.AT_90_M: (90.0, 90.0)}


@dataclass(frozen=True)
class Evaluation:
    model: Path
    seed: int = 0
    split: Split = Split.TEST
    suite: Suite = Suite.STANDARD
    profile: Profile = Profile.FLIGHT
    scorer: Scorer = Scorer.HEP
    control: Control | None = None


class _Blind:
    """Flies straight ahead for a set distance, and calls that arrival."""

    def __init__(self, distance_m: float) -> None:
        self._distance_m = distance_m
        self._start: Pose | None = None

    def step(self, observation: Observation) -> Plan:
        here = observation.odometry
        self._start = start = self._start or here
        flown_m = start.distance_to(here)
        if flown_m > self._distance_m - 0.5:
            return Plan(Verdict.ARRIVED, "Flew the mean distance")
        target = start.moved_by(Waypoint(min(flown_m + 20, self._distance_m), 0, 0, 0))
        return Plan(Verdict.FLYING, "Flying blind", (here.waypoint_to(target),))


def run_episodes(evaluation: Evaluation, count: int, workers: int | None = None) -> Iterator[Result]:
    first = evaluation.seed * TOWNS_PER_SEED
    return in_parallel(partial(run_episode, evaluation), range(first, first + count), workers)


def run_episode(evaluation: Evaluation, number: int) -> Result:
    distances_m = _DISTANCES_M[evaluation.suite]
    episode = make_episode(evaluation.split, number, distances_m)
    navigator: Navigator = _Blind(fmean(distances_m))
    if evaluation.control is not Control.STRAIGHT:
        wrong = evaluation.control is Control.WRONG_GOAL
        pictured = make_episode(evaluation.split, number + TOWNS_PER_SEED // 2, distances_m) if wrong else episode
        photo = from_jpeg(to_jpeg(pictured.photograph_goal().pixels))
        navigator = make_navigator(evaluation.profile, _model(evaluation.model), photo, LENS, evaluation.scorer)
    return fly_episode(episode, episode_mission(episode, Path()), navigator)


def summarise(results: Sequence[Result], control: Control | None = None) -> dict[str, float | None]:
    arrivals = [result for result in results if result.ending == Verdict.ARRIVED]
    successes = [result for result in arrivals if result.goal_error_m <= SUCCESS_M]
    return {
        "episodes": len(results),
        "success_20m": len(successes) / len(results),
        "success_3m": sum(result.goal_error_m <= 3 for result in arrivals) / len(results),
        "spl": sum(result.shortest_m / max(result.shortest_m, result.flown_m) for result in successes) / len(results),
        "collisions": sum(result.ending == "collision" for result in results),
        # With a photo of another town, any claim of arrival is false.
        "false_arrivals": len(arrivals) - (0 if control is Control.WRONG_GOAL else len(successes)),
        "gave_up": sum(result.ending in (Verdict.LOST, "timeout") for result in results),
        "median_error_m": median(result.goal_error_m for result in arrivals) if arrivals else None,
        "step_s": sum(result.planning_s for result in results) / sum(result.steps for result in results),
    }


@cache
def _model(path: Path) -> Model:
    return load_model(path).to(best_device())
