"""The tie between the map frame and the Earth."""

from functools import cache
from typing import Any

import pyproj
from pydantic import Field

from courier.core.files import Frozen


class Datum(Frozen):
    """The WGS 84 position of the map's origin, in degrees. The map's x points east and its y north."""

    latitude: float = Field(ge=-89, le=89)
    longitude: float = Field(ge=-180, le=180)

    @property
    def projection(self) -> pyproj.Proj:
        return _projection(self.latitude, self.longitude)

    def to_map(self, latitude: Any, longitude: Any) -> tuple[Any, Any]:
        """Metres east and north, for numbers or arrays."""
        return self.projection(longitude, latitude)

    def to_earth(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Latitude and longitude, for numbers or arrays."""
        longitude, latitude = self.projection(x, y, inverse=True)
        return latitude, longitude


@cache
def _projection(latitude: float, longitude: float) -> pyproj.Proj:
    return pyproj.Proj(proj="tmerc", lat_0=latitude, lon_0=longitude, ellps="WGS84")
