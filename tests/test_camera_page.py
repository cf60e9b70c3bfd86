"""The camera page, worked by clicks, with a camera that really films it."""

import socket
import time
from collections import deque

import numpy as np
import pytest
from cameras import mjpeg_camera, rtp_camera
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QImage

from groundstation.link.processes import LOOPBACK, free_port
from groundstation.mission.photos import to_jpeg
from groundstation.ui.camera import CameraPage
from groundstation.ui.plan.draft import Draft

PATIENCE_MS = 60_000


@pytest.fixture
def page(qtbot, qapp):
    draft = Draft(qapp)
    page = CameraPage(draft)
    page.draft = draft
    qtbot.addWidget(page)
    page.resize(700, 450)
    page.show()
    return page


def start(qtbot, page, url, job):
    page.address.selectAll()
    qtbot.keyClicks(page.address, url)
    qtbot.mouseClick(page.jobs[job], Qt.MouseButton.LeftButton)


def test_the_picture_shows_freezes_visibly_and_leaves_the_port_free(qtbot, page):
    port = free_port(socket.SOCK_DGRAM)
    start(qtbot, page, f"rtp://{LOOPBACK}:{port}", "Show picture")
    with rtp_camera(port):
        qtbot.waitUntil(lambda: "256 x 128" in page.advice.text() and not page.stage.notice, timeout=PATIENCE_MS)
    qtbot.waitUntil(lambda: page.stage.notice == "No video", timeout=PATIENCE_MS)
    page.hide()

    def is_free():
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
            try:
                other.bind((LOOPBACK, port))
            except OSError:
                return False
        return True

    qtbot.waitUntil(is_free, timeout=PATIENCE_MS)


def test_a_mistyped_address_is_explained(qtbot, page):
    start(qtbot, page, "10.0.0.2", "Show picture")
    assert "give an address such as" in page.advice.text() and not page.jobs["Show picture"].isChecked()


def test_a_measured_delay_reaches_the_mission_and_can_be_undone(qtbot, page):
    screens = deque([(0.0, to_jpeg(np.zeros((9, 9, 3), np.uint8)))], maxlen=200)

    def film():
        image = page.stage.grab().toImage().scaled(192, 160).convertToFormat(QImage.Format.Format_RGB888)
        screens.appendleft((time.monotonic(), to_jpeg(np.array(image.constBits(), np.uint8).reshape(160, 192, 3))))

    def late(*_):
        return next((jpeg for at_s, jpeg in screens.copy() if at_s < time.monotonic() - 0.4), screens[-1][1])

    shutter = QTimer(page, interval=15)
    shutter.timeout.connect(film)
    shutter.start()
    with mjpeg_camera(late, count=10_000) as url:
        start(qtbot, page, url, "Calibrate delay")
        qtbot.waitUntil(page.use.isVisible, timeout=PATIENCE_MS)
    qtbot.mouseClick(page.use, Qt.MouseButton.LeftButton)
    assert 0.38 < page.draft.mission.camera.delay_s < 0.7  # A busy machine adds its own.
    page.draft.undo()
    assert page.draft.mission.camera.delay_s == 0.2
