"""A short drive with no map, as the BARN and crowd benchmarks ask for."""

from collections.abc import Callable, Sequence

from courier.core.geometry import Pose
from courier.runs.run_config import RunConfig
from courier.sim.crowd import Crowd
from courier.sim.randomization import draw_conditions
from courier.sim.scenario import Scenario
from courier.world.features import Feature
from courier.world.model import Level, World
from courier.world.shapes import Bounds


def mapless_scenario(
    config: RunConfig,
    seed: int,
    bounds: Bounds,
    start: Pose,
    solids: Sequence[Feature] = (),
    crowd: Callable[[], Crowd] | None = None,
) -> Scenario:
    """Physics and sensors are randomized as usual. With no map, the goal means nothing unless the start is exact."""
    exact = {"start_error_m": 0.0, "start_error_deg": 0.0, "payload_share": 0.0}
    conditions = draw_conditions(config.randomization, seed).model_copy(update=exact)
    return Scenario(World("no map", (Level(bounds),)), config.profile, conditions, seed, (start,), tuple(solids), crowd)
