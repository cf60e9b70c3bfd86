"""`bench library`: the library's page, with 1,000 goals in it."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from groundstation.mission.disk import copy_file
from groundstation.mission.library import Library
from groundstation.ui import theme
from groundstation.ui.plan.draft import Draft
from groundstation.ui.plan.filing import EXAMPLES
from groundstation.ui.plan.intake import Intake
from groundstation.ui.plan.sources.library import LibrarySource

_GOALS, _SCROLLS = 1000, 40


def time_library() -> dict[str, float]:
    application = QApplication.instance() or QApplication(["Groundstation", "-platform", "offscreen"])
    theme.apply()

    def seconds_for(act: Callable[[], object]) -> float:
        started_s = time.perf_counter()
        act()
        while not page.shelf.entries:
            application.processEvents()
            time.sleep(0.001)
        page.grab()
        return time.perf_counter() - started_s

    with tempfile.TemporaryDirectory() as folder:
        library, draft = Library(Path(folder)), Draft(application)
        first = library.add_file(EXAMPLES / "town.jpg")
        for number in range(1, _GOALS):
            entry = library.rename(first.model_copy(update={"sha256": f"{number:064x}"}), f"Goal {number}")
            copy_file(library.thumbnail(first), library.thumbnail(entry))
        page = LibrarySource(draft, Intake(draft, library))
        page.resize(1030, 480)
        opening_s, bar = seconds_for(page.show), page.grid.verticalScrollBar()
        scrolls_s = [seconds_for(lambda: bar.setValue(bar.value() + bar.pageStep())) for _ in range(_SCROLLS)]
        searching_s = seconds_for(lambda: page.search.setText("goal 7"))
    return {"open": opening_s, "scroll": float(np.percentile(scrolls_s, 95)), "search": searching_s}
