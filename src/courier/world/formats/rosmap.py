"""ROS occupancy maps: a YAML file and the image that it names."""

import logging
import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import cv2
import numpy as np
import PIL.Image
import shapely
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from courier.core.errors import InputError
from courier.core.files import Frozen, atomic, named_file, read_yaml, validate, write_yaml
from courier.core.geometry import Array, Pose
from courier.core.messages import MapGrid
from courier.world.datum import Datum
from courier.world.features import Feature
from courier.world.model import Coordinate, Level, World
from courier.world.shapes import polygons

MAX_PIXELS = 80_000_000
MAX_PATCHES = 100_000
TRACING_CELL_M = 0.05
UNKNOWN, FREE, OCCUPIED = -1, 0, 100
UNKNOWN_GREY, FREE_GREY, OCCUPIED_GREY = 205, 254, 0
FREE_THRESH, OCCUPIED_THRESH = 0.196, 0.65

log = logging.getLogger(__name__)


class MapFile(Frozen):
    model_config = ConfigDict(extra="ignore")  # other tools add keys of their own

    image: str
    resolution: float = Field(ge=0.0001, le=100)
    origin: tuple[Coordinate, Coordinate, float]
    negate: bool = False
    occupied_thresh: float = Field(ge=0, le=1)
    free_thresh: float = Field(ge=0, le=1)
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(lambda mode: str(mode).lower())] = "trinary"
    datum: Datum | None = None  # our own key, which Nav2 passes over

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.free_thresh >= self.occupied_thresh:
            raise ValueError("free_thresh must be below occupied_thresh")
        return self


def is_ros_map(content: dict[str, Any]) -> bool:
    return "image" in content or "resolution" in content


def read_ros_map(path: Path) -> World:
    return parse_ros_map(_map_content(path), path)


def _map_content(path: Path) -> dict[str, Any]:
    if path.suffix.lower() not in (".yaml", ".yml") or not is_ros_map(content := read_yaml(path)):
        raise InputError(f"{path} is not a ROS map: give the YAML file that has its image and resolution.")
    return content


def parse_ros_map(content: dict[str, Any], path: Path) -> World:
    """The map as a world: occupied cells become walls, and the rest is floor or unknown ground."""
    file = validate(MapFile, content, path)
    grid, unseen = read_occupancy(file, path)
    classes = {"occupied": OCCUPIED, "free": FREE, "unknown": UNKNOWN}
    cells = {name: int(np.count_nonzero(grid == value)) for name, value in classes.items()}
    if scaled := grid.size - sum(cells.values()):
        cells["scaled"] = scaled

    frame = shapely.transform(
        shapely.box(0, 0, *np.multiply(grid.shape[::-1], file.resolution)), Pose(*file.origin).apply
    )
    features = [Feature("unknown", frame.envelope)]
    # Floor is traced loosely and through walls: it only sets a cost, and so it stays a few simple shapes.
    for kind, mask, tolerance in (("floor", ~unseen, 2.0), ("wall", grid == OCCUPIED, 0.5)):
        features += [Feature(kind, patch) for patch in traced(mask, file, path, tolerance)]
    return World(path.stem, (Level(frame.bounds, tuple(features)),), datum=file.datum, cells=cells)


def traced(mask: Array, file: MapFile, path: Path, tolerance_cells: float = 0.5) -> Array:
    """The patches of some of a map's cells, as polygons in its frame."""
    # Tracing closes a gap of one cell, which on a coarse map is a corridor. So coarse cells are split first.
    split = min(math.ceil(file.resolution / TRACING_CELL_M - 0.01), math.isqrt(MAX_PIXELS // mask.size)) or 1
    patches = _trace(mask.repeat(split, axis=0).repeat(split, axis=1), tolerance_cells, path)
    return shapely.transform(patches, lambda corners: Pose(*file.origin).apply(corners * file.resolution / split))


def read_mask(path: Path) -> tuple[MapFile, Array]:
    file = validate(MapFile, _map_content(path), path)
    return file, read_occupancy(file, path)[0]


def save_ros_map(grid: MapGrid, path: Path) -> None:
    """Write the YAML at `path`, and beside it a PGM image of the same name."""
    image = path.with_suffix(".pgm")
    greys = np.full(grid.cells.shape, UNKNOWN_GREY, np.uint8)
    greys[(grid.cells >= FREE) & (grid.cells <= OCCUPIED * FREE_THRESH)] = FREE_GREY
    greys[grid.cells >= OCCUPIED * OCCUPIED_THRESH] = OCCUPIED_GREY
    with atomic(image) as scratch:
        PIL.Image.fromarray(greys[::-1]).save(scratch)
    content = {
        "image": image.name,
        "mode": "trinary",
        "resolution": round(float(grid.cell_m), 6),
        "origin": [round(float(value), 6) for value in grid.origin],
        "negate": 0,
        "occupied_thresh": OCCUPIED_THRESH,
        "free_thresh": FREE_THRESH,
    }
    if grid.datum:
        content["datum"] = {"latitude": float(grid.datum[0]), "longitude": float(grid.datum[1])}
    write_yaml(path, content)


def read_occupancy(file: MapFile, path: Path) -> tuple[Array, Array]:
    """The cells as in an OccupancyGrid: row 0 at the bottom, 0 to 100, and −1 for unknown.

    Also which of them were never seen, whatever the thresholds make of those.
    """
    greys, opaque = _read_image(named_file(path, "image", file.image))
    grey = np.arange(256)  # so that a table classifies the image
    p = grey / 255 if file.negate else 1 - grey / 255
    if file.mode == "raw":
        table = np.where(grey <= OCCUPIED, grey, UNKNOWN)
    else:
        scaled = np.rint(100 * (p - file.free_thresh) / (file.occupied_thresh - file.free_thresh))
        between = scaled if file.mode == "scale" else UNKNOWN
        table = np.where(p >= file.occupied_thresh, OCCUPIED, np.where(p <= file.free_thresh, FREE, between))
    cells = np.where(opaque, table.astype(np.int8)[greys], np.int8(UNKNOWN))
    is_freed = (greys == UNKNOWN_GREY) & (cells == FREE) & (file.mode == "trinary")
    if is_freed.any():
        log.warning(
            "%s: free_thresh %g turns grey 205, which usually means unknown, into free space. Routes avoid it.",
            path.name,
            file.free_thresh,
        )
    return cells[::-1], ((cells == UNKNOWN) | is_freed)[::-1]


def _read_image(path: Path) -> tuple[Array, Array]:
    """The luminance, which is what Nav2 reads, and where the image is opaque."""
    try:
        with PIL.Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            deep = image.mode.startswith("I")  # 16 bits, which a conversion would clip rather than scale
            pixels = np.asarray(
                (image.point(lambda value: value / 257 + 0.5) if deep else image).convert("RGBA").convert("LA")
            )
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{path} has more than the limit of {MAX_PIXELS // 1_000_000} megapixels.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} cannot be read as an image: {error}.") from None
    return pixels[..., 0], pixels[..., 1] == 255


def _trace(mask: Array, tolerance_cells: float, path: Path) -> Array:
    """The patches of a mask as polygons, in cells from the lower-left corner."""
    # A contour runs through the centres of pixels, so trace the lattice of cell corners instead of the cells.
    corners = cv2.dilate(np.pad(mask.astype(np.uint8), ((0, 1), (0, 1))), np.ones((2, 2), np.uint8))
    contours, hierarchy = cv2.findContours(corners, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if len(contours) > MAX_PATCHES:
        raise InputError(f"{path} has more than the limit of {MAX_PATCHES:,} separate patches. Is it a map?")
    rings: dict[int, list[Array]] = {}
    for index, contour in enumerate(contours):  # an outline comes before its holes
        parent = hierarchy[0, index, 3]
        rings.setdefault(index if parent < 0 else parent, []).append(contour[:, 0])
    patches = np.array([shapely.Polygon(outline, holes) for outline, *holes in rings.values()], dtype=object)
    return polygons(shapely.simplify(shapely.make_valid(patches, method="structure"), tolerance_cells))
