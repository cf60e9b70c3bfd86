"""The canvas on which zones are drawn, moved and reshaped."""

import math
from dataclasses import replace

import numpy as np
import shapely
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from groundstation.mission.schema import Fence
from groundstation.ui import theme, units
from groundstation.ui.map.canvas import ARROWS, Canvas
from groundstation.ui.map.drawing import shade_forbidden
from groundstation.ui.map.outlines import Outline, allowed_area, edited, outlines_of, takeoff_circle, zone_of
from groundstation.ui.map.sketch import Sketch, faded
from planner.errors import InputError
from planner.interface import Array

_GRIP_PX, _CLICK_PX = 11, 4
_EVERYWHERE = shapely.box(-1e8, -1e8, 1e8, 1e8)


class Board(Canvas):
    edited = Signal(Fence)
    refused = Signal(str)
    state_changed = Signal()
    """The selection, the draft or the offline map."""

    def __init__(self) -> None:
        super().__init__()
        self.fence = Fence()
        self.takeoff: Array | None = np.zeros(2)
        self.outlines: list[Outline] = []
        self.allowed: shapely.Geometry = _EVERYWHERE
        self.selected: Outline | None = None
        self.draft: Outline | None = None
        self._dragged: Outline | None = None
        self._grip: int | None = None
        """Which handle is held; None is the whole zone."""
        self._pressed_at, self._pointer = QPointF(), np.zeros(2)
        self._circle: Outline | None = None

    def show_fence(self, fence: Fence) -> None:
        chosen = self.selected and self.selected.zone
        self.fence, self.outlines, self._dragged = fence, outlines_of(fence, self.projection), None
        self._circle = None if self.takeoff is None else takeoff_circle(fence, self.takeoff)
        self.allowed = allowed_area([*self.outlines, *filter(None, [self._circle])], _EVERYWHERE)
        self.select(next((each for each in self.outlines if each.zone == chosen), None))

    def select(self, outline: Outline | None) -> None:
        self.selected = outline
        self.state_changed.emit()
        self.refresh()

    def begin(self, draft: Outline | None) -> None:
        self.draft = draft
        self.viewport().setCursor(Qt.CursorShape.CrossCursor if draft else Qt.CursorShape.ArrowCursor)
        self.select(None)

    def commit(self, old: Outline | None, new: Outline | None) -> None:
        try:
            fence = edited(self.fence, old, new, self.projection)
        except InputError as error:
            self.refused.emit(str(error))
            self.refresh()
            return
        self.begin(None)
        self.selected = new and replace(new, zone=zone_of(new, self.projection))
        self.show_fence(fence)
        self.edited.emit(fence)

    def fit(self, outlines: list[Outline] | None = None) -> None:
        shown = outlines or [*self.outlines, *filter(None, [self._circle])]
        rings = [each.ring for each in [each for each in shown if each.keeps_in] or shown]
        places = np.vstack(rings) if rings else np.array([(-100, -100), (100, 100)])
        self.frame(places, 0.15 * np.ptp(places, axis=0).max())

    def map_changed(self) -> None:
        super().map_changed()
        self.state_changed.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, place = event.position(), self.place_at(event.position())
        if event.button() is Qt.MouseButton.LeftButton and self.selected and not self.draft:
            self._grab(self.selected, place)
        if self.draft and self.draft.is_circle and event.button() is Qt.MouseButton.LeftButton:
            self._add_point(self.draft, place)
        elif not self._dragged:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = place = self.place_at(event.position())
        if self._dragged and self.selected and self._grip is None:
            self._dragged = self.selected.moved(place - self.place_at(self._pressed_at))
        elif self._dragged and self._grip is not None:
            self._dragged = self._dragged.with_handle(self._grip, place)
        elif not (self.draft and self.draft.is_circle):
            super().mouseMoveEvent(event)
        if self._dragged or self.draft:
            self.refresh()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        place, dragged, self._dragged = self.place_at(event.position()), self._dragged, None
        is_click = (event.position() - self._pressed_at).manhattanLength() <= _CLICK_PX
        super().mouseReleaseEvent(event)
        if event.button() is not Qt.MouseButton.LeftButton:
            if is_click:
                self._take_back(place)
        elif self.draft:
            # A circle is dragged out from its centre, or made with two clicks.
            if len(self.draft.handles) and not is_click if self.draft.is_circle else is_click:
                self._add_point(self.draft, place)
        elif is_click:
            under = [each for each in self.outlines if each.area.distance(shapely.Point(place)) < self._grip_m / 2]
            self.select(min(under, key=lambda each: each.area.area, default=None))
        elif dragged:
            self.commit(self.selected, dragged)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.draft and len(self.draft.handles) >= 3:
            self.commit(None, self.draft)
            self._pressed_at = QPointF(-100, -100)
        else:
            self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, draft, selected = Qt.Key(event.key()), self.draft, self.selected
        if draft and key is Qt.Key.Key_Space:
            self._add_point(draft, self.centre)
        elif draft and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not draft.is_circle:
            self.commit(None, draft)
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and (draft or selected):
            self._take_back(self.centre) if draft else self.commit(selected, None)
        elif key is Qt.Key.Key_Space:
            ring = [None, *self.outlines]
            self.select(ring[(ring.index(selected) + 1) % len(ring)])
        elif selected and key in ARROWS:
            self.commit(selected, selected.moved(np.multiply(ARROWS[key], max(0.1, 4 * self.metres_a_pixel))))
        else:
            super().keyPressEvent(event)
            self._pointer = self.centre

    def draw_under(self, sketch: Sketch) -> None:
        rings = shapely.get_rings(shapely.get_parts(self.allowed & self.visible))
        shade_forbidden(sketch, [shapely.get_coordinates(ring) for ring in rings])

    def draw_over(self, sketch: Sketch) -> None:
        colours = theme.colours()
        if self._circle:
            sketch.line(self._circle.ring, colours.muted, 1.5, dashed=True)
            sketch.caption(self._circle.ring[12], f"{units.length(self._circle.radius)} from takeoff", colours.muted)
        for outline in self.outlines:
            if outline is not self.selected:
                sketch.line(outline.ring, _colour(outline))
        if self.takeoff is not None and self.projection:
            sketch.badge(self.takeoff, "H", colours.text)
        elif self.takeoff is not None:
            sketch.arrow(self.takeoff, 0, colours.text)
        if chosen := self._dragged or self.selected:
            self._draw_chosen(sketch, chosen)
            sketch.dots(self._corner_makers(chosen), 3.5, _colour(chosen))
        if self.draft and len(self.draft.handles):
            self._draw_chosen(sketch, replace(self.draft, handles=np.vstack([self.draft.handles, self._pointer])))
        if self.draft and (self._pointer == self.centre).all():
            sketch.dots(self.centre, 8, None, colours.text)

    @property
    def visible(self) -> shapely.Polygon:
        return shapely.box(*np.transpose(self.box.viewRange()).ravel())

    @property
    def _grip_m(self) -> float:
        return _GRIP_PX * self.metres_a_pixel

    def _corner_makers(self, outline: Outline) -> Array:
        """The midpoints of the sides that have room for one."""
        middles = outline.midpoints
        return middles[np.hypot(*(middles - outline.handles[: len(middles)]).T) > 2 * self._grip_m]

    def _draw_chosen(self, sketch: Sketch, outline: Outline) -> None:
        colour, centre = _colour(outline), self.centre_deg
        stretch = self.projection.stretch(centre[0]) if self.projection and centre else 1
        sketch.fill([outline.ring], faded(colour, 0.15))
        sketch.line(outline.ring, colour, 3)
        sketch.dots(outline.handles, 6, theme.colours().panel, colour)
        if outline.is_circle:
            sketch.caption(outline.handles[1], f"Radius {units.length(outline.radius / stretch, 1)}", colour)
        for start, middle in zip(outline.handles, outline.midpoints, strict=False):
            if (length_m := 2 * math.dist(start, middle)) * sketch.px_per_m > 90:
                sketch.caption(middle, units.length(length_m / stretch), colour)

    def _nearest(self, points: Array, place: Array) -> int | None:
        distances = np.hypot(*(points - place).T)
        return int(distances.argmin()) if len(points) and distances.min() < self._grip_m else None

    def _grab(self, outline: Outline, place: Array) -> None:
        self._grip, side = self._nearest(outline.handles, place), self._nearest(outline.midpoints, place)
        if self._grip is None and side is not None:
            self._grip = side + 1
            self._dragged = replace(outline, handles=np.insert(outline.handles, side + 1, place, axis=0))
        elif self._grip is not None or outline.area.contains(shapely.Point(place)):
            self._dragged = outline

    def _add_point(self, draft: Outline, place: Array) -> None:
        longer, near = replace(draft, handles=np.vstack([draft.handles, place])), self._nearest(draft.handles, place)
        if near == 0 and len(draft.handles) >= 3:
            self.commit(None, draft)
        elif near is None and draft.is_circle and len(draft.handles):
            self.commit(None, longer)
        elif near is None:
            self._pointer = place
            self.begin(longer)

    def _take_back(self, place: Array) -> None:
        """The draft's last corner, or the selected polygon's corner that is there."""
        draft, selected = self.draft, self.selected
        if draft:
            self.begin(replace(draft, handles=draft.handles[:-1]) if len(draft.handles) else None)
        elif selected and not selected.is_circle and (corner := self._nearest(selected.handles, place)) is not None:
            self.commit(selected, replace(selected, handles=np.delete(selected.handles, corner, axis=0)))


def _colour(outline: Outline) -> str:
    return theme.colours().good if outline.keeps_in else theme.colours().danger
