"""What the simulator needs of a crowd, and ORCA, by which simulated people avoid each other."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyrvo
import shapely

from courier.core.geometry import Array, Pose, norms
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.sim.gait import Physique
from courier.world.shapes import polygons

DECISION_S = 0.1
TOUCH_M = 0.01  # how far a body gives
_FAR_AWAY = (1e5, 1e5)


class Mover(NamedTuple):
    """Someone or something that people should walk round."""

    position: Array
    velocity: Array
    radius_m: float
    yaw: float = 0.0
    half_size: tuple[float, float] = (0.0, 0.0)  # of a robot's body

    def away(self, point: Array) -> Array:
        """From the nearest part of the body to a point."""
        pose = Pose.at(self.position, self.yaw)
        local = pose.inverse().apply(point)
        return pose.rotate(local - local.clip(np.negative(self.half_size), self.half_size))

    def gap_m(self, point: Array) -> float:
        return float(norms(self.away(point)))


class Crowd(ABC):
    @abstractmethod
    def at(self, now: float, robots: Sequence[Mover]) -> tuple[Array, Array]:
        """The ids and positions of everyone present. Time only goes forward."""

    def physique(self, person: int, rng: np.random.Generator) -> Physique:
        return Physique.adult(PERSON_RADIUS_M, rng)


class Orca:
    """Collision-free velocities by optimal reciprocal collision avoidance (van den Berg and others, 2011)."""

    SIGHT_M, NEIGHBOURS, HORIZON_S, WALL_HORIZON_S = 6.0, 10, 2.5, 1.0
    ELBOW_ROOM_M = 0.08

    def __init__(
        self, top_speeds: Array, radii_m: Array | float = PERSON_RADIUS_M, walls: Sequence[shapely.Geometry] = ()
    ) -> None:
        self._top_speeds = top_speeds
        self._rvo = pyrvo.RVOSimulator(
            DECISION_S, self.SIGHT_M, self.NEIGHBOURS, self.HORIZON_S, self.WALL_HORIZON_S, 0, 0
        )
        for top_speed, radius_m in np.broadcast(top_speeds, radii_m):
            agent = self._rvo.add_agent(_FAR_AWAY)
            self._rvo.set_agent_radius(agent, radius_m + self.ELBOW_ROOM_M)
            self._rvo.set_agent_max_speed(agent, top_speed)
        outlines = shapely.orient_polygons(polygons(shapely.simplify(np.array(walls, dtype=object), 0.05)))
        for ring in shapely.get_rings(outlines):
            self._rvo.add_obstacle(list(ring.coords[:-1]))
        self._rvo.process_obstacles()

    def velocities(self, positions: Array, current: Array, preferred: Array, others: Sequence[Mover] = ()) -> Array:
        """Everyone's next velocity, as near the preferred one as the rest and the `others` allow."""
        rvo, count = self._rvo, len(self._top_speeds)
        while rvo.get_num_agents() < count + len(others):
            rvo.add_agent(_FAR_AWAY)
        for agent, other in enumerate(others, count):
            rvo.set_agent_radius(agent, other.radius_m)
        states = np.hstack((positions, current, preferred)).tolist()
        states += [[*other.position, *other.velocity, 0.0, 0.0] for other in others]
        states += [[*_FAR_AWAY, 0.0, 0.0, 0.0, 0.0]] * (rvo.get_num_agents() - len(states))
        for agent, (x, y, vx, vy, wanted_x, wanted_y) in enumerate(states):
            rvo.set_agent_position(agent, (x, y))
            rvo.set_agent_velocity(agent, (vx, vy))
            rvo.set_agent_pref_velocity(agent, (wanted_x, wanted_y))
        rvo.do_step()
        return np.array([(v.x, v.y) for v in map(rvo.get_agent_velocity, range(count))]).reshape(-1, 2)


def heading_for(targets: Array, positions: Array, speeds: Array) -> Array:
    """Velocities toward targets, which slow down so as not to overshoot."""
    offsets = targets - positions
    return offsets * np.minimum(speeds / (norms(offsets) + 1e-9), 1 / DECISION_S)[:, None]
