"""Keeps a mission's [simulator] section in step with its goals, and says why a rehearsal may not find them."""

import math
from collections.abc import Sequence

from groundstation.flight.airspace import Airspace
from groundstation.mission.photos import read_scene
from groundstation.mission.schema import FENCE_HEIGHT_MARGIN_M, Goal, Mission
from planner.interface import Pose


def with_goals(mission: Mission, goals: Sequence[Goal]) -> Mission:
    """A first goal from the simulator brings its town, and a takeoff from which it can be found."""
    simulator, flight, fence = mission.simulator, mission.flight, mission.fence
    if goals and not mission.goals and (first := read_scene(goals[0].photo)):
        takeoff = {"takeoff_north_east_m": first.takeoff_north_east_m, "heading_deg": first.takeoff_heading_deg}
        simulator = simulator.model_copy(update={"town": first.town, **takeoff})
        if first.north_east_height_m:
            lowest_m, highest_m = fence.floor_m + FENCE_HEIGHT_MARGIN_M, fence.ceiling_m - FENCE_HEIGHT_MARGIN_M
            height_m = min(max(round(first.north_east_height_m[2], 1), lowest_m), highest_m)
            flight = flight.model_copy(update={"takeoff_height_m": height_m})
    if [goal.photo for goal in goals[-1:]] != [goal.photo for goal in mission.goals[-1:]]:
        last = read_scene(goals[-1].photo) if goals else None
        place = last.north_east_height_m if last and last.town == simulator.town else None
        simulator = simulator.model_copy(update={"photo_north_east_height_m": place})
    return mission.model_copy(update={"goals": tuple(goals), "simulator": simulator, "flight": flight})


def rehearsal_doubts(mission: Mission) -> list[str]:
    """`mission` is valid. The judge's place vouches for a last photo that has no note."""
    doubts, simulator, airspace = [], mission.simulator, rehearsal_airspace(mission)
    for number, goal in enumerate(mission.goals, 1):
        scene = read_scene(goal.photo)
        if not scene and not (number == len(mission.goals) and simulator.photo_north_east_height_m):
            doubts.append(f"Goal {number} was not photographed in the simulator, so its place is not in the town.")
        elif scene and scene.town != simulator.town:
            doubts.append(f"Goal {number} is in town {scene.town}, and the rehearsal is in town {simulator.town}.")
        elif scene and scene.north_east_height_m and airspace:
            north_m, east_m, height_m = scene.north_east_height_m
            if not airspace.contains(Pose(north_m, east_m, -height_m)):
                doubts.append(f"Goal {number} is outside the fence.")
    return doubts


def field_doubts(mission: Mission) -> list[str]:
    """For a flight by the mission's own vehicle."""
    return [
        f"Goal {number} was photographed in the simulator, and the aircraft is a real one."
        for number, goal in enumerate(mission.goals, 1)
        if not mission.vehicle.simulated and read_scene(goal.photo)
    ]


def rehearsal_airspace(mission: Mission) -> Airspace | None:
    """The fence in the town's own axes, if the mission alone says where it is."""
    simulator = mission.simulator
    if not simulator.takeoff_north_east_m:
        return None
    airspace = Airspace(mission, Pose(*simulator.takeoff_north_east_m, 0, math.radians(simulator.heading_deg)))
    return airspace if airspace.is_complete else None
