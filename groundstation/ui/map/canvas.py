"""What both maps share: panning and zooming, the offline map, the grid and the scale bar."""

import math
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from groundstation.mission.globe import Degrees, Projection
from groundstation.mission.maps import OfflineMap
from groundstation.ui import dialogs, preferences, theme, units
from groundstation.ui.background import in_background
from groundstation.ui.labels import button, column, row
from groundstation.ui.map.sketch import Sketch, faded
from groundstation.ui.map.tiles import Tiles
from planner.interface import Array

ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_ZOOM_KEYS = {Qt.Key.Key_Plus: 0.5, Qt.Key.Key_Equal: 0.5, Qt.Key.Key_Minus: 2.0}
_NARROWEST_M, _WIDEST_M = 4.0, 4e7
_GRID_PX, _REDRAW_MS = 50, 66


class Canvas(pg.GraphicsView):
    """x is metres east and y is metres north. A subclass draws under and over the items of `box`."""

    def __init__(self) -> None:
        super().__init__(background=None)
        self.box = pg.ViewBox(lockAspect=True, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.box.setLimits(minYRange=_NARROWEST_M, maxYRange=_WIDEST_M)
        self.setCentralItem(self.box)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumSize(160, 110)
        self.tiles = Tiles()
        self.projection: Projection | None = None
        self.projection_offset = self.grid_origin = (0.0, 0.0)
        self.orientation = "North is up"
        self._redrawing = QTimer(self, singleShot=True, interval=_REDRAW_MS)
        self._redrawing.timeout.connect(self.refresh)

        self.map_button = button("small", "Map…", self._offer_maps, "Choose an offline map (MBTiles)")
        zoom_in = button("small", "+", lambda: self.zoom(0.5), "Zoom in")
        zoom_out = button("small", "\N{MINUS SIGN}", lambda: self.zoom(2), "Zoom out")
        self.tools = row(None, self.map_button, zoom_out, zoom_in, spacing=4)
        layout = column(self.tools, None)
        layout.setContentsMargins(6, 6, 6, 6)
        self.setLayout(layout)
        self.box.sigRangeChanged.connect(self._repaint)
        preferences.changed.connect(self._follow_preferences)
        self._follow_preferences()
        self.frame([(0, 0)], 30)

    def draw_under(self, sketch: Sketch) -> None: ...

    def draw_over(self, sketch: Sketch) -> None: ...

    def refresh(self) -> None:
        self._repaint()

    def refresh_soon(self) -> None:
        """However fast messages come, the map is drawn 15 times a second at most."""
        if not self._redrawing.isActive():
            self._redrawing.start()

    def frame(self, places: ArrayLike, margin_m: float) -> None:
        corners = np.reshape(places, (-1, 2))
        (west, south), (east, north) = corners.min(0) - margin_m, corners.max(0) + margin_m
        self.box.setRange(xRange=(west, east), yRange=(south, north), padding=0)

    def zoom(self, factor: float) -> None:
        self.box.scaleBy((factor, factor))

    def pan(self, by_m: Array) -> None:
        self.box.translateBy(tuple(by_m))

    @property
    def metres_a_pixel(self) -> float:
        return self.box.viewRect().width() / max(self.width(), 1)

    @property
    def centre(self) -> Array:
        return np.mean(self.box.viewRange(), axis=1)

    @property
    def centre_deg(self) -> Degrees | None:
        return self.projection.place(*(self.centre - self.projection_offset).tolist()) if self.projection else None

    def place_at(self, pixel: QPointF) -> Array:
        return self.centre + np.multiply(
            (pixel.x() - self.width() / 2, self.height() / 2 - pixel.y()), self.metres_a_pixel
        )

    def open_map(self, path: Path) -> None:
        """It becomes this laptop's map, once it is known to be one."""

        def adopt(checked: OfflineMap) -> None:
            checked.close()
            preferences.update(offline_map=path.resolve())
            if checked.warnings:
                dialogs.tell(self, f"About {checked.name}", "\n\n".join(checked.warnings))

        in_background(self, lambda: OfflineMap(path), adopt, lambda why: dialogs.tell(self, "Not a map", why))

    def map_changed(self) -> None:
        self.refresh_soon()

    def close(self) -> bool:
        """pyqtgraph's own would delete the items, which a pending redraw still needs."""
        return QWidget.close(self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if direction := ARROWS.get(Qt.Key(event.key())):
            self.pan(np.multiply(direction, 40 * self.metres_a_pixel))
        elif factor := _ZOOM_KEYS.get(Qt.Key(event.key())):
            self.zoom(factor)
        else:
            event.ignore()

    def drawBackground(self, painter: QPainter, _: QRectF) -> None:
        sketch = self._sketch(painter)
        painter.fillRect(sketch.frame, QColor(theme.colours().panel))
        if self.projection:
            self.tiles.draw(sketch, self.projection, self.projection_offset)
            if self.tiles.is_loading:
                self.refresh_soon()
        self._draw_grid(sketch)
        self.draw_under(sketch)

    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        sketch, colours = self._sketch(painter), theme.colours()
        self.draw_over(sketch)
        step, step_m = self._grid_step()
        left, low, length_px = 10, self.height() - 10, step_m * sketch.px_per_m
        painter.setPen(QPen(QColor(colours.text), 2))
        ticks = [(left, low - 5), (left, low), (left + length_px, low), (left + length_px, low - 5)]
        painter.drawPolyline([QPointF(*tick) for tick in ticks])
        sketch.words(QPointF(left + 2, low - 24), f"{step:,.10g} {units.length_unit().symbol}", colours.text)
        metrics = painter.fontMetrics()
        words = metrics.elidedText(self.footnote, Qt.TextElideMode.ElideRight, int(self.width() - length_px - 40))
        sketch.words(QPointF(self.width() - metrics.horizontalAdvance(words) - 14, low - 14), words, colours.muted)

    @property
    def footnote(self) -> str:
        return (self.projection and self.tiles.words) or self.orientation

    def _sketch(self, painter: QPainter) -> Sketch:
        return Sketch(painter, self.box.viewRect(), QRectF(self.rect()))

    def _repaint(self, *_: object) -> None:
        self.viewport().update()

    def _grid_step(self) -> tuple[float, float]:
        """A round number of the pilot's units, and how many of the canvas's metres that is."""
        centre = self.centre_deg
        unit_m = units.length_unit().in_si * (self.projection.stretch(centre[0]) if self.projection and centre else 1)
        least = _GRID_PX * self.metres_a_pixel / unit_m
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(decade * each for each in (1, 2, 5, 10, 20) if decade * each >= least)
        return step, step * unit_m

    def _draw_grid(self, sketch: Sketch) -> None:
        step_px, (x, y) = self._grid_step()[1] * sketch.px_per_m, sketch.pixels(self.grid_origin)[0]
        width, height, painter = self.width(), self.height(), sketch.painter
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QPen(faded(theme.colours().faint, 0.35), 0))
        painter.drawLines([QLineF(at, 0, at, height) for at in np.arange(x % step_px, width, step_px)])
        painter.drawLines([QLineF(0, at, width, at) for at in np.arange(y % step_px, height, step_px)])
        painter.restore()

    def _offer_maps(self) -> None:
        def choose() -> None:
            dialogs.choose_file(self, "Choose an offline map", "Raster maps (*.mbtiles)", self.open_map)

        if not self.tiles.path:
            return choose()
        choices = {"Choose another…": choose, "Use the grid alone": lambda: preferences.update(offline_map=None)}
        dialogs.ask(self, "Offline map", str(self.tiles.path), choices | {"Cancel": None})
        return None

    def _follow_preferences(self) -> None:
        path = preferences.current().offline_map

        def use(offline_map: OfflineMap | None, words: str = "") -> None:
            if path == self.tiles.path:
                self.tiles.use(offline_map)
                self.tiles.words = words
                self.map_changed()

        if path != self.tiles.path:
            self.tiles.path = path
            use(None)
            if path:
                in_background(self, lambda: OfflineMap(path), use, lambda why: use(None, f"Grid only. {why}"))
        self.refresh_soon()
