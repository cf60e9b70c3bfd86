"""The window, fed messages."""

import pytest
from PySide6.QtCore import Qt

from groundstation.flight.conditions import Condition
from groundstation.messages import (
    Action,
    AutopilotText,
    Briefing,
    Command,
    Invitation,
    Phase,
    Progress,
    Status,
    Welcome,
)
from groundstation.mission.files import read_mission
from groundstation.ui import controls
from groundstation.ui.window import Window

LEFT = Qt.MouseButton.LeftButton
IN_THE_AIR = (Action.RESUME, Action.ABORT, Action.LAND, Action.RETRACE, Action.KILL)


@pytest.fixture
def window(qtbot, monkeypatch):
    monkeypatch.setattr(controls, "KILL_HOLD_MS", 200)
    monkeypatch.setattr("groundstation.ui.fly.place._CORE_SILENCE_S", 60)
    window = Window()
    window.sent = []
    window.commanded.connect(window.sent.append)
    with qtbot.waitActive(window):
        window.show()
    yield window
    window.hide()


def show(qtbot, window, **fields):
    usual = {"phase": Phase.HOLDING, "outcome": "aborted", "checks": (), "actions": IN_THE_AIR, "takeoff": None}
    window.take(Status(**usual | fields, reason="shown", path=(), flown_m=0))
    qtbot.waitUntil(lambda: window.fly.reason.text() == "shown")


def test_escape_and_the_press_of_the_button_abort_even_before_any_status(qtbot, window):
    qtbot.keyClick(window, Qt.Key.Key_Escape)
    qtbot.mousePress(window.abort, LEFT)
    assert window.sent == [Command(action=Action.ABORT)] * 2


def test_kill_needs_holding(qtbot, window):
    show(qtbot, window)
    qtbot.mouseClick(window.fly.controls.kill, LEFT)
    qtbot.wait(400)
    assert window.sent == []
    qtbot.mousePress(window.fly.controls.kill, LEFT)
    qtbot.waitUntil(lambda: window.sent == [Command(action=Action.KILL)])


def test_only_warnings_can_be_overridden(qtbot, window):
    checks = Condition.NO_VIDEO.check, Condition.STICKS_IGNORED.check
    show(qtbot, window, phase=Phase.ON_GROUND, outcome=None, checks=checks, actions=(Action.SET_PARAMETERS,))
    (override,) = window.fly.checklist.overrides.values()
    for button in (window.fly.controls.buttons[Action.START], override, window.fly.set_parameters):
        qtbot.mouseClick(button, LEFT)
    assert window.sent == [
        Command(action=Action.OVERRIDE, check="sticks_ignored"),
        Command(action=Action.SET_PARAMETERS),
    ]


def test_a_supervisor_sees_only_their_own_actions(qtbot, window):
    window.take(Welcome(supervisor="Supervisor 1"))
    show(qtbot, window, latched_by=("Supervisor 1",), last_action=(Action.ABORT, Progress.PENDING))
    visible = {action for action, button in window.fly.controls.buttons.items() if button.isVisible()}
    assert visible == {Action.LAND, Action.RELEASE}
    assert not window.fly.controls.kill.isVisible()
    assert window.fly.progress.text() == "Abort: pending"


def test_sharing_shows_the_invitation(qtbot, window):
    qtbot.mouseClick(window.fly.share, LEFT)
    window.take(Invitation(page_url="http://127.0.0.1:1/secret", pairing_code="ABCD"))
    assert window.sent == [Command(action=Action.SHARE)]
    assert window.fly.invitation.isVisible()
    assert window.fly.invitation.code.text().endswith("supervise ABCD")


def test_markup_stays_text_and_a_real_flight_keeps_the_window_open(qtbot, window, example_mission):
    window.take(Briefing(mission=read_mission(example_mission), goals=[{"jpeg": b""}], log="", version=""))
    window.take(AutopilotText(text="<b>hello</b>", is_warning=True))
    show(qtbot, window)
    assert (window.fly.note.text(), window.fly.note.textFormat()) == ("PX4: <b>hello</b>", Qt.TextFormat.PlainText)
    assert not window.close()
