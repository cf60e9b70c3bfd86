"""Shows supervisors how to join."""

import io

import segno
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from groundstation.messages import Invitation
from groundstation.ui.labels import label


class InvitationCard(QWidget):
    """It takes the goal photo's place and is no dialog, so it cannot come between the pilot and Abort."""

    def __init__(self) -> None:
        super().__init__()
        self._picture, self.code = label("qr"), QLineEdit(readOnly=True)
        self._picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = QVBoxLayout(self)
        for widget in (
            label("caption", "SCAN WITH THE SUPERVISOR'S PHONE"),
            self._picture,
            label("caption", "OR RUN ON A SECOND LAPTOP"),
            self.code,
        ):
            layout.addWidget(widget)

    def show_invitation(self, invitation: Invitation) -> None:
        png = io.BytesIO()
        segno.make(invitation.page_url, error="l").save(png, kind="png", scale=4)
        self._picture.setPixmap(QPixmap.fromImage(QImage.fromData(png.getvalue())))
        self.code.setText(f"python run.py supervise {invitation.pairing_code}")
        self.code.setCursorPosition(0)
