"""Maps, places and zones, to and from ROS messages."""

import numpy as np
from campus_courier import msg as ours
from nav_msgs.msg import MapMetaData, OccupancyGrid

from courier import messages as m
from courier.ros import fields as f


def grid_to_ros(grid: m.MapGrid) -> ours.MapGrid:
    layout = {"origin": f.pose(grid.origin), "resolution": grid.cell_m, "width": grid.cells.shape[1]}
    ties = {"datum": list(map(float, grid.datum or ())), "track": f.packed(grid.track)}
    return ours.MapGrid(header=f.header(grid.stamp, f.MAP), cells=f.packed(grid.cells, "b"), **layout, **ties)


def grid_from_ros(grid: ours.MapGrid) -> m.MapGrid:
    cells = np.frombuffer(grid.cells, np.int8).reshape(-1, grid.width)
    datum = (grid.datum[0], grid.datum[1]) if grid.datum else None
    track = np.array(grid.track).reshape(-1, 4)
    return m.MapGrid(f.stamp_of(grid), f.planar_pose(grid.origin), grid.resolution, cells, datum, track)


def grid_to_occupancy(grid: m.MapGrid) -> OccupancyGrid:
    height, width = grid.cells.shape
    info = MapMetaData(resolution=grid.cell_m, width=width, height=height, origin=f.pose(grid.origin))
    return OccupancyGrid(header=f.header(grid.stamp, f.MAP), info=info, data=f.packed(grid.cells, "b"))


def site_to_ros(site: m.Site) -> ours.Site:
    places = [ours.Spot(name=p.name, level=p.level, x=float(p.x), y=float(p.y)) for p in site.places]
    zones = [
        ours.Zone(name=z.name, level=z.level, outline=f.packed(z.outline), kind=z.kind, speed=float(z.speed_mps))
        for z in site.keep_out
    ]
    return ours.Site(header=f.header(site.stamp, f.MAP), places=places, keep_out=zones)


def site_from_ros(site: ours.Site) -> m.Site:
    places = tuple(m.Spot(p.name, p.x, p.y, p.level) for p in site.places)
    zones = tuple(m.Zone(z.name, f.pairs(z.outline), z.level, z.kind, z.speed) for z in site.keep_out)
    return m.Site(f.stamp_of(site), places, zones)
