"""The settings page that shows the mission's camera, and measures its lens and its delay."""

import time
from collections.abc import Callable
from functools import partial

from pydantic import ValidationError
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QImage, QPainter, QPen
from PySide6.QtWidgets import QMenu, QProgressBar, QWidget

from groundstation.flight.conditions import VIDEO_GAP_S
from groundstation.mission.schema import Camera
from groundstation.ui import theme
from groundstation.ui.background import in_background
from groundstation.ui.labels import button, column, label, row, set_tone
from groundstation.ui.picture import Picture
from groundstation.ui.plan.draft import Draft
from groundstation.ui.plan.fields import Binding, TextField
from groundstation.video.calibration.delay import DelayCalibration
from groundstation.video.calibration.guidance import Calibration, Grey
from groundstation.video.calibration.lens import LensCalibration
from groundstation.video.calibration.viewing import Viewing
from groundstation.video.devices import UsbCamera, list_cameras

_JOBS: dict[str, Callable[[], Calibration | None]] = {
    "Show picture": lambda: None,
    "Calibrate lens": LensCalibration,
    "Calibrate delay": DelayCalibration,
}
_INTRODUCTION = (
    "Take the propellers off, and disconnect in Fly so that the camera is free. "
    "To calibrate, you will point the camera at this screen. Use the link and the picture size that you will fly with."
)


def _image(pixels: Grey) -> QImage:
    kind = QImage.Format.Format_RGB888 if pixels.ndim == 3 else QImage.Format.Format_Grayscale8
    return QImage(pixels.tobytes(), pixels.shape[1], pixels.shape[0], pixels[0].size, kind).copy()


class _Preview(Picture):
    seen: tuple[tuple[float, float], ...] = ()

    def paint_over(self, painter: QPainter, frame: QRectF) -> None:
        painter.setPen(QPen(QColor(theme.DARK.good), 3))
        painter.drawPoints([frame.topLeft() + QPointF(x * frame.width(), y * frame.height()) for x, y in self.seen])


class CameraPage(QWidget):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, self._camera = draft, draft.mission.camera
        self.viewing: Viewing | None = None
        self._pattern: Grey | None = None
        self.address = TextField(Binding.to(draft, "camera.url"), "rtp://0.0.0.0:5600", length=2000)
        self.address.setAccessibleName("Camera address")
        self.usb = button("", "USB cameras…", lambda: in_background(self, list_cameras, self._offer, self._refuse))
        self.jobs = {title: button("", title, partial(self._toggle, title)) for title in _JOBS}
        self.stage, self.preview = Picture(), _Preview()
        self.advice, self.summary, self.progress = label("", wraps=True), label("muted", wraps=True), QProgressBar()
        self.use = button("primary", "Use in this mission", self._use)
        self._lay_out()
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._refresh)
        draft.changed.connect(self._follow_draft)
        self._follow_draft()
        self._stop()

    def hideEvent(self, _: QHideEvent) -> None:
        """A flight will need the camera. A result waits to be used."""
        if not self.use.isEnabled():
            self._stop()

    def _lay_out(self) -> None:
        for job in self.jobs.values():
            job.setCheckable(True)
        self.progress.setTextVisible(False)
        self.progress.setFixedHeight(8)
        self.preview.setFixedHeight(140)
        side = QWidget()
        side.setFixedWidth(240)
        parts = self.preview, self.progress, self.advice, self.use, None, label("caption", "THIS MISSION'S CAMERA")
        side.setLayout(column(*self.jobs.values(), *parts, self.summary))
        self.setLayout(column(row(label("title", "Camera"), self.address, self.usb, spacing=12), row(self.stage, side)))

    def _follow_draft(self) -> None:
        camera = self._draft.mission.camera
        lens = "corrected for distortion" if any(camera.distortion) else "not corrected for distortion"
        self.summary.setText(
            f"{camera.horizontal_fov_deg:g}° wide, {lens}. Tilted {camera.tilt_deg:g}°. "
            f"{1000 * camera.delay_s:.0f} ms late."
        )
        if camera != self._camera:
            self._camera = camera
            self._stop()

    def _offer(self, cameras: list[UsbCamera]) -> None:
        if not cameras:
            self._refuse("No USB camera was found.")
            return
        menu = QMenu(self)
        for each in cameras:
            menu.addAction(each.name.replace("&", "&&"), partial(self._draft.edit_section, "camera", url=each.url))
        menu.popup(self.usb.mapToGlobal(self.usb.rect().bottomLeft()))

    def _toggle(self, title: str) -> None:
        is_wanted = self.jobs[title].isChecked()
        self._stop()
        if not is_wanted:
            return
        try:
            camera = Camera.model_validate(dict(self._camera))
        except ValidationError as error:
            self._refuse(f"The camera cannot be opened: {error.errors()[0]['msg'].removeprefix('Value error, ')}.")
            return
        self.viewing = Viewing(camera, _JOBS[title]())
        self.jobs[title].setChecked(True)
        for part in self.preview, self.progress:
            part.setVisible(bool(self.viewing.calibration))
        self._timer.start()

    def _stop(self) -> None:
        if self.viewing:
            self.viewing.close()
        self.viewing = self._pattern = None
        self._timer.stop()
        for job in self.jobs.values():
            job.setChecked(False)
        for picture in self.stage, self.preview:
            picture.image = QImage()
        for part in self.preview, self.progress, self.use:
            part.hide()
        self.use.setEnabled(False)
        self.stage.set_notice("Choose Show picture, or a calibration")
        self._say(_INTRODUCTION)

    def _refresh(self) -> None:
        assert self.viewing
        viewing, now_s, guidance = self.viewing, time.monotonic(), self.viewing.guidance
        window = self.preview if viewing.calibration else self.stage
        is_live = viewing.picture is not None and now_s - viewing.seen_s < VIDEO_GAP_S
        if viewing.calibration:
            self._show_pattern(viewing.calibration.pattern(now_s))
        if viewing.picture is not None:
            window.image = _image(viewing.picture)
        window.set_notice("" if is_live else "No video")
        self.preview.seen = guidance.seen if guidance else ()
        self.progress.setValue(round(100 * guidance.share_done) if guidance else 0)
        if guidance and guidance.settings:
            self._timer.stop()
            self._say(guidance.words, "good")
            self.use.setEnabled(True)
            self.use.show()
        elif not is_live:
            self._say(viewing.trouble or "Waiting for video. Check the sender and the address.", "caution")
        else:
            self._say(guidance.words if guidance else "The camera sends {} x {} pixels.".format(*viewing.size))

    def _show_pattern(self, pattern: Grey) -> None:
        if pattern is not self._pattern:
            self._pattern, self.stage.image = pattern, _image(pattern)
            self.stage.set_notice("")
            self.stage.repaint()  # Now, since the time of each code has been noted.

    def _use(self) -> None:
        assert self.viewing and self.viewing.guidance
        self._draft.edit_section("camera", **self.viewing.guidance.settings)
        self._stop()
        self._say("The mission has the result. Save it in Plan.", "good")

    def _refuse(self, reason: str) -> None:
        self._say(reason, "danger")

    def _say(self, words: str, tone: str = "") -> None:
        self.advice.setText(words)
        set_tone(self.advice, tone)
