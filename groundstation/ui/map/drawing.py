"""How a flight looks on the map."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRect
from PySide6.QtGui import QColor

from groundstation.ui import theme
from groundstation.ui.map.scene import Fan, Scene, east_north
from groundstation.ui.map.sketch import Sketch, faded
from planner.interface import Array, Lens, Pose, Scan

_CONE_PX = 64
_KEY = "Best" + " " * 16 + "Worst"


def draw_ground(sketch: Sketch, scene: Scene) -> None:
    """What lies under the track."""
    if scene.rings:
        shade_forbidden(sketch, scene.rings)
    for ring in scene.rings:
        sketch.line(ring, theme.colours().danger)
    if scene.scan:
        _draw_scan(sketch, scene.scan)
    if scene.fan:
        _draw_fan(sketch, scene.fan)


def shade_forbidden(sketch: Sketch, allowed_rings: list[Array]) -> None:
    sketch.fill(allowed_rings, faded(theme.colours().danger, 0.13), outside=True)


def draw_flight(sketch: Sketch, scene: Scene, is_stale: bool) -> None:
    colours, status = theme.colours(), scene.status
    aircraft = scene.telemetry.pose if scene.telemetry else None
    if status and status.takeoff:
        sketch.badge(east_north(status.takeoff), "H", colours.muted)
    for goal, pose in scene.reached.items():
        sketch.badge(east_north(pose), str(goal + 1), colours.good)
    if viewpoint := scene.viewpoint:
        _draw_cone(sketch, viewpoint, scene.lens, colours.good, _CONE_PX / 2)
        sketch.dots(east_north(viewpoint), 7, colours.good if scene.viewpoint_is_matched else None, colours.good)
        sketch.caption(east_north(viewpoint), "Viewpoint" if scene.viewpoint_is_matched else "Viewpoint?", colours.good)
    if not aircraft:
        return
    if status and status.path:
        sketch.line(east_north(aircraft, *status.path), colours.plan, 3)
        sketch.dots(east_north(status.path[-1]), 4, colours.plan)
    if status and status.proposed_leg:
        end = east_north(status.proposed_leg[-1])
        sketch.line(east_north(aircraft, *status.proposed_leg), colours.plan, 3, dashed=True)
        sketch.dots(end, 6, colours.panel, colours.plan)
        sketch.caption(end, "Proposed", colours.plan)
    if is_stale:
        sketch.caption(east_north(aircraft), "Last seen here", colours.caution)
    else:
        _draw_cone(sketch, aircraft, scene.lens, colours.text, _CONE_PX)
    sketch.arrow(east_north(aircraft), aircraft.yaw_rad, colours.caution if is_stale else colours.text)


def draw_key(sketch: Sketch, scene: Scene, other_flight: str, buttons: QRect) -> None:
    """For what has no caption of its own: the costs only if they fit beside the buttons, as Planner has them too."""
    colours, width_of = theme.colours(), sketch.painter.fontMetrics().horizontalAdvance
    top = 8
    if max(width_of(_KEY), width_of(other_flight)) + 20 > buttons.left():
        top = buttons.bottom() + 5
    elif scene.fan:
        sketch.words(QPointF(6, top), _KEY, colours.muted)
        left, width = 8 + width_of("Best  "), width_of(" " * 13)
        for offset in range(0, width - 3, 4):
            sketch.painter.fillRect(left + offset, top + 6, 4, 6, _cost_colour(offset / width))
        top += 22
    if other_flight:
        sketch.words(QPointF(6, top), other_flight, colours.kill)


def _rim(pose: Pose, bearings_rad: Array, reach_m: Array | float) -> Array:
    headings = pose.yaw_rad + bearings_rad
    return east_north(pose) + np.column_stack([np.sin(headings) * reach_m, np.cos(headings) * reach_m])


def _draw_cone(sketch: Sketch, pose: Pose, lens: Lens | None, colour: str, length_px: float) -> None:
    if lens:
        arc = _rim(pose, np.linspace(-0.5, 0.5, 12) * lens.horizontal_fov_rad, length_px / sketch.px_per_m)
        outline = np.vstack([east_north(pose), arc, east_north(pose)])
        sketch.fill([outline], faded(colour, 0.14))
        sketch.line(outline, faded(colour, 0.4), 1)


def _draw_scan(sketch: Sketch, scan: Scan) -> None:
    """The ground seen clear is tinted, and each echo is a bar across its sector. Unseen sectors stay blank."""
    if not (count := len(scan.around_m)):
        return
    reach_m = np.nan_to_num(np.array(scan.around_m, float), posinf=0)
    edges = (np.arange(count)[:, None] + (-0.5, 0.5)).ravel() * math.tau / count
    rim = _rim(scan.pose, edges, reach_m.repeat(2))
    sketch.fill([rim], faded(theme.colours().accent, 0.09))
    echoes = [sector for sector, is_echo in enumerate(scan.echoes[:count]) if is_echo and reach_m[sector]]
    sketch.bars(rim.reshape(-1, 4)[echoes], theme.colours().danger, 3)


def _draw_fan(sketch: Sketch, fan: Fan) -> None:
    ends, best = east_north(*(end for end, _ in fan.ends)), _cost_colour(0)
    sketch.spokes(east_north(fan.start), ends, (_cost_colour(cost) for _, cost in fan.ends))
    sketch.line([*east_north(fan.start), ends[-1]], best)
    sketch.dots(ends[-1], 5, best)


def _cost_colour(share: float) -> QColor:
    return theme.cost_colour(share).darker(100 if theme.colours() is theme.DARK else 140)
