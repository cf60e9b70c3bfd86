"""The map: of a flight, live or replayed, and of a fence being drawn."""

from groundstation.ui.map.editor import FenceEditor
from groundstation.ui.map.view import MapView

__all__ = ["FenceEditor", "MapView"]
