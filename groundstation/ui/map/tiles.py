"""The offline map under the grid."""

import math
import time
from collections import OrderedDict
from itertools import product
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter

from groundstation.mission.globe import Projection
from groundstation.mission.maps import MAX_ENLARGEMENT_ZOOMS, OfflineMap
from groundstation.ui import theme
from groundstation.ui.map.sketch import Sketch

_Tile = tuple[int, int, int]
_TILE_PX, _KEPT_PX = 256, 512
_MAX_SHOWN, _MAX_KEPT, _MAX_MISSING = 160, 192, 20_000
_LOADING_S = 0.01
"""For each painting, so that a screenful of new tiles never delays Abort."""


class Tiles:
    def __init__(self) -> None:
        self.map: OfflineMap | None = None
        self.path: Path | None = None
        self.words = ""
        """What the pilot is looking at."""
        self.is_loading = False
        self._pictures: OrderedDict[_Tile, QImage] = OrderedDict()
        self._missing: set[_Tile] = set()
        self._loading_s = 0.0

    def use(self, offline_map: OfflineMap | None) -> None:
        if self.map:
            self.map.close()
        self.map = offline_map
        self._pictures.clear()
        self._missing.clear()

    def draw(self, sketch: Sketch, projection: Projection, offset: tuple[float, float]) -> None:
        """`offset` is where the projection's origin lies on the canvas."""
        self.is_loading = False
        if not self.map:
            return
        view, world_px = sketch.view.translated(-offset[0], -offset[1]), projection.world_m[0] * sketch.px_per_m
        (left, top), (right, bottom) = (
            projection.share(view.left(), view.bottom()),
            projection.share(view.right(), view.top()),
        )
        wanted = round(math.log2(world_px / _TILE_PX))
        zoom = max([self.map.zooms[0], *(each for each in self.map.zooms if each <= wanted)])
        columns, rows = (
            range(math.floor(low * 2**zoom), math.floor(high * 2**zoom) + 1)
            for low, high in [(left, right), (top, bottom)]
        )
        if len(columns) * len(rows) > _MAX_SHOWN:
            self.words = "Grid only: zoom in to see the map"
            return

        def pixel(x: float, y: float, level: int) -> QPointF:
            across, down = (x / 2**level - left) / (right - left), (y / 2**level - top) / (bottom - top)
            return QPointF(across * sketch.frame.width(), down * sketch.frame.height())

        self._loading_s, found, painter = 0.0, [], sketch.painter
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        # Toned down, so that the flight stands out.
        painter.setOpacity(0.45 if theme.colours() is theme.DARK else 0.7)
        for x, y in product(columns, rows):
            for level in (each for each in reversed(self.map.zooms) if each <= zoom):
                column, row = x >> zoom - level, y >> zoom - level
                if picture := self._picture(self.map, (level, column % 2**level, row)):
                    found.append(level)
                    if wanted - level <= MAX_ENLARGEMENT_ZOOMS:
                        painter.setClipRect(QRectF(pixel(x, y, zoom), pixel(x + 1, y + 1, zoom)) & sketch.frame)
                        painter.drawImage(QRectF(pixel(column, row, level), pixel(column + 1, row + 1, level)), picture)
                    break
        painter.restore()
        if not self.is_loading:
            self.words = self._describe(self.map, max(found, default=None), wanted)

    @staticmethod
    def _describe(offline_map: OfflineMap, shown: int | None, wanted: int) -> str:
        if shown is None:
            return "Grid only: outside the offline map"
        if wanted - shown > MAX_ENLARGEMENT_ZOOMS:
            return f"Grid only: the map is too coarse here (zoom {shown})"
        credit = offline_map.attribution or offline_map.name
        return f"Enlarged from zoom {shown} · {credit}" if wanted - shown > 1 else credit

    def _picture(self, offline_map: OfflineMap, tile: _Tile) -> QImage | None:
        if tile in self._pictures:
            self._pictures.move_to_end(tile)
        elif tile not in self._missing:
            self.is_loading = self._loading_s > _LOADING_S
            if not self.is_loading:
                started_s = time.monotonic()
                self._load(offline_map, tile)
                self._loading_s += time.monotonic() - started_s
        return self._pictures.get(tile)

    def _load(self, offline_map: OfflineMap, tile: _Tile) -> None:
        if picture := offline_map.picture(*tile):
            picture.thumbnail((_KEPT_PX, _KEPT_PX))
            image = QImage(picture.tobytes(), *picture.size, QImage.Format.Format_RGBA8888)
            self._pictures[tile] = image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
            if len(self._pictures) > _MAX_KEPT:
                self._pictures.popitem(last=False)
        else:
            if len(self._missing) > _MAX_MISSING:
                self._missing.clear()
            self._missing.add(tile)
