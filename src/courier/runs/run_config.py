"""What a run is made from. It is saved with the results, and every process of a graph builds its part from it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from courier.autonomy.schedule import SCHEDULE
from courier.core.errors import InputError, suggestion
from courier.core.files import Frozen, Stored, is_file, read_yaml, shipped_or_path, validate, write_yaml
from courier.core.parameters import overridden
from courier.core.plugins import load_plugin
from courier.core.profile import Profile, load_profile
from courier.core.ranges import Ranges, load_ranges, parse_time, parse_weather
from courier.core.settings import Settings, load_settings
from courier.world.formats.scenariofile import MAX_PEOPLE, ScenarioFile, load_scenario

FILE_NAME = "settings.yaml"
HIGH_LIDAR_M = 0.45  # about the seat of a bench
CONTROLLERS = ("mpc", "policy", "hybrid")
BY_HAND = "The robot is making a map, so drive it by hand. It takes jobs in a run on the saved site."


class Outage(Frozen):
    """A time for which a robot's link is down, on the fleet's clock."""

    robot: str
    from_s: float
    until_s: float | None  # None: for good


class FleetConfig(Frozen):
    """The robots of a simulated fleet, where they work, and what goes wrong for them."""

    bays: tuple[tuple[float, float], ...] = ()  # where each starts, on the ground floor
    served: tuple[tuple[float, float, int], ...] = ()  # x, y and level. People and clutter are on a tour of these
    charges: tuple[Annotated[float, Field(ge=0, le=1)], ...] = (1.0,)  # at the start, repeated as needed
    strategy: str = "planner"
    loss: float = Field(0.0, ge=0, le=1)  # the share of messages lost between the dispatcher and a robot
    outages: tuple[Outage, ...] = ()
    absent: float = Field(0.0, ge=0, le=1)  # the share of recipients who never come

    @property
    def names(self) -> tuple[str, ...]:
        """Each is also its robot's ROS namespace."""
        return robot_names(len(self.bays))


class Membership(Frozen):
    """A real robot's place in a fleet."""

    host: str
    port: int
    name: str
    credential: str | None = None  # the path of its file


def robot_names(count: int) -> tuple[str, ...]:
    return tuple(f"robot{number}" for number in range(1, count + 1))


class RunConfig(Stored):
    world: str  # a shipped name or an absolute path
    seed: int = Field(ge=0)
    start: str | None  # places, as a user types them; the seed chooses any that is left out
    end: str | None
    via: tuple[str, ...] = ()
    profile: Profile
    settings: Settings
    randomization: Ranges
    mapping: bool = False  # the stack knows no world and makes a map. Only the simulator reads `world`
    broken: tuple[str, ...] = ()  # simulated doors and lifts that do not work, by name or by kind
    scenario: ScenarioFile = ScenarioFile()
    charge: float = Field(1.0, ge=0, le=1)  # of the simulated battery at the start
    on_robot: bool = False  # the base is real: wall time, no simulator, and a gate that has to be armed
    network: bool = False  # the graph may leave loopback
    crew: FleetConfig | None = None  # of a fleet
    membership: Membership | None = None

    def of_robot(self, number: int) -> "RunConfig":
        """What one robot of the fleet is built from."""
        assert self.crew
        profile = self.profile.changed(ros={"namespace": self.crew.names[number]})
        return self.model_copy(update={"profile": profile, "seed": self.seed + number})

    def save(self, folder: Path) -> Path:
        write_yaml(folder / FILE_NAME, self.model_dump(mode="json"))
        return folder / FILE_NAME


def load_config(path: Path) -> RunConfig:
    return validate(RunConfig, read_yaml(path), path)


def is_config(path: Path) -> bool:
    """As a run saves it, rather than some settings to change."""
    return is_file(path) and read_yaml(path).keys() >= {"world", "profile", "settings"}


def make_config(
    world: str = "campus",
    seed: int = 0,
    start: str | None = None,
    end: str | None = None,
    profile: str = "courier",
    settings: Path | None = None,
    randomize: str = "default",
    pedestrians: int | None = None,
    planner: str | None = None,
    mapping: bool = False,
    *,
    via: Sequence[str] | None = None,
    controller: str | None = None,
    weights: Path | None = None,
    weather: str | None = None,
    time: str | None = None,
    broken: Sequence[str] | None = None,
    scenario: Path | None = None,
    charge: float = 1.0,
    assists: bool = True,
    ros: dict[str, object] | None = None,
    params_files: Sequence[Path] | None = None,
    params: Sequence[str] | None = None,
) -> RunConfig:
    """A config from names and paths as the command line and the launch files take them. `ros` changes the profile."""
    ranges, robot = load_ranges(randomize), load_profile(profile).changed(ros=ros or {})
    if robot.lidar.z_m > HIGH_LIDAR_M and not robot.sees_the_ground:
        logging.warning(f"The lidar is {robot.lidar.z_m:g} m up. It sees nothing lower that the map does not show.")
    stack = overridden(load_settings(settings), map(robot.ros.node, SCHEDULE), params_files or (), params or ())
    sky = {"weather": parse_weather(weather or ranges.weather), "time": parse_time(time or ranges.time)}
    ranges = ranges.model_copy(update=sky | {"assists": assists and ranges.assists})
    if pedestrians is not None:
        ranges = ranges.model_copy(update={"people": (float(pedestrians),) * 2, "ground_per_person_m2": (0.0, 0.0)})
    if not 0 <= ranges.people[0] <= ranges.people[1] <= MAX_PEOPLE:
        raise InputError(f"The number of pedestrians must be between 0 and {MAX_PEOPLE}.")
    stack = _with_driver(stack.changed(planning={"planner": planner}) if planner else stack, controller, weights)
    if stack.control.controller != "mpc":
        from courier.autonomy.weights import load_weights  # it brings numba, which most nodes do without

        load_weights(stack.control.weights, robot)  # so that bad ones are refused before anything starts
    if stack.perception.weights:
        from courier.autonomy.weights import load_classifier

        load_classifier(stack.perception.weights)
        stack = stack.changed(perception={"weights": str(Path(stack.perception.weights).expanduser().resolve())})
    _check_plugins(stack)
    path = shipped_or_path(world, "worlds", "world")
    world = str(path.resolve()) if path == Path(world).expanduser() else path.stem
    job = {
        "world": world,
        "seed": seed,
        "start": start,
        "end": end,
        "via": via or (),
        "broken": broken or (),
        "charge": charge,
    }
    parts = {"profile": robot, "settings": stack, "randomization": ranges, "mapping": mapping}
    parts |= {"scenario": load_scenario(scenario)} if scenario else {}
    return validate(RunConfig, job | parts, "options")


def _check_plugins(settings: Settings) -> None:
    """A bad one is refused before anything starts."""
    for role, name in settings.plugins:
        if name:
            load_plugin(role, name)
    if settings.plugins.controller and settings.control.controller == "policy":
        raise InputError("With --controller policy no controller runs, so plugins.controller would be ignored.")


def _with_driver(settings: Settings, controller: str | None, weights: Path | None) -> Settings:
    name = (controller or settings.control.controller).lower()
    if name not in CONTROLLERS:
        raise InputError(f"There is no controller '{controller}'.{suggestion(name, CONTROLLERS)}")
    if weights and name == "mpc":
        raise InputError("--weights needs --controller policy or --controller hybrid.")
    file = weights or settings.control.weights
    return settings.changed(
        control={"controller": name, "weights": str(Path(file).expanduser().resolve()) if file else None}
    )
