"""Shows supervisors how to join."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from groundstation.messages import Invitation
from groundstation.ui.labels import button, column, label, row
from groundstation.ui.picture import Picture

_BEFORE = "A supervisor can watch and stop the flight from a phone or a laptop. Join the same network first."
_AFTER = "Scan this with a phone, or run the command on a laptop. Then have them press Abort once, as a test."


class InvitationCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.share, self._words = button("primary", "Add a supervisor"), label("muted", wraps=True)
        self._picture, self.code = Picture(), QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        layout = row(spacing=14)
        layout.addWidget(self._picture, 1)
        layout.addLayout(column(self._words, self.code, row(self.share, None), None, spacing=12), 1)
        self.setLayout(layout)
        self.show_invitation(None)

    def show_invitation(self, invitation: Invitation | None) -> None:
        self._words.setText(_AFTER if invitation else _BEFORE)
        self.share.setHidden(bool(invitation))
        self._picture.setVisible(bool(invitation))
        self.code.setVisible(bool(invitation))
        if invitation:
            self._picture.show_qr_code(invitation.page_url)
            self.code.setPlainText(f"python run.py supervise {invitation.pairing_code}")
