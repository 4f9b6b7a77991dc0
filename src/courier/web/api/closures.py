"""The paths that operators have closed to the whole fleet. They are kept with the orders, and outlast a restart."""

import numpy as np
import shapely
from pydantic import TypeAdapter

from courier.fleet.fleet import Fleet
from courier.web.api.errors import ApiError
from courier.web.api.schemas import ClosedPath, Position
from courier.world.closures import closure_at, site_message
from courier.world.features import Feature

MAX_CLOSED = 100
_STORED = TypeAdapter(list[ClosedPath])


class Closures:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._store = fleet, fleet.dispatcher.store
        self.paths = _STORED.validate_json(self._store.facts.get("closed_paths", "[]"))
        self._last = int(self._store.facts.get("last_closure", 0))
        if self._last:  # a robot may have missed the last reopening
            self._announce()

    def close(self, at: Position) -> ClosedPath:
        levels = self._fleet.world.levels
        if at.level >= len(levels):
            raise ApiError("invalid", f"There is no level {at.level}. The highest is {len(levels) - 1}.", "level")
        if len(self.paths) >= MAX_CLOSED:
            raise ApiError("conflict", f"{MAX_CLOSED} paths are closed already, which is the limit.")
        closure = closure_at(levels[at.level], np.array((at.x, at.y)))
        outline = [(x, y) for x, y in shapely.get_coordinates(closure.shape.exterior)[:-1].round(2).tolist()]
        for path in self.paths:
            if (path.level, path.outline) == (at.level, outline):
                return path
        self._last += 1  # no number is used again, since a page may be behind
        path = ClosedPath(id=str(self._last), name=closure.name, x=at.x, y=at.y, level=at.level, outline=outline)
        self._change([*self.paths, path])
        return path

    def reopen(self, closure: str) -> ClosedPath:
        for path in self.paths:
            if path.id == closure:
                self._change([other for other in self.paths if other is not path])
                return path
        raise ApiError("not_found", f"There is no closed path '{closure[:64]}'.")

    def _change(self, paths: list[ClosedPath]) -> None:
        self._store.save(closed_paths=_STORED.dump_json(paths).decode(), last_closure=self._last)
        self.paths = paths
        self._announce()

    def _announce(self) -> None:
        world = self._fleet.world
        floors = [
            (*level.zones, *(Feature("closed", shapely.Polygon(p.outline)) for p in self.paths if p.level == number))
            for number, level in enumerate(world.levels)
        ]
        self._fleet.show_site(site_message(world.places, floors))
