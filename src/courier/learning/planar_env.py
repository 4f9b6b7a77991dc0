"""The planar simulator as Gymnasium environments: a vectorized one, and a single one."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
import shapely
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from courier.autonomy.policy.encoder import BOUND, PERIOD_S, ROBOT, SIZE, robot_record
from courier.autonomy.schedule import SCHEDULE
from courier.core.geometry import Array, Pose
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.core.profile import Profile, load_profile
from courier.core.ranges import load_ranges
from courier.learning import planar
from courier.learning.courses import make_courses
from courier.learning.rewards import COSTS
from courier.learning.walkers import MOST_WALKERS, WALKER, strides_of
from courier.runs.reports.sketch import Sketch
from courier.sim.physics import GRAVITY
from courier.sim.randomization import Conditions, draw_conditions, stream
from courier.sim.scripted import read_tracks
from courier.world.formats.barn import BarnWorld

DRAWS = 256
DRIVEN_SHARE = 0.6  # of the weight that rests on the drive wheels
PATH_ERROR_SHARE = 0.06  # of the walls' offset from the map, which is all that survives replanning round what is seen
RENDERING = {"render_modes": ["rgb_array"], "render_fps": round(1 / PERIOD_S)}


def observation_space() -> gymnasium.spaces.Box:
    return gymnasium.spaces.Box(-BOUND, BOUND, (SIZE,), np.float32)


def action_space() -> gymnasium.spaces.Box:
    return gymnasium.spaces.Box(-1.0, 1.0, (2,), np.float32)


class World(NamedTuple):
    courses: Array
    robots: Array
    draws: Array  # for each robot, of `planar.DRAW`
    noise: Array  # pools of normal and of uniform numbers: drawing afresh would cost more than the lidar
    luck: Array
    strides: Array  # of recorded people


class Results(NamedTuple):
    observations: Array
    rewards: Array
    costs: Array
    endings: Array


def planar_draw(profile: Profile, conditions: Conditions, veer: float) -> tuple[float, ...]:
    """The conditions as a row of `planar.DRAW`. `veer` is +1 or −1: which wheel is the larger."""
    body, envelope = profile.body, profile.envelope
    mass_kg = body.mass_kg * conditions.mass_scale + body.max_payload_kg * conditions.payload_share
    pull_mps2 = 2 * body.wheel_torque_nm * conditions.motor_scale / body.wheel_radius_m / mass_kg
    return (
        conditions.command_delay_s + SCHEDULE["policy"].latency_s,
        min(pull_mps2, DRIVEN_SHARE * conditions.friction * GRAVITY),
        conditions.wheel_scale,
        veer * conditions.wheel_mismatch / body.turning_track_m,
        envelope.max_delay_s,
        envelope.braking_mps2,
        conditions.lidar_noise_m,
        conditions.lidar_dropout,
        PATH_ERROR_SHARE * conditions.wall_offset_m,
        conditions.ignoring_share,
        profile.sees_the_ground,
    )


class PlanarVectorEnv(VectorEnv):
    """An episode that ends is begun anew in the same step. `level`, from 0 to 1, is how hard new episodes may be."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.SAME_STEP}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 256,
        profiles: Sequence[str] = ("courier",),
        randomize: str = "default",
        courses: int = 600,
        barn: Sequence[BarnWorld] = (),
        course_seed: int = 0,
        crowds: Sequence[str | Path] = (),
    ) -> None:
        self.level = 1.0
        self.single_observation_space, self.single_action_space = observation_space(), action_space()
        self.profiles, rng = [load_profile(name) for name in profiles], stream(course_seed, "courses")
        robots, ranges = np.array([robot_record(profile) for profile in self.profiles], ROBOT), load_ranges(randomize)
        conditions = [draw_conditions(ranges, int(seed)) for seed in rng.integers(1 << 31, size=DRAWS)]
        draws = [[planar_draw(p, drawn, rng.choice((-1, 1))) for drawn in conditions] for p in self.profiles]
        pools = rng.standard_normal(planar.NOISE_POOL, np.float32), rng.random(planar.NOISE_POOL, np.float32)
        strides = strides_of(read_tracks(Path(path)) for path in crowds)
        self.world = World(
            make_courses(robots, courses, rng, barn), robots, np.array(draws, planar.DRAW), *pools, strides
        )
        self._make_room(num_envs)

    def resized(self, num_envs: int) -> "PlanarVectorEnv":
        """Another number of robots on the same courses."""
        other = copy.copy(self)
        other._make_room(num_envs)
        return other

    def _make_room(self, num_envs: int) -> None:
        self.num_envs = num_envs
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.states, self.walkers = np.zeros(num_envs, planar.STATE), np.zeros((num_envs, MOST_WALKERS), WALKER)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.walkers[:] = np.zeros(1, WALKER)
        observations = np.empty((self.num_envs, SIZE), np.float32)
        self._begin(np.arange(self.num_envs), observations)
        return observations, self._to_go()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        count = self.num_envs
        shapes = (count, SIZE), count, (count, len(COSTS))
        results = Results(*(np.empty(shape, np.float32) for shape in shapes), np.empty(count, np.int8))  # type: ignore[call-arg]
        actions = np.nan_to_num(np.reshape(actions, (count, 2)).astype(np.float32))
        self._seed_kernels()
        planar.step(actions, self.states, self.walkers, self.world, results)
        ended, truncated = results.endings != planar.RUNNING, results.endings == planar.TIMED_OUT
        info: dict[str, Any] = {"costs": results.costs, "arrived": results.endings == planar.ARRIVED}
        last = info | self._to_go()
        final_info = last | {f"_{key}": ended for key in last}
        info |= {"final_obs": results.observations.copy(), "_final_obs": ended}
        info |= {"final_info": final_info, "_final_info": ended}
        self._begin(np.flatnonzero(ended), results.observations)
        return results.observations, results.rewards, ended & ~truncated, truncated, info | self._to_go()

    def _to_go(self) -> dict[str, Array]:
        return {"to_go_m": self.states["to_go_m"].astype(np.float32)}

    def _seed_kernels(self) -> None:
        """They share one generator with other environments."""
        planar.seed_kernels(int(self.np_random.integers(1 << 31)))

    def _begin(self, chosen: Array, observations: Array) -> None:
        if len(chosen):
            self._seed_kernels()
            planar.reset(chosen, self.states, self.walkers, self.world, self.level, observations)


class PlanarEnv(gymnasium.Env):
    """One robot of `PlanarVectorEnv`, which takes the same options."""

    metadata: ClassVar[dict[str, Any]] = RENDERING  # type: ignore[misc]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self.render_mode = render_mode
        self._batch = PlanarVectorEnv(1, **options)
        self.observation_space, self.action_space = observation_space(), action_space()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self._batch.reset(seed=int(self.np_random.integers(1 << 31)))[0][0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        _, rewards, terminated, truncated, info = self._batch.step(action)
        outcome = {"costs": info["costs"][0], "arrived": bool(info["arrived"][0])}
        return info["final_obs"][0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), outcome

    def render(self) -> Any:
        if not self.render_mode:
            return None
        state, people, batch = self._batch.states[0], self._batch.walkers[0], self._batch
        pose, course = (
            Pose(state["x"], state["y"], np.arctan2(state["sin"], state["cos"])),
            batch.world.courses[state["course"]],
        )
        sketch, discs = Sketch(pose.xy), course["discs"][:, : course["count"]]
        sketch.discs(discs[:2].T, discs[2], "ink")
        sketch.discs(course["goal"][None], 0.2, "plan", 2)
        sketch.discs(np.column_stack((people["x"], people["y"]))[: state["walkers"]], PERSON_RADIUS_M, "people")
        sketch.fill([shapely.Polygon(pose.apply(batch.profiles[course["robot"]].body.outline))], "robot")
        return sketch.pixels
