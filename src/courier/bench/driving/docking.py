"""The `docking` suite: the last metres to a place with a marker, from any side, under random light and textures."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from courier.bench.driving.deliveries import deliver
from courier.bench.runner import Row, Suite, Summary, means, outcome, save_episode, tally
from courier.core.errors import InputError
from courier.core.geometry import Pose, wrap
from courier.runs.delivery_scenario import DeliveryScenario, make_delivery
from courier.runs.run_config import RunConfig
from courier.sim.randomization import stream
from courier.world.formats.load import load_world

WITHIN_M, WITHIN_DEG = 0.05, 3.0
FROM_M, FROM_DEG = (4.0, 7.0), 90.0  # how far from the place it starts, and at most how far off the marker's axis
START_ROOM_M = 0.8


class Dockings(Suite):
    """The seeds go round the places that have a marker."""

    title = "Docking at markers"

    def check(self) -> None:
        make_approach(self.config, self.config.seed)

    def run(self, episode: str, folder: Path) -> Row:
        delivery = make_approach(self.config, int(episode))
        log, row = deliver(delivery, self.config.settings)
        miss = true_dock(delivery).to(log.truths[-1].pose)
        miss_m, miss_deg = math.hypot(miss.x, miss.y), abs(math.degrees(wrap(miss.yaw)))
        if row["success"] and not (miss_m <= WITHIN_M and miss_deg <= WITHIN_DEG):
            row |= outcome("off_dock", row["seconds"], f"it ended {100 * miss_m:.0f} cm and {miss_deg:.0f}° off")
        row |= {"miss_m": round(miss_m, 4), "miss_deg": round(miss_deg, 2)}
        save_episode(folder, f"Docking at {delivery.end.name}", delivery.scenario, log, row)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        summary = tally(rows) | means(rows, "seconds")
        for column in ("miss_m", "miss_deg"):
            values = [row[column] for row in rows]
            summary |= {f"median_{column}": round(float(np.median(values)), 4), f"worst_{column}": max(values)}
        return summary


def make_approach(config: RunConfig, seed: int) -> DeliveryScenario:
    world, rng = load_world(config.world), stream(seed, "approach")
    if not (places := [place for place in world.places if place.marker]):
        raise InputError(f"No place in {world.name} has a marker.")
    place = places[seed % len(places)]
    level = world.levels[place.level]
    assert place.marker
    for _ in range(200):
        way = Pose(place.x, place.y, place.marker.pose.yaw + math.radians(rng.uniform(-FROM_DEG, FROM_DEG)))
        start = way.compose(Pose(rng.uniform(*FROM_M))).xy
        near = (
            layer.index.query(shapely.Point(start), "dwithin", START_ROOM_M) for layer in (level.solids, level.hazards)
        )
        if level.contains(start) and not any(map(len, near)):
            return make_delivery(
                config.model_copy(update={"seed": seed, "start": f"{start[0]:.2f},{start[1]:.2f}", "end": place.name})
            )
    raise InputError(f"There is no room to start {FROM_M[0]:.0f} to {FROM_M[1]:.0f} m in front of {place.name}.")


def true_dock(delivery: DeliveryScenario) -> Pose:
    """The pose that stands to the real marker as the place does to the mapped one."""
    mapped = delivery.end.marker
    assert mapped
    hung = next(marker for marker in delivery.scenario.markers if marker.id == mapped.id)
    return hung.pose.compose(mapped.pose.to(Pose.at(delivery.end.xy, mapped.pose.yaw + math.pi)))
