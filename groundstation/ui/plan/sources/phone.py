"""Shows the code by which a phone sends photos. The laptop listens only while it shows."""

from pathlib import PurePosixPath

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from groundstation.link.inbox import OPEN_S, Inbox
from groundstation.mission.library import Entry
from groundstation.mission.photos import read_photo
from groundstation.ui.labels import button, column, label, row
from groundstation.ui.picture import Picture
from groundstation.ui.plan.intake import Intake, stamped
from planner.errors import InputError

_STEPS = (
    "1.  Join this laptop's Wi-Fi or hotspot. It needs no internet.",
    "2.  Scan the code with the phone's camera.",
    "3.  Take or choose photos. Each becomes a goal.",
)


class PhoneSource(QWidget):
    _received = Signal(Entry)

    def __init__(self, intake: Intake) -> None:
        super().__init__()
        self._intake = intake
        self.inbox: Inbox | None = None
        self.code, self.address, self.problem = Picture(), label("muted"), label("problem", wraps=True)
        self.code.setFixedSize(340, 340)
        self.address.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        terms = (
            f"The code serves one phone, while this page is open, for {OPEN_S / 60:.0f} minutes at most. "
            "It gives no control of the aircraft. Photos travel unencrypted, so use a network that you trust."
        )
        words = column(
            None,
            label("title", "Send photos from a phone"),
            *(label("", step) for step in _STEPS),
            label("muted", terms, wraps=True),
            self.address,
            self.problem,
            row(button("", "New code", self._open), None),
            None,
            spacing=12,
        )
        self.setLayout(row(None, self.code, words, None, spacing=28))
        self._expiry = QTimer(self, singleShot=True, interval=round(OPEN_S * 1000))
        self._expiry.timeout.connect(lambda: self._close("The code has run out."))
        self._received.connect(self._add)

    def showEvent(self, _: QShowEvent) -> None:
        self._open()

    def hideEvent(self, _: QHideEvent) -> None:
        self._close("")

    def _open(self) -> None:
        self._close("")
        try:
            self.inbox = Inbox(self._store)
        except InputError as error:
            self._close(str(error))
            return
        self.code.show_qr_code(self.inbox.url)
        self.code.set_notice("")
        self.address.setText(self.inbox.url)
        self._expiry.start()

    def _close(self, why: str) -> None:
        if self.inbox:
            self.inbox.close()
        self.inbox = None
        self._expiry.stop()
        self.code.show_encoded(b"")
        self.code.set_notice("No code")
        self.address.clear()
        self.problem.setText(why)

    def _store(self, photo: bytes, name: PurePosixPath) -> list[str]:
        """On the inbox's thread. An iPhone calls every new photo image.jpg."""
        library = self._intake.library
        entry = library.add_bytes(photo, stamped("Phone") if name.stem in ("", "image") else name.stem, name.suffix)
        self._received.emit(entry)
        return read_photo(library.original(entry)).warnings

    def _add(self, entry: Entry) -> None:
        self._intake.add_entry(entry, shows=False)
