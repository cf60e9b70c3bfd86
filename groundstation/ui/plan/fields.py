"""Editors that each show one value and report every change at once, so that no click can leave one unsaved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from groundstation.mission.schema import MAX_NAME_LENGTH, Section
from groundstation.ui import preferences
from groundstation.ui.labels import label, plain_tip
from groundstation.ui.plan.draft import Draft
from groundstation.ui.units import Unit

_UNBOUNDED = 1000


@dataclass(frozen=True)
class Binding:
    draft: Draft
    key: str
    section: Callable[[], Section | None]
    write: Callable[[Any], object]

    @classmethod
    def to(cls, draft: Draft, path: str) -> "Binding":
        """`path` is as in the file, such as flight.speed_m_s."""
        section, key = path.split(".")
        return cls(
            draft,
            key,
            lambda: getattr(draft.mission, section),
            lambda value: draft.edit_section(section, path, **{key: value}),
        )

    def read(self) -> Any:
        return getattr(self.section(), self.key, None)

    def bounds(self) -> tuple[float, float]:
        section = self.section()
        rules = type(section).model_fields[self.key].metadata if section else []
        found = {side: getattr(rule, side) for rule in rules for side in ("ge", "le") if hasattr(rule, side)}
        return found.get("ge", 0), found.get("le", _UNBOUNDED)


class NumberField(QDoubleSpinBox):
    def __init__(
        self,
        binding: Binding,
        unit: Callable[[], Unit] | str,
        decimals: int = 0,
        unset: tuple[str, float] | None = None,
    ) -> None:
        """With `unset`, zero stands for no value. It gives the words for that, and the value of the first step up."""
        super().__init__(decimals=decimals)
        self.setSpecialValueText(unset[0] if unset else "")
        self._binding, self._unset = binding, unset
        self._unit = (lambda: Unit(unit, 1.0)) if isinstance(unit, str) else unit
        self.setSingleStep(1 if decimals < 2 else 0.01)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.valueChanged.connect(self._write)
        binding.draft.changed.connect(self.refresh)
        preferences.changed.connect(self.refresh)
        self._written: object = ...
        self.refresh()

    def refresh(self) -> None:
        unit, (low, high), value = self._unit(), self._binding.bounds(), self._binding.read()
        if self._written == value:
            return  # It would retype the number under the pilot's cursor.
        with QSignalBlocker(self):
            self.setSuffix(" " * unit.symbol[:1].isalpha() + unit.symbol)
            self.setRange(0 if self._unset else low / unit.in_si, high / unit.in_si)
            self.setValue((value or 0) / unit.in_si)

    def stepBy(self, steps: int) -> None:
        scale = self._unit().in_si
        if self._unset and not self.value() and steps > 0:
            self.setValue(self._unset[1] / scale)
        elif self._unset and (self.value() + steps) * scale < self._binding.bounds()[0]:
            self.setValue(0)
        else:
            super().stepBy(steps)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Typing then replaces a word such as Automatic. It waits for the click, which would undo the selection."""
        super().focusInEvent(event)
        QTimer.singleShot(0, self, self.selectAll)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling a page must not change a limit."""
        event.ignore()

    def _write(self, shown: float) -> None:
        (low, high), value = self._binding.bounds(), round(shown * self._unit().in_si, 3)
        if self._unset:
            self._written = min(value, high) or None
        else:
            self._written = min(max(value, low), high)  # Feet do not round to the very bound.
        self._binding.write(self._written)
        self._written = ...


class TextField(QLineEdit):
    def __init__(self, binding: Binding, hint: str = "", empty: str | None = "", length: int = MAX_NAME_LENGTH) -> None:
        super().__init__(placeholderText=hint, maxLength=length)
        self._binding = binding
        self.textEdited.connect(lambda text: binding.write(text or empty))
        binding.draft.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        if (text := self._binding.read() or "") != self.text():
            self.setText(text)
            self.setCursorPosition(0)


class ChoiceField(QComboBox):
    def __init__(self, binding: Binding, options: Mapping[Any, str]) -> None:
        super().__init__()
        self._binding, self._values = binding, list(options)
        self.addItems(list(options.values()))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.activated.connect(lambda index: binding.write(self._values[index]))
        binding.draft.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        self.setCurrentIndex(self._values.index(self._binding.read()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def form(*rows: tuple[str, QWidget] | tuple[str, QWidget, str]) -> QWidget:
    """Each row is a title, its editor, and perhaps a tip."""
    widget = QWidget()
    layout = QFormLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(7)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for title, editor, *tip in rows:
        name = label("", title)
        name.setMinimumWidth(112)
        editor.setAccessibleName(title)
        editor.setToolTip(plain_tip("".join(tip)))
        layout.addRow(name, editor)
    return widget
