"""The settings page that pairs this laptop with one that plans for it."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from groundstation.link import laptops
from groundstation.ui.background import in_background
from groundstation.ui.labels import button, column, label, row, set_tone
from planner.errors import InputError

_HOW = (
    "A faster laptop on the same network can run the planner. Run “groundstation serve” on it, and enter the code "
    "that it shows. Then enter its name in the mission, under Runs on."
)


class LaptopsPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.code = QLineEdit(placeholderText="-".join(["XXXX"] * 8), maxLength=200)
        self.code.setAccessibleName("Pairing code")
        self.code.setMaximumWidth(520)
        self.code.returnPressed.connect(self._pair)
        self.pair = button("primary", "Pair", self._pair)
        self.outcome, self._list, self._holder = label("", wraps=True), QWidget(), column()
        entry = row(self.code, self.pair, None)
        entry.setStretch(0, 100)
        self.setLayout(
            column(
                label("title", "Second laptop"),
                label("muted", _HOW, wraps=True),
                label("caption", "PAIRING CODE"),
                entry,
                self.outcome,
                label("caption", "PAIRED"),
                self._holder,
                None,
                spacing=12,
            )
        )
        self._show_paired()

    def _pair(self) -> None:
        if self.pair.isEnabled():
            self.pair.setEnabled(False)
            self._say("", "Asking the other laptop…")
            in_background(self, partial(laptops.pair, self.code.text()), self._take, self._refuse)

    def _take(self, card: laptops.Card) -> None:
        self.code.clear()
        self.pair.setEnabled(True)
        self._say("good", f"Paired with {card.name}. It plans with {card.planner}.")
        self._show_paired()

    def _refuse(self, reason: str) -> None:
        self.pair.setEnabled(True)
        self._say("danger", reason)

    def _test(self, name: str) -> None:
        self._say("", f"Asking {name}…")
        in_background(
            self,
            partial(laptops.test, name),
            lambda card: self._say("good", f"{name} answers. It plans with {card.planner}."),
            partial(self._say, "danger"),
        )

    def _forget(self, name: str) -> None:
        try:
            laptops.forget(name)
            self._say("", f"Forgot {name}.")
        except InputError as error:
            self._say("danger", str(error))
        self._show_paired()

    def _say(self, tone: str, words: str) -> None:
        set_tone(self.outcome, tone)
        self.outcome.setText(words)

    def _show_paired(self) -> None:
        try:
            known = laptops.paired()
        except InputError as error:
            known = {}
            self._say("danger", str(error))
        lines = [
            row(
                button("small", "Test", partial(self._test, name)),
                button("small", "Forget", partial(self._forget, name)),
                label("heading", name),
                label("muted", pairing.host),
                None,
            )
            for name, pairing in known.items()
        ]
        self._list.deleteLater()
        self._list = QWidget()
        self._list.setLayout(column(*lines or [row(label("muted", "None. Missions plan on this laptop."))]))
        self._holder.addWidget(self._list)
