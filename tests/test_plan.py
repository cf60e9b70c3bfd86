"""The Plan place, by clicks and keys."""

import math
import shutil
import time
from urllib.request import ProxyHandler, build_opener

import av
import numpy as np
import pytest
from fake_core import PATIENCE_S
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication, QImage
from PySide6.QtWidgets import QFileDialog, QWidget

from groundstation.link import inbox
from groundstation.logs.writer import LogWriter
from groundstation.messages import Briefing, Frame, PlanRequest, Snapshot
from groundstation.mission.files import read_mission
from groundstation.mission.goals import read_goal
from groundstation.mission.photos import from_jpeg, read_photo, to_jpeg
from groundstation.sim.realtime import stage
from groundstation.ui import dialogs, preferences, theme
from groundstation.ui.plan.place import PlanPlace
from groundstation.video import devices
from planner.interface import Pose

LEFT, CTRL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier


class Pilot:
    def __init__(self, qtbot):
        theme.apply()
        self.qtbot, self.plan, self.flights = qtbot, PlanPlace(), []
        self.plan.fly_requested.connect(lambda *request: self.flights.append(request))
        qtbot.addWidget(self.plan)
        self.plan.resize(1350, 640)
        with qtbot.waitActive(self.plan):
            self.plan.show()

    @property
    def mission(self):
        return self.plan.draft.mission

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_S * 2000)

    def wait_for_goals(self, count):
        self.wait(lambda: len(self.mission.goals) == count and all(map(self.plan.readings.of, self.mission.goals)))

    def click(self, button):
        self.wait(lambda: button.isEnabled() and button.isVisible())
        self.qtbot.mouseClick(button, LEFT)

    def sheet(self):
        def shown():
            return [each for each in self.plan.findChildren(dialogs.Sheet) if each.isVisible()]

        self.wait(shown)
        return shown()[-1]

    def source(self, title):
        self.click(self.plan.goals.list.add)
        self.click(self.plan.goals.chooser.cards[title])
        return self.plan.goals.sources[title]

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        event = QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
        self.plan.dropEvent(event)

    def type(self, title, text):
        field = next(
            each for each in self.plan.findChildren(QWidget) if each.accessibleName() == title and each.isVisible()
        )
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        return field


@pytest.fixture
def pilot(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "data")
    yield Pilot(qtbot)
    preferences.update(units="metric")


@pytest.fixture
def photo(example_mission):
    return example_mission.with_suffix(".jpg")


@pytest.fixture
def opened(pilot, tmp_path, example_mission, photo):
    shutil.copy(photo, tmp_path)
    pilot.drop(shutil.copy(example_mission, tmp_path))
    pilot.wait_for_goals(1)
    return tmp_path / example_mission.name


def test_from_launch_to_a_rehearsal_of_ones_own_photo(pilot, qtbot):
    town = pilot.source("Simulated town")
    try:
        pilot.wait(lambda: town.view)
        start = town.view.pose
        qtbot.keyClick(town.viewfinder, Qt.Key.Key_W)
        pilot.wait(lambda: town.view.pose.north_m > start.north_m)
        pilot.click(town.shutter)
        pilot.click(pilot.plan.rehearse)
    finally:
        town.leave()
    [(mission, simulate, shadow)] = pilot.flights
    assert (simulate, shadow) == (True, False)
    assert math.degrees(read_goal(mission.goals[0])[0].horizontal_fov_rad) == pytest.approx(106.26, abs=0.01)
    place = np.array(mission.simulator.photo_north_east_height_m) * [1, 1, -1]
    assert place == pytest.approx(town.view.pose.position, abs=0.01)
    scenery, takeoff = stage(mission.simulator)
    hover = takeoff.position - [0, 0, mission.flight.takeoff_height_m]
    assert math.dist(hover, place) > 9 and scenery.line_clearance_m(hover, place) > 2.8
    pilot.click(pilot.plan.connect_aircraft)
    assert "a real one" in pilot.sheet().content.text() and len(pilot.flights) == 1


def test_samples_are_shown_as_the_planner_gets_them(pilot, samples):
    readings = {
        "IMG_5195.HEIC": "39.051344, -94.288772, 260.6 m above sea level, facing 348.1° magnetic",
        "Landscape_6.jpg": "1800 \N{MULTIPLICATION SIGN} 1200",
        "RGBA_16__128x128.png": "flattened onto white",
    }
    pilot.drop(*(samples / "photos" / name for name in [*readings, "SOURCES.md"]))
    assert "SOURCES.md is not a JPEG" in pilot.sheet().content.text()
    pilot.click(pilot.sheet().buttons["OK"])
    pilot.wait_for_goals(len(readings))
    editor = pilot.plan.goals.editor
    for index, words in enumerate(readings.values()):
        pilot.plan.goals.list.select(index)
        assert words in editor.facts.text()
        assert editor.preview.image == QImage.fromData(to_jpeg(read_goal(pilot.mission.goals[index])[0].pixels))
    assert "too small" in editor.verdict.text()
    pilot.click(pilot.plan.rehearse)
    assert "not photographed in the simulator" in pilot.sheet().content.text() and not pilot.flights


def test_a_crop_leaves_the_centre_only_once_the_lens_is_known(pilot, opened, qtbot):
    editor = pilot.plan.goals.editor

    def drag_left_edge(to):
        qtbot.mousePress(editor.crop, LEFT, pos=editor.crop.at(editor.crop.crop[0], 0.5).toPoint())
        qtbot.mouseMove(editor.crop, editor.crop.at(to, 0.5).toPoint())
        qtbot.mouseRelease(editor.crop, LEFT)
        pilot.wait_for_goals(1)
        return pilot.mission.goals[0].crop

    assert drag_left_edge(0.2) == pytest.approx((0.2, 0, 0.8, 1), abs=0.01)
    pilot.type("Field of view", "90")
    assert drag_left_edge(0.5) == pytest.approx((0.5, 0, 0.8, 1), abs=0.01)
    assert f"{math.degrees(read_goal(pilot.mission.goals[0])[0].horizontal_fov_rad):.0f}° wide" in editor.view.text()
    pilot.click(pilot.plan.undo)
    pilot.click(pilot.plan.undo)
    assert pilot.mission.goals[0].horizontal_fov_deg is None
    pilot.click(pilot.plan.redo)
    assert editor.lens.value() == 90


def test_limits_are_typed_in_the_pilots_units_and_mistakes_stop_the_flight(pilot, opened, qtbot):
    before = opened.read_text()
    pilot.plan.tabs.setCurrentIndex(1)
    preferences.update(units="imperial")
    pilot.type("Ceiling", "20")
    assert "takeoff_height_m must be" in pilot.plan.advice.text() and not pilot.plan.rehearse.isEnabled()
    pilot.type("Ceiling", "100")
    qtbot.keyClick(pilot.plan, Qt.Key.Key_S, CTRL)
    pilot.wait(lambda: pilot.plan.saved.text() == "Saved")
    assert opened.read_text() == before.replace("ceiling_m = 50", "ceiling_m = 30.48")
    assert pilot.plan.limits.editor.fence.ceiling_m == 30.48


def test_no_work_is_lost_unasked(pilot, opened, tmp_path):
    assert pilot.plan.may_close()
    pilot.type("Mission name", "Mine")
    opened.write_text(theirs := opened.read_text() + "# Edited elsewhere.\n")
    assert not pilot.plan.may_close()
    pilot.click(pilot.sheet().buttons["Save"])
    pilot.click(pilot.sheet().buttons["Save as…"])
    chooser = pilot.sheet().findChild(QFileDialog)
    chooser.focusWidget().setText(str(tmp_path / "copy.toml"))
    chooser.accept()
    pilot.wait(pilot.plan.isHidden)
    assert (opened.read_text(), read_mission(tmp_path / "copy.toml").name) == (theirs, "Mine")


def test_a_new_mission_keeps_the_camera_but_is_never_a_simulator(pilot, opened):
    pilot.plan.draft.edit_section("vehicle", simulated=True)
    pilot.click(pilot.plan.filing.new_button)
    pilot.click(pilot.sheet().buttons["Discard"])
    mission = pilot.mission
    assert (mission.goals, mission.camera.horizontal_fov_deg, mission.vehicle.simulated) == ((), 106, False)
    assert pilot.plan.may_close()


def test_goals_are_pasted_found_in_the_library_and_put_in_order(pilot, opened, photo, qtbot):
    QGuiApplication.clipboard().setImage(QImage(str(photo)))
    qtbot.keyClick(pilot.plan, Qt.Key.Key_V, CTRL)
    pilot.wait_for_goals(2)
    QGuiApplication.clipboard().clear()
    pilot.click(pilot.plan.goals.list.earlier)
    assert pilot.mission.goals[0].name.startswith("Pasted")
    pilot.click(pilot.plan.goals.list.remove)
    pilot.plan.intake.library.add_file(photo, "North gate")
    library = pilot.source("Library")
    pilot.wait(lambda: len(library.shelf.entries) == 2)
    qtbot.keyClicks(library.search, "GATE")
    library.grid.selectAll()
    pilot.click(library.use)
    pilot.wait_for_goals(2)
    assert [goal.name for goal in pilot.mission.goals] == ["", "North gate"]


def test_a_phone_is_heard_only_while_its_code_shows(pilot, photo, monkeypatch):
    monkeypatch.setattr(inbox, "lan_address", lambda: "127.0.0.1")
    opening = pilot.source("Phone").inbox
    build_opener(ProxyHandler({})).open(f"{opening.url}photo?name=roof.jpg", photo.read_bytes(), PATIENCE_S).close()
    pilot.wait_for_goals(1)
    assert pilot.mission.goals[0].name == "roof"
    pilot.plan.tabs.setCurrentIndex(1)
    pilot.wait(lambda: not opening.is_open)


def test_only_fresh_video_can_be_photographed(pilot, example_mission, photo, monkeypatch):
    monkeypatch.setattr(devices, "list_cameras", list)
    pilot.plan.take(Briefing(mission=read_mission(example_mission), goals=[], log="", version=""))
    pilot.plan.take(Frame(received_s=time.monotonic() - 5, jpeg=photo.read_bytes()))
    camera = pilot.source("Camera")
    assert "stopped" in camera.picture.notice and not camera.shutter.isEnabled()
    pilot.plan.take(Frame(received_s=time.monotonic() + PATIENCE_S, jpeg=photo.read_bytes()))
    pilot.click(camera.shutter)
    pilot.wait_for_goals(1)
    assert read_photo(pilot.mission.goals[0].photo).tags.horizontal_fov_deg == 106


def test_a_webcam_is_photographed(pilot, tmp_path, photo, monkeypatch):
    with av.open(tmp_path / "webcam.mp4", "w") as file:
        stream = file.add_stream("libx264", 15, {"preset": "ultrafast"}, width=640, height=480)
        for frame in [av.VideoFrame.from_ndarray(from_jpeg(photo.read_bytes())) for _ in range(10)] + [None]:
            file.mux(stream.encode(frame))
    monkeypatch.setattr(devices, "list_cameras", lambda: [devices.UsbCamera("Lid", (tmp_path / "webcam.mp4").as_uri())])
    camera = pilot.source("Camera")
    pilot.wait(lambda: camera.cameras.count() == 2)
    camera.cameras.setCurrentIndex(1)
    pilot.click(camera.shutter)
    pilot.wait_for_goals(1)
    goal, _ = read_goal(pilot.mission.goals[0])
    assert goal.horizontal_fov_rad is None
    assert np.abs(goal.pixels.astype(int) - read_photo(photo).pixels).mean() < 8


def test_a_goal_comes_from_a_past_flight(pilot, tmp_path, example_mission, photo):
    log = tmp_path / "data" / "flights" / "yesterday.mcap"
    log.parent.mkdir(parents=True)
    with log.open("wb") as file:
        writer, small = LogWriter(file), to_jpeg(read_photo(photo, 320).pixels)
        writer.add(10**9, Briefing(mission=read_mission(example_mission), goals=[], log="", version=""))
        writer.add(2 * 10**9, PlanRequest(attempt=1, captured_s=0, odometry=Pose(0, 0, 0), jpeg=small))
        writer.add(3 * 10**9, Snapshot(goal=0, jpeg=photo.read_bytes()))
        writer.finish()
    past = pilot.source("Past flight")
    pilot.wait(past.use.isEnabled)
    pilot.click(past.next_snapshot)
    pilot.wait(lambda: past.picture.image.width() == 640)
    pilot.click(past.use)
    pilot.wait_for_goals(1)
    taken = read_photo(pilot.mission.goals[0].photo)
    assert (taken.size, taken.tags.horizontal_fov_deg) == ((640, 480), 106)
