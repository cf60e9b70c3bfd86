import errno
import os
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from groundstation import session
from groundstation.mission.files import read_mission
from groundstation.mission.goals import read_goal
from groundstation.mission.library import Library
from groundstation.mission.saving import MissionFile, save_mission
from groundstation.mission.schema import Fence, Flying, Goal, Mission, Zone
from planner.errors import InputError

TYPED = """\
# Tuesday's round.
name = "Round"

# Mind the wires.
[[goals]]
photo = 'a.jpg'   # from the gate

# Only if there is time.
[[goals]]
Photo = '.\\b.jpg'

[Flight]
SPEED_M_S = 1.50  # agreed with the owner

# The yard.
[[fence.keep_in]]
corners_m = [
    [-20, -40],  # by the road
    [90, -40],
    [90, 40],
]

# Ask before changing this.
[vehicle]
url = "auto"
"""
INLINE = 'goals = [{photo = "a.jpg"}, {photo = "b.jpg"}]  # both\nflight.speed_m_s = 3  # fast\nfence = {floor_m = 4}\n'


@pytest.fixture
def opened(tmp_path, example_mission):
    def write_and_open(text=TYPED):
        for name in ("a.jpg", "b.jpg"):
            shutil.copy(example_mission.with_suffix(".jpg"), tmp_path / name)
        (tmp_path / "round.toml").write_text(text)
        return MissionFile.read(tmp_path / "round.toml")

    return write_and_open


def saved_text(file, **changes):
    save_mission(file.mission.model_copy(update=changes), file.path, file)
    return file.path.read_text()


def test_saving_changes_only_what_was_edited(opened):
    file = opened()
    assert saved_text(file) == TYPED
    assert saved_text(file, flight=Flying(speed_m_s=3, on_arrival="land")) == TYPED.replace(
        "1.50  # agreed with the owner\n", '3  # agreed with the owner\non_arrival = "land"\n'
    )


def test_comments_move_and_go_with_their_goal(opened):
    file = opened()
    first, second = file.mission.goals
    text = saved_text(file, goals=(second.model_copy(update={"hold_s": 5.0}), first))
    assert "time.\n[[goals]]\nPhoto = '.\\b.jpg'\nhold_s = 5\n\n# Mind the wires.\n[[goals]]\nphoto = 'a.jpg'" in text
    assert "wires" not in saved_text(file, goals=(second,))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    text=st.sampled_from([TYPED, INLINE, TYPED.replace('"Round"', '"""Round\n[fence]\n"""')]),
    name=st.text(min_size=1, max_size=20),
    order=st.lists(st.integers(0, 1), min_size=1, max_size=4),
    crop=st.sampled_from([None, (0.1, 0.1, 0.9, 0.9)]),
    speed=st.floats(0.5, 4),
    zones=st.lists(st.floats(1, 9).map(lambda radius: Zone(centre_m=(50, 0), radius_m=radius)), max_size=3),
)
def test_what_is_saved_is_what_is_read(opened, text, name, order, crop, speed, zones):
    file = opened(text)
    goals = tuple(file.mission.goals[index].model_copy(update={"crop": crop, "name": name}) for index in order)
    changes = {"name": name, "goals": goals, "flight": Flying(speed_m_s=speed), "fence": Fence(keep_out=zones)}
    written = saved_text(file, **changes)
    assert read_mission(file.path) == file.mission.model_copy(update=changes)
    assert ("# fast" if text == INLINE else "# agreed with the owner") in written


def test_a_saved_folder_flies_anywhere(tmp_path, opened):
    library, file = Library(tmp_path / "library"), opened()
    extra = library.goal(library.add_file(tmp_path / "a.jpg", "North gate / 2"))
    (tmp_path / "stick" / "trip-photos").mkdir(parents=True)
    (tmp_path / "stick" / "trip-photos" / "a.jpg").write_text("another mission's")
    draft = file.mission.model_copy(update={"goals": (*file.mission.goals, extra)})
    save_mission(draft, tmp_path / "stick" / "trip.toml", file)
    (tmp_path / "stick").rename(tmp_path / "elsewhere")
    moved = MissionFile.read(tmp_path / "elsewhere" / "trip.toml")
    assert [goal.photo.name for goal in moved.mission.goals] == ["a-2.jpg", "b.jpg", "north-gate-2.jpg"]
    assert all(goal.photo.is_relative_to(moved.path.parent) and read_goal(goal) for goal in moved.mission.goals)
    assert (tmp_path / "elsewhere" / "trip-photos" / "a.jpg").read_text() == "another mission's"
    assert "# Mind the wires." in moved.text and "# from the gate" in moved.text


def test_a_failed_save_leaves_the_old_file(opened, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = opened()
    with pytest.raises(InputError, match="takeoff_height_m"):
        saved_text(file, fence=Fence(ceiling_m=5))
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space"):
        saved_text(file, name="Another")
    assert not file.has_changed_on_disk()
    assert sorted(path.name for path in file.path.parent.iterdir()) == ["a.jpg", "b.jpg", "round.toml"]


def test_a_new_file_states_its_limits(tmp_path, example_mission):
    saved = save_mission(Mission(goals=[Goal(photo=example_mission.with_suffix(".jpg"))]), tmp_path / "new.toml")
    assert '\n\n[[goals]]\nphoto = "new-photos/town.jpg"\n' in saved.text
    assert "\n\n[flight]\ntakeoff_height_m = 10\n" in saved.text
    assert read_mission(saved.path) == saved.mission


def test_the_examples_need_nothing_else(example_mission):
    for path in example_mission.parent.glob("*.toml"):
        assert all(read_goal(goal)[1] == [] for goal in read_mission(path).goals)


@pytest.mark.parametrize(("simulate", "planned_on"), [(True, None), (False, "planner")])
def test_only_a_rehearsal_goes_on_without_its_second_laptop(example_mission, monkeypatch, simulate, planned_on):
    monkeypatch.setattr(session, "paired", dict)
    monkeypatch.setattr(session, "Session", lambda mission, *_: SimpleNamespace(mission=mission, warnings=[]))
    opened = session.mission_session(read_mission(example_mission.with_stem("paper-aircraft")), simulate, False, None)
    assert (opened.mission.planner.laptop, bool(opened.warnings)) == (planned_on, simulate)
