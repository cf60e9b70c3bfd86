"""Takes a goal photo with the aircraft's camera, or with one on this laptop."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from groundstation.messages import Briefing, CameraTrouble, Frame, Message
from groundstation.mission.photos import WORKING_PX, to_jpeg
from groundstation.mission.schema import Mission
from groundstation.ui.background import in_background
from groundstation.ui.labels import button, column, label, row
from groundstation.ui.picture import Picture
from groundstation.ui.plan.intake import Intake, stamped

if TYPE_CHECKING:
    from groundstation.video.feed import Feed

_FRESH_S = 1.0
_REFRESH_MS = 66
_AIRCRAFT_HELP = "Carry or fly the aircraft to the place. Its lens is saved with the photo."
_WEBCAM_HELP = "This camera's lens is unknown, so the planner estimates it."


@dataclass
class LiveVideo:
    """The newest picture of one camera."""

    frame: Frame | None = None
    trouble: str = ""
    mission: Mission | None = None
    """Whose camera it is. None is one on this laptop."""

    def take(self, message: Message) -> None:
        match message:
            case Briefing(mission=mission):
                self.frame, self.trouble, self.mission = None, "", mission
            case Frame():
                self.frame, self.trouble = message, ""
            case CameraTrouble(reason=reason):
                self.trouble = reason

    @property
    def is_fresh(self) -> bool:
        return bool(self.frame and time.monotonic() - self.frame.received_s < _FRESH_S)


class CameraSource(QWidget):
    def __init__(self, aircraft: LiveVideo, intake: Intake) -> None:
        super().__init__()
        self._aircraft = self._video = aircraft
        self._intake = intake
        self._feed: Feed | None = None
        self._shown: Frame | None = None
        self.cameras, self.picture, self._help = QComboBox(), Picture(), label("muted", wraps=True)
        self.cameras.setAccessibleName("Camera")
        self.cameras.setMinimumWidth(320)
        self.cameras.addItem("The aircraft's camera")
        self.shutter = button("primary", "Take the photo", self._photograph)
        search = button("", "Look for webcams", self._list_webcams)
        self.setLayout(column(row(self.cameras, search, None), self.picture, footer := row(self._help, self.shutter)))
        footer.setStretch(0, 1)
        self._refresh = QTimer(self, interval=_REFRESH_MS)
        self._refresh.timeout.connect(self._show)
        self.cameras.currentIndexChanged.connect(self._switch)

    def showEvent(self, _: QShowEvent) -> None:
        self._refresh.start()
        self._list_webcams()
        self._show()

    def hideEvent(self, _: QHideEvent) -> None:
        """A webcam is on only while it shows. A flight may need the same capture stick."""
        self._refresh.stop()
        self.cameras.setCurrentIndex(0)

    def _list_webcams(self) -> None:
        def find() -> dict[str, str]:
            from groundstation.video.devices import list_cameras  # FFmpeg would slow the window's start.

            return {camera.url: camera.name for camera in list_cameras()}

        def take(found: dict[str, str]) -> None:
            for url, name in found.items():
                if self.cameras.findData(url) < 0:
                    self.cameras.addItem(name, url)

        in_background(self, find, take, self._help.setText)

    def _switch(self) -> None:
        if self._feed:
            self._feed.close()
        self._feed, self._video = None, self._aircraft
        if url := self.cameras.currentData():
            from groundstation.video.feed import Feed

            self._feed, self._video = feed, video = Feed(url), LiveVideo()
            in_background(self, lambda: _watch(feed, video), bool, lambda why: video.take(CameraTrouble(reason=why)))
        self._show()

    def _show(self) -> None:
        video = self._video
        if video.frame is not self._shown:
            self._shown = video.frame
            self.picture.show_encoded(self._shown.jpeg if self._shown else b"")
        waiting = "Waiting for video" if self._feed or video.mission else "No aircraft is connected"
        self.picture.set_notice("" if video.is_fresh else "The video has stopped" if video.frame else waiting)
        self.shutter.setEnabled(video.is_fresh)
        self._help.setText(video.trouble or (_WEBCAM_HELP if self._feed else _AIRCRAFT_HELP))

    def _photograph(self) -> None:
        if self._shown and self._video.mission:
            self._intake.add_frame(self._shown.jpeg, stamped("Aircraft"), self._video.mission)
        elif self._shown:
            self._intake.add_jpeg(self._shown.jpeg, stamped("Webcam"))


def _watch(feed: "Feed", video: LiveVideo) -> None:
    from groundstation.video import coding, receiver

    reduced, shown_s = receiver.Reducer(WORKING_PX), 0.0
    for item in feed:
        if not isinstance(item, coding.Picture):
            video.take(item)
        elif item.received_s - shown_s > _REFRESH_MS / 1000:
            shown_s = item.received_s
            video.take(Frame(received_s=shown_s, jpeg=to_jpeg(reduced(item.frame))))
