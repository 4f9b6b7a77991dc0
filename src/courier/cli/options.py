"""The options that several commands share. A command names those that it takes, and gets them as one `Options`."""
# ruff: noqa: RUF009 - `_option` returns a dataclass field

import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from courier.cli.folders import claim, new_folder
from courier.core.errors import InputError
from courier.runs.run_config import RunConfig, make_config
from courier.runs.workers import Workers

Command = Callable[..., None]

# Names that go together, for `takes`.
SKY = "weather time"
DRIVER = "controller weights planner"
SENSORS = "odom imu fix scan imu_mount"  # of a bag
ROS_PARAMS = "params params_files ros_args"

INCIDENTAL = ("out", "speed", "gui", "console", "domain", "jobs", "cluster", "yes", "ros_args")  # they change no result
OF_A_CONFIG = f"world seed start end via profile settings randomize pedestrians scenario broken {SKY} {DRIVER}"
OF_A_CONFIG += " params params_files"

# For a command that takes nothing else, or gives one of them another meaning.
Domain = Annotated[int | None, Option(min=0, max=232, help="The ROS domain. By default courier finds one.")]
Namespace = Annotated[str | None, Option(help="The robot's ROS namespace. Needed only to choose among several.")]
BaseDomain = Annotated[
    int | None, Option(min=0, max=232, help="The base's ROS domain. By default ROS_DOMAIN_ID, or 0.")
]
BaseNamespace = Annotated[str | None, Option(help="The base's ROS namespace. By default as the profile says.")]
Via = Annotated[
    list[str] | None, Option(help="A place or x,y to pass on the way, without stopping. Repeat it for more.")
]
Network = Annotated[
    bool,
    Option("--network", help="Leave loopback, and use the shell's ROS setup. Whoever is on the network can drive."),
]


def _option(default: object, text: str, *flags: str, **more: Any) -> Any:
    return dataclasses.field(default=default, metadata={"option": Option(*flags, help=text, **more)})


@dataclasses.dataclass(frozen=True)
class Options:
    """An option that the command does not take has its default."""

    world: str = _option("campus", "A shipped name, a world YAML, an .osm or .osm.pbf file, or a ROS map YAML.")
    start: str | None = _option(None, "A place: part of its name, or x,y. By default the seed chooses.", "--from")
    end: str | None = _option(None, "A place, as for --from.", "--to")
    via: Via = None
    pedestrians: int | None = _option(None, "How many people walk about. By default as --randomize says.")
    scenario: Path | None = _option(None, "A file of scripted people, and of things that the map lacks.")
    randomize: str = _option("default", "none, default, hard, throng, or a file of ranges.")
    weather: str | None = _option(None, "clear, rain, fog or snow. By default clear.")
    time: str | None = _option(None, "day, dawn, dusk, night, or a time such as 21:30. By default day.")
    broken: list[str] | None = _option(None, "A door or lift that does not work, by name, or `door` or `lift` for all.")
    seed: int = _option(0, "Fixes the conditions, the clutter, the crowd and any place left open.", min=0)

    controller: str | None = _option(None, "mpc, policy, or hybrid: the policy proposes and the MPC decides.")
    weights: Path | None = _option(None, "A file from `courier train`, in place of the shipped policy.")
    planner: str | None = _option(None, "astar or rrt.")
    profile: str = _option("courier", "A shipped robot profile, or a file.")
    settings: Path | None = _option(None, "A YAML file with settings to change; see config/stack.yaml.")
    params: list[str] | None = _option(None, "A setting as in ROS: control.samples:=500.", "-p", "--param")
    params_files: list[Path] | None = _option(None, "Settings in a ROS parameter file.", "--params-file")
    ros_args: bool = _option(False, "ROS users put it before -p and --params-file.", "--ros-args", hidden=True)

    odom: str | None = _option(None, "The wheel odometry. By default found by its type.", metavar="TOPIC")
    imu: str | None = _option(None, "The IMU, or none. By default found by its type.", metavar="TOPIC")
    fix: str | None = _option(None, "The GNSS, or none. By default found by its type.", metavar="TOPIC")
    scan: str | None = _option(None, "The lidar, or none. By default found by its type.", metavar="TOPIC")
    imu_mount: str | None = _option(
        None,
        "How the IMU lies, in degrees: 90,0,0 has its y axis up. By default as tf_static or the profile says.",
        metavar="ROLL,PITCH,YAW",
    )

    in_process: bool = _option(False, "No ROS: one process, quick and repeatable.", "--in-process")
    speed: str | None = _option(None, "Simulated seconds for each real one, or max.")
    gui: bool = _option(False, "Show the PyBullet window.", "--gui")
    console: str | None = _option(
        None, "PORT, IP or IP:PORT of the web console. Any IP but loopback needs a token in COURIER_CONSOLE_TOKEN."
    )
    domain: Domain = None
    namespace: Namespace = None
    network: Network = False

    episodes: int | None = _option(None, "How many episodes.", min=1, max=100_000)
    jobs: int | None = _option(None, "Processes. By default one for each core.", min=1, max=256)
    cluster: str | None = _option(
        None, "Run on this Dask scheduler, as tcp://HOST:8786 or its scheduler file.", metavar="ADDRESS"
    )
    out: Path | None = _option(None, "The folder for the results. By default a new one under runs/.")

    command: tuple[str, ...] = ()  # as ("bench", "barn")
    # The words for each parameter that differs from its default, the command's own included.
    typed: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)

    def config(self, **changes: Any) -> RunConfig:
        """`changes` are further arguments of `make_config`."""
        return make_config(**{name: getattr(self, name) for name in OF_A_CONFIG.split()} | changes)

    def workers(self) -> Workers:
        return Workers(self.jobs, self.cluster)

    def pace(self, live: bool = False) -> float:
        """Simulated seconds for each real one. By default real time, or max in one process that nobody follows."""
        text = self.speed or ("max" if self.in_process and not (self.gui or live) else "1")
        try:
            speed = math.inf if text.lower() == "max" else float(text)
        except ValueError:
            speed = math.nan
        if not speed > 0:
            raise InputError(f"--speed must be a number above zero or max, not '{text}'.")
        return speed

    def line(self) -> dict[str, tuple[str, ...]]:
        """The command line that gives the same results, in a fixed order: the words for each parameter."""
        chosen = {name: words for name, words in self.typed.items() if name not in INCIDENTAL}
        return {"command": ("courier", *self.command)} | chosen

    def words(self, *without: str) -> tuple[str, ...]:
        """That line, less the parameters named. Print it with `shlex.join`."""
        return tuple(word for name, words in self.line().items() if name not in without for word in words)

    def folder(self, config: RunConfig | None = None, *, resumes: bool = False) -> Path:
        """Claim `--out`, for `config` if the command saves one.

        A command that `resumes` may come again with other options, and itself checks what the folder holds.
        """
        words = ("courier", *self.command) if resumes else self.words()
        return claim(self.out or new_folder("-".join(self.command)), words, config, resumes)


def takes(*names: str, **defaults: object) -> Callable[[Command], Command]:
    """Give a command the named fields of `Options` after its own parameters, and call it with them as its first.

    As in `@takes("world seed out", DRIVER, profile="jackal")`. A keyword also sets another default.
    """
    named = {*" ".join(names).split(), *defaults}
    taken = [_parameter(each, defaults) for each in dataclasses.fields(Options) if each.name in named]
    assert len(taken) == len(named), f"Not all of {named} are shared options."

    def decorate(command: Command) -> Command:
        parameters = [*inspect.signature(command).parameters.values(), *taken][1:]

        @wraps(command)
        def call(context: Context, **values: Any) -> None:
            declared = {each.name: each for each in context.command.params}
            changed = (each.name for each in parameters if values[each.name] != each.default)
            typed = {name: _words(declared[name], values[name]) for name in changed}
            chosen = {name: values.pop(name) for name in named}
            command(Options(**chosen, command=_path(context), typed=typed), **values)

        first = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context)
        call.__signature__ = inspect.Signature([first, *parameters])  # type: ignore[attr-defined]  # typer reads it
        return call

    return decorate


def _parameter(field: dataclasses.Field, defaults: Mapping[str, object]) -> inspect.Parameter:
    kind = Annotated[field.type, field.metadata["option"]] if field.metadata else field.type
    default = defaults.get(field.name, field.default)
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _path(context: Any) -> tuple[str, ...]:
    return (*_path(context.parent), context.info_name) if context.parent else ()


def _words(parameter: Any, value: object) -> tuple[str, ...]:
    if isinstance(value, bool):
        return ((parameter.opts if value else parameter.secondary_opts)[0],)
    flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
    return tuple(word for each in (value if isinstance(value, list) else [value]) for word in (*flag, str(each)))
