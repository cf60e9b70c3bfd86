"""The fence editor: the board, its tools, and importing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from groundstation.mission.fences import SUFFIXES, Role
from groundstation.mission.fences.fitting import with_file
from groundstation.mission.fences.reading import FenceFile, RoleInDoubtError, read_fence
from groundstation.mission.globe import Degrees, Projection, parse_place
from groundstation.mission.schema import Fence, Zone
from groundstation.ui import dialogs, units
from groundstation.ui.background import in_background
from groundstation.ui.labels import button, column, label, row, set_tone
from groundstation.ui.map.board import Board
from groundstation.ui.map.outlines import Outline, takeoff_circle
from planner.errors import InputError

_Imported = tuple[FenceFile, Fence, list[str]]


class FenceEditor(QWidget):
    changed = Signal(Fence)
    """Once for each finished edit, and never from `set_fence`."""

    def __init__(self) -> None:
        super().__init__()
        self.board, self.hint, self.place = Board(), label("muted", wraps=True), QLineEdit()
        self._aircraft_deg: Degrees | None = None
        self.in_metres = button("small", "From takeoff", self._use_metres, "Metres from the aircraft. Needs no GPS")
        self.in_degrees = button("small", "On the map", self._use_degrees, "Latitude and longitude. Needs GPS")
        self.tools = {
            (keeps_in, is_circle): button("small", title, partial(self._begin, keeps_in, is_circle))
            for keeps_in in (True, False)
            for is_circle, title in [(False, "Polygon"), (True, "Circle")]
        }
        for each in self.in_metres, self.in_degrees, *self.tools.values():
            each.setCheckable(True)
        self.import_button = button("small", "Import…", self._choose_file, "QGroundControl .plan, KML, KMZ or GeoJSON")
        self.flip = button("small", "", self._flip)
        self.delete = button("small", "Delete", lambda: self.board.commit(self.board.selected, None))
        self.place.setPlaceholderText("Go to latitude, longitude")
        self.place.returnPressed.connect(self._go_to_typed_place)
        self._lay_out()
        self.board.edited.connect(self.changed)
        self.board.refused.connect(self._complain)
        self.board.state_changed.connect(self._show_state)
        self._show_round(None)

    @property
    def fence(self) -> Fence:
        return self.board.fence

    def set_fence(self, fence: Fence) -> None:
        """The view moves only if it would otherwise show none of the zones."""
        if fence == self.fence:
            return
        self.board.show_fence(fence)
        view, zones = self.board.visible, fence.keep_in + fence.keep_out
        if not any(view.intersects(shapely.LineString(each.ring)) for each in self.board.outlines):
            self._show_round(_place_of(zones[0]) if zones else None)

    def set_aircraft_place(self, place: Degrees | None) -> None:
        """Where GPS puts the aircraft, if it is known: "On the map" opens there."""
        self._aircraft_deg = place

    def import_file(self, path: Path, unmarked: Role | None = None) -> None:
        """Adds its zones. A file that is refused changes nothing."""
        before, place = self.fence, self.board.centre_deg

        def read() -> _Imported | RoleInDoubtError:
            try:
                file = read_fence(path, unmarked)
            except RoleInDoubtError as doubt:
                return doubt
            return file, *with_file(before, file, place)

        def take(result: _Imported | RoleInDoubtError) -> None:
            if isinstance(result, RoleInDoubtError):
                roles = {f"Read as {role}": partial(self.import_file, path, role) for role in Role}
                dialogs.ask(self, "Keep in, or keep out?", str(result), {"Cancel": None, **roles})
            elif self.fence != before:
                self.import_file(path, unmarked)
            else:
                self._add(path, *result)

        in_background(self, read, take, lambda why: dialogs.tell(self, "The fence is unchanged", why))

    def _add(self, path: Path, file: FenceFile, fence: Fence, told: list[str]) -> None:
        before = self.fence
        self._adopt(fence)
        if new := [zone for zone in fence.keep_in + fence.keep_out if zone not in before.keep_in + before.keep_out]:
            self._show_round(_place_of(new[0]))

        def read_as_keep_out() -> None:
            self._adopt(before)
            self.import_file(path, Role.KEEP_OUT)

        choices: dict[str, Callable[[], object] | None] = {"OK": None, "Undo": partial(self._adopt, before)}
        if any(not shape.label.role for shape in file.keep_in):
            choices["Read as keep-out"] = read_as_keep_out
        counts = len(fence.keep_in) - len(before.keep_in), len(fence.keep_out) - len(before.keep_out)
        text = "\n\n".join([*told, *file.notes]) or "The zones are in degrees, so the flight needs GPS."
        dialogs.ask(self, "Added {} keep-in and {} keep-out".format(*counts), text, choices)

    def _adopt(self, fence: Fence) -> None:
        self.board.show_fence(fence)
        self.changed.emit(fence)

    def _lay_out(self) -> None:
        keep_in, keep_out = label("caption", "KEEP IN"), label("caption", "KEEP OUT")
        set_tone(keep_in, "good")
        set_tone(keep_out, "danger")
        tools = list(self.tools.values())
        self.board.tools.insertWidget(1, button("small", "Fit", self.board.fit, "Show the whole fence"))
        self.hint.setMinimumHeight(36)
        self.setLayout(
            column(
                row(self.in_metres, self.in_degrees, self.place, None, self.import_button, spacing=4),
                row(row(keep_in, *tools[:2], spacing=4), row(keep_out, *tools[2:], spacing=4), None, spacing=14),
                self.board,
                footer := row(self.hint, self.flip, self.delete, spacing=4),
                spacing=6,
            )
        )
        footer.setStretch(0, 1)
        self.place.setMinimumWidth(190)
        self.layout().setStretchFactor(self.board, 1)  # type: ignore[union-attr]

    def _choose_file(self) -> None:
        kinds = f"Fences ({' '.join(f'*{suffix}' for suffix in SUFFIXES)})"
        dialogs.choose_file(self, "Import a fence", kinds, self.import_file)

    def _use_metres(self) -> None:
        self._show_round(None)

    def _use_degrees(self) -> None:
        places = [*map(_place_of, self.fence.keep_in + self.fence.keep_out), self._aircraft_deg]
        offline_map = self.board.tiles.map
        if place := next(filter(None, places), None):
            self._show_round(place)
        elif offline_map:
            west, south, east, north = offline_map.bounds
            self._show_round(((south + north) / 2, (west + east) / 2))
            assert self.board.projection
            self.board.frame([self.board.projection.east_north(each) for each in [(south, west), (north, east)]], 0)
        else:
            self._show_state()
            self._complain("Type your field's latitude and longitude above, or import a fence.")
            self.place.setFocus()

    def _go_to_typed_place(self) -> None:
        try:
            self._show_round(parse_place(self.place.text()))
        except InputError as error:
            self._complain(str(error))
        else:
            self.board.frame([(0, 0)], 200)

    def _show_round(self, place: Degrees | None) -> None:
        """None is the takeoff point, with zones in metres."""
        board = self.board
        board.projection = place and Projection(place)
        board.takeoff = np.zeros(2)
        if board.projection:
            board.takeoff = np.array(board.projection.east_north(self._aircraft_deg)) if self._aircraft_deg else None
        board.orientation = "North is up" if place else "The aircraft's nose at takeoff is up"
        board.map_button.setVisible(bool(place))
        board.begin(None)
        board.show_fence(self.fence)
        board.fit()

    def _begin(self, keeps_in: bool, is_circle: bool) -> None:
        is_wanted = self.tools[keeps_in, is_circle].isChecked()
        self.board.begin(Outline(keeps_in, np.empty((0, 2)), is_circle) if is_wanted else None)
        self.board.setFocus()

    def _flip(self) -> None:
        if selected := self.board.selected:
            self.board.commit(selected, replace(selected, keeps_in=not selected.keeps_in))

    def _complain(self, words: str) -> None:
        self.hint.setText(words)
        set_tone(self.hint, "caution")

    def _show_state(self) -> None:
        board, draft, selected = self.board, self.board.draft, self.board.selected
        self.in_metres.setChecked(not board.projection)
        self.in_degrees.setChecked(bool(board.projection))
        for kind, tool in self.tools.items():
            tool.setChecked(draft is not None and kind == (draft.keeps_in, draft.is_circle))
        self.flip.setText("Make keep-out" if selected and selected.keeps_in else "Make keep-in")
        self.flip.setVisible(bool(selected))
        self.delete.setVisible(bool(selected))
        set_tone(self.hint, "")
        elsewhere = len(self.fence.keep_in + self.fence.keep_out) - len(board.outlines)
        if draft and draft.is_circle:
            self.hint.setText("Drag from the centre to the rim.")
        elif draft:
            self.hint.setText("Click each corner, then the first again or Enter. Right-click takes one back.")
        elif not board.allowed.area:
            self._complain("These zones leave nowhere to fly: the aircraft must be inside every keep-in zone.")
        elif board.takeoff is not None and not board.allowed.contains(shapely.Point(board.takeoff)):
            self._complain("The takeoff point is outside the fence.")
        elif selected:
            corners = "" if selected.is_circle else " Drag a dot to add a corner; right-click a corner to remove it."
            self.hint.setText(f"Drag the zone or its handles.{corners}")
        elif elsewhere:
            other = (self.in_metres if board.projection else self.in_degrees).text()
            self._complain(f"{elsewhere} more {'zone applies' if elsewhere == 1 else 'zones apply'}: see {other}.")
        elif board.takeoff is None and (circle := takeoff_circle(self.fence, np.zeros(2))):
            self.hint.setText(f"The aircraft also stays within {units.length(circle.radius)} of its takeoff point.")
        else:
            self.hint.setText("The aircraft stays out of the shaded ground. Click a zone to change it.")


def _place_of(zone: Zone) -> Degrees | None:
    return zone.corners_deg[0] if zone.corners_deg else zone.centre_deg
