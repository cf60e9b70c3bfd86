"""Shows supervisors how to join."""

import io

import segno
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from groundstation.messages import Invitation
from groundstation.ui.labels import label, panel
from groundstation.ui.picture import Picture


class InvitationCard(QWidget):
    """It takes the goal photo's place and is no dialog, so it cannot come between the pilot and Abort."""

    def __init__(self) -> None:
        super().__init__()
        self._picture, self.code = Picture(), QLineEdit(readOnly=True)
        self.code.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        caption = label("caption", "SUPERVISORS: SCAN WITH A PHONE, OR RUN THE COMMAND ON A LAPTOP")
        layout.addWidget(panel(caption, self._picture, self.code))

    def show_invitation(self, invitation: Invitation) -> None:
        png = io.BytesIO()
        segno.make(invitation.page_url, error="l").save(png, kind="png", scale=8)
        self._picture.show_encoded(png.getvalue())
        self.code.setText(f"python run.py supervise {invitation.pairing_code}")
        self.code.setCursorPosition(0)
