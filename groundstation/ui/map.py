"""A metric map round the takeoff point, with north up."""

import math

import numpy as np
import pyqtgraph as pg

from groundstation.messages import Boundary, Status
from groundstation.ui import theme
from planner.interface import Lens, Pose, Waypoint

_TRACK_SPACING_M = 0.3
_MARGIN_M = 12.0
_RANGE_STEP_M = 10.0
_CONE_M = 9.0


class Map(pg.PlotWidget):
    def __init__(self) -> None:
        super().__init__(background=theme.colours().panel, enableMenu=False)
        self.setAspectLocked()
        self.showGrid(x=True, y=True, alpha=0.15)
        self.setMouseEnabled(x=False, y=False)
        self.hideButtons()
        self.setLabels(bottom="East (m)", left="North (m)")
        self.addLegend(offset=(4, 2), labelTextColor=theme.colours().muted, verSpacing=-6).setEnabled(False)
        self._fence = self.plot(pen=pg.mkPen(theme.colours().danger), name="Fence", antialias=True)
        self._cone = self.plot(pen=pg.mkPen(theme.colours().muted), antialias=True)
        self.track = self.plot(pen=pg.mkPen(theme.colours().track, width=2), name="Track")
        self.plan = self.plot(pen=pg.mkPen(theme.colours().plan, width=2), name="Plan", antialias=True)
        self.plot(
            [0],
            [0],
            pen=None,
            symbol="s",
            symbolSize=9,
            symbolBrush=theme.colours().good,
            symbolPen=None,
            name="Takeoff",
        )
        self._aircraft = self.plot(
            pen=None, symbol="o", symbolSize=11, symbolBrush=theme.colours().text, symbolPen=None
        )
        self._flown: list[Pose] = []
        self._edges_m: tuple[float, ...] = ()
        self.lens, self.boundary = Lens(math.pi / 2), Boundary(rings=())
        self._frame(np.zeros((1, 2)))

    def show_flight(self, status: Status, aircraft: Pose) -> None:
        if status.flown_m == 0:
            self._flown = []
        if not self._flown or aircraft.distance_to(self._flown[-1]) > _TRACK_SPACING_M:
            self._flown.append(aircraft)
        origin = status.takeoff or aircraft

        def places(*poses: Pose) -> np.ndarray:
            return np.array([(pose.east_m - origin.east_m, pose.north_m - origin.north_m) for pose in poses])

        half_view = self.lens.horizontal_fov_rad / 2
        ahead, aside = _CONE_M * math.cos(half_view), _CONE_M * math.sin(half_view)
        left, right = (aircraft.moved_by(Waypoint(ahead, side, 0, 0)) for side in (-aside, aside))
        track, plan = places(*self._flown, aircraft), places(aircraft, *status.path)
        rings = [corner for ring in self.boundary.rings for corner in (*ring, (math.nan, math.nan))]
        self._fence.setData(np.reshape(rings, (-1, 2))[:, ::-1] - (origin.east_m, origin.north_m), connect="finite")
        self._cone.setData(places(aircraft, left, right, aircraft))
        self._aircraft.setData(places(aircraft))
        self.track.setData(track)
        self.plan.setData(plan)
        self._frame(track)

    def _frame(self, places: np.ndarray) -> None:
        """In steps, since laying out the axes again takes long enough to delay an Abort."""
        west, south = np.floor((places.min(0) - _MARGIN_M) / _RANGE_STEP_M) * _RANGE_STEP_M
        east, north = np.ceil((places.max(0) + _MARGIN_M) / _RANGE_STEP_M) * _RANGE_STEP_M
        if self._edges_m != (edges_m := (west, south, east, north)):
            self._edges_m = edges_m
            self.setRange(xRange=(west, east), yRange=(south, north), padding=0)
