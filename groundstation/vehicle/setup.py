"""The slow exchanges with PX4: its parameters and its own fence."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mavsdk.asyncio.plugins.geofence import GeofenceAsync
from mavsdk.asyncio.plugins.param import ParamAsync
from mavsdk.plugins.geofence import FenceType, GeofenceData, GeofenceError, Point, Polygon
from mavsdk.plugins.param import ParamError

_SAME_DEGREES = 1e-6


class VehicleSetup:
    def __init__(self, system: Any) -> None:
        self._parameters, self._fence = ParamAsync(system), GeofenceAsync(system)

    async def read_parameters(self, types: Mapping[str, type]) -> dict[str, float | None]:
        """None for each that PX4 does not answer for."""

        async def read(name: str) -> float | None:
            with contextlib.suppress(ParamError):
                return await (
                    self._parameters.get_param_int if types[name] is int else self._parameters.get_param_float
                )(name)
            return None

        return dict(zip(types, await asyncio.gather(*map(read, types)), strict=True))

    async def write_parameters(self, values: Mapping[str, float]) -> None:
        """Reading them again tells whether it worked."""
        for name, value in values.items():
            with contextlib.suppress(ParamError):
                await (self._parameters.set_param_int if isinstance(value, int) else self._parameters.set_param_float)(
                    name, value
                )

    async def install_fence(self, rings_deg: Sequence[Sequence[tuple[float, float]]]) -> bool:
        """The first ring keeps in and the others keep out. True if PX4 reads back the same."""
        sent = [
            Polygon([Point(*corner) for corner in ring], FenceType.EXCLUSION if index else FenceType.INCLUSION)
            for index, ring in enumerate(rings_deg)
        ]
        try:
            await self._fence.upload_geofence(GeofenceData(sent, []))
            stored = await self._fence.download_geofence()
        except GeofenceError:
            return False
        ours, theirs = _rows(sent), _rows(stored.polygons)
        return not stored.circles and len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=0, atol=_SAME_DEGREES)


def _rows(polygons: Sequence[Any]) -> list[tuple[float, ...]]:
    return [
        (index, polygon.fence_type, point.latitude_deg, point.longitude_deg)
        for index, polygon in enumerate(polygons)
        for point in polygon.points
    ]
