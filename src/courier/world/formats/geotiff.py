"""Elevation from a GeoTIFF, in any projection."""

import math
import warnings
from pathlib import Path

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling, calculate_default_transform
from scipy.ndimage import distance_transform_edt, gaussian_filter

from courier.core.errors import InputError
from courier.world.datum import Datum
from courier.world.elevation import MAX_SIDE, Elevation
from courier.world.shapes import Bounds

FINEST_M = 5.0  # a finer survey shows kerbs and walls a little off the map's, and would put them across the paths
LEAST_COVER = 0.9
PLAUSIBLE_M = (-450.0, 9000.0)  # any other value stands for no data
METRES = {"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 1200 / 3937}


def read_elevation(path: Path, datum: Datum, bounds: Bounds) -> Elevation:
    """Smoothed over about a cell, and with the middle of the map at zero."""
    (west, south, east, north), frame = bounds, rasterio.CRS.from_proj4(datum.projection.srs)
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            source = rasterio.open(path.resolve(), driver="GTiff")
        with source:
            if not source.crs or source.count != 1:
                raise InputError(f"{path} is no elevation model: it needs one band, and a place on Earth.")
            own_m = calculate_default_transform(source.crs, frame, source.width, source.height, *source.bounds)[0].a
            cell_m = round(max(min(own_m, 50.0), FINEST_M, max(east - west, north - south) / (MAX_SIDE - 3)), 1)
            columns, rows = (math.ceil(side_m / cell_m) + 1 for side_m in (east - west, north - south))
            grid = rasterio.Affine(cell_m, 0, west - cell_m / 2, 0, -cell_m, south + (rows - 0.5) * cell_m)
            layout = {"crs": frame, "transform": grid, "width": columns, "height": rows, "dtype": "float32"}
            with WarpedVRT(source, **layout, nodata=math.nan, resampling=Resampling.bilinear) as warped:
                unit_m = source.scales[0] * METRES.get((source.units[0] or "").casefold(), 1.0)
                heights_m = unit_m * warped.read(1)[::-1].astype(float)
    except RasterioError as error:
        raise InputError(f"{path} cannot be read as a GeoTIFF: {error}") from None
    is_missing = ~((heights_m > PLAUSIBLE_M[0]) & (heights_m < PLAUSIBLE_M[1]))
    if (cover := 1 - is_missing.mean()) < LEAST_COVER:
        raise InputError(f"{path} has heights for only {cover:.0%} of the map. Is it of this site?")
    nearest = distance_transform_edt(is_missing, return_distances=False, return_indices=True)
    heights_m = gaussian_filter(heights_m[tuple(nearest)], 0.7, mode="nearest")
    return Elevation(
        (round(west, 3), round(south, 3)), cell_m, (heights_m - heights_m[rows // 2, columns // 2]).round(3)
    )
