"""The process behind a Roamer. It answers each move on standard input with a view, and ends when that closes."""

import math
import sys
from dataclasses import replace
from itertools import product

import numpy as np
from PIL import Image, ImageDraw

from groundstation.link.processes import read_settings, yield_to_flight
from groundstation.mission.photos import to_jpeg
from groundstation.mission.schema import Rehearsal
from groundstation.mission.tags import Scene, with_note
from groundstation.sim.camera import Camera
from groundstation.sim.episodes import CLEARANCE_M
from groundstation.sim.realtime import stage
from groundstation.sim.roaming import HEIGHTS_M, Move, View
from groundstation.sim.scenery import GROUND_HALF_WIDTH_M, Shape, Town
from groundstation.sim.settings import CAMERA_FOV_DEG
from groundstation.sim.textures import paint_ground
from planner.interface import Pixels, Pose, Waypoint

_SIZE = (960, 720)
_PLAN_PX = 1024
_FIRST_HEIGHT_M = 12.0
_EDGE_M = GROUND_HALF_WIDTH_M - 20
_BEHIND_DEG = (0, 12, -12, 25, -25, 35, -35, 45, -45, 55, -55)
_APPROACHES = (
    *product(_BEHIND_DEG, (35, 30, 40, 25)),
    *product((*_BEHIND_DEG, 70, -70, 90, -90), (20, 15, 10)),
)
"""Degrees aside and metres away, the best first."""
_CLOUD_DRIFT = 0.37
"""Not the flight's own clouds, which would be a free compass."""


def moved(town: Town, pose: Pose, move: Move) -> Pose:
    if not move.to:
        return pose
    low, high = (-_EDGE_M, -_EDGE_M, -HEIGHTS_M[1]), (_EDGE_M, _EDGE_M, -HEIGHTS_M[0])
    target = Pose.at(np.clip(move.to.position, low, high), move.to.yaw_rad)
    if move.jumps:
        while town.obstacle_distance_m(target.position) < CLEARANCE_M:
            target = replace(target, down_m=target.down_m - 1)
        return target
    # Against a wall, it slides along whichever axis is free.
    step = target.position - pose.position
    ends = (pose.position + step * axes for axes in ((1, 1, 1), (1, 0, 1), (0, 1, 1), (1, 1, 0)))
    end = next((end for end in ends if town.line_clearance_m(pose.position, end) >= CLEARANCE_M), pose.position)
    return Pose.at(end, target.yaw_rad)


def can_take_off(town: Town, hover: Pose) -> bool:
    return town.line_clearance_m(hover.position * [1, 1, 0], hover.position) >= CLEARANCE_M


def find_approach(town: Town, photo: Pose) -> Pose | None:
    """As nearly straight behind the photo as the town allows, so that its scene is in view from the start."""
    for aside_deg, distance_m in _APPROACHES:
        aside = math.radians(aside_deg)
        start = photo.moved_by(Waypoint(-distance_m * math.cos(aside), distance_m * math.sin(aside), 0, -aside / 3))
        if can_take_off(town, start) and town.line_clearance_m(start.position, photo.position) >= CLEARANCE_M:
            return start
    return None


def scene_at(town: Town, photo: Pose) -> Scene:
    start = find_approach(town, photo)
    return Scene(
        town=town.seed[1],
        north_east_height_m=(round(photo.north_m, 2), round(photo.east_m, 2), round(-photo.down_m, 2)),
        takeoff_north_east_m=start and (round(start.north_m, 1), round(start.east_m, 1)),
        takeoff_heading_deg=round(math.degrees(start.yaw_rad)) if start else 0,
    )


def paint_plan(town: Town) -> Pixels:
    plan = Image.fromarray(paint_ground(town)[::-1]).resize((_PLAN_PX, _PLAN_PX))
    pen, px_per_m = ImageDraw.Draw(plan), _PLAN_PX / (2 * GROUND_HALF_WIDTH_M)
    for solid in sorted(town.solids, key=lambda solid: solid.top_m):
        south, west, north, east = solid.footprint
        box = [_PLAN_PX / 2 + metres * px_per_m for metres in (west, -north, east, -south)]
        draw = pen.ellipse if solid.shape in (Shape.CYLINDER, Shape.CONE, Shape.CROWN) else pen.rectangle
        draw(box, tuple(round(255 * channel) for channel in solid.colour))
    return np.asarray(plan)


def serve(rehearsal: Rehearsal) -> None:
    town, pose = stage(rehearsal)
    pose = moved(town, pose, Move(to=replace(pose, down_m=-_FIRST_HEIGHT_M), jumps=True))
    plan_jpeg = to_jpeg(paint_plan(town), quality=85)
    with Camera(town, _SIZE) as camera:
        for move in map(Move.model_validate_json, sys.stdin.buffer):
            pose = moved(town, pose, move)
            jpeg = to_jpeg(camera.capture(pose, _CLOUD_DRIFT), quality=90)
            if move.photographs:
                jpeg = with_note(jpeg, CAMERA_FOV_DEG, scene_at(town, pose))
            view = View(
                pose=pose,
                jpeg=jpeg,
                is_blocked=bool(move.to and not move.jumps and pose.distance_to(move.to) > 0.01),
                can_take_off=can_take_off(town, pose),
                plan_jpeg=plan_jpeg,
            )
            print(view.model_dump_json(), flush=True)
            plan_jpeg = b""


if __name__ == "__main__":
    yield_to_flight()
    serve(read_settings(Rehearsal))
