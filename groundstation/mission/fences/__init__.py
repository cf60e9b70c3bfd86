"""Fence files: QGroundControl plans, KML, KMZ and GeoJSON."""

from enum import StrEnum

SUFFIXES = (".plan", ".kml", ".kmz", ".geojson", ".json")


class Role(StrEnum):
    KEEP_IN = "keep-in"
    KEEP_OUT = "keep-out"
