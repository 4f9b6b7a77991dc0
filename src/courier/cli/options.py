"""The options that several commands share. A command names those that it takes, and gets them as one `Options`."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from courier.errors import InputError

if TYPE_CHECKING:
    from courier.evaluation.workers import Workers
    from courier.recipe import Recipe

Command = Callable[..., None]

# Names that go together, for `takes`.
SKY = "weather time"
DRIVER = "controller weights planner"
ROS_PARAMS = "params params_files ros_args"

INCIDENTAL = ("out", "speed", "gui", "console", "domain", "jobs", "cluster", "yes", "ros_args")  # they change no result
OF_A_RECIPE = f"world seed start end profile settings randomize pedestrians broken params params_files {SKY} {DRIVER}"

World = Annotated[str, Option(help="A shipped name, a world YAML, an .osm or .osm.pbf file, or a ROS map YAML.")]
From = Annotated[str | None, Option("--from", help="A place: part of its name, or x,y. By default the seed chooses.")]
To = Annotated[str | None, Option("--to", help="A place, as for --from.")]
Seed = Annotated[int, Option(min=0, help="Fixes the conditions, the clutter, the crowd and any place left open.")]
Out = Annotated[Path | None, Option(help="The folder for the results. By default a new one under runs/.")]
Profile = Annotated[str, Option(help="A shipped robot profile, or a file.")]
Settings = Annotated[Path | None, Option(help="A YAML file with settings to change; see config/stack.yaml.")]
Randomize = Annotated[str, Option(help="none, default, hard, throng, or a file of ranges.")]
Broken = Annotated[
    list[str] | None, Option(help="A door or lift that does not work, by name, or `door` or `lift` for all.")
]
Pedestrians = Annotated[int | None, Option(help="How many people walk about. By default as --randomize says.")]
Weather = Annotated[str | None, Option(help="clear, rain, fog or snow. By default clear.")]
Time = Annotated[str | None, Option("--time", help="day, dawn, dusk, night, or a time such as 21:30. By default day.")]
Planner = Annotated[str | None, Option(help="astar or rrt.")]
Controller = Annotated[str | None, Option(help="mpc, policy, or hybrid: the policy proposes and the MPC decides.")]
Weights = Annotated[Path | None, Option(help="A file from `courier train`, in place of the shipped policy.")]
Speed = Annotated[str | None, Option(help="Simulated seconds for each real one, or max.")]
Gui = Annotated[bool, Option("--gui", help="Show the PyBullet window.")]
Domain = Annotated[int | None, Option(min=0, max=232, help="The ROS domain. By default courier finds one.")]
Namespace = Annotated[str | None, Option(help="The robot's ROS namespace. Needed only to choose among several.")]
BaseDomain = Annotated[
    int | None, Option(min=0, max=232, help="The base's ROS domain. By default ROS_DOMAIN_ID, or 0.")
]
BaseNamespace = Annotated[str | None, Option(help="The base's ROS namespace. By default as the profile says.")]
Network = Annotated[
    bool,
    Option("--network", help="Leave loopback, and use the shell's ROS setup. Whoever is on the network can drive."),
]
Params = Annotated[list[str] | None, Option("-p", "--param", help="A setting as in ROS: control.samples:=500.")]
ParamsFiles = Annotated[list[Path] | None, Option("--params-file", help="Settings in a ROS parameter file.")]
RosArgs = Annotated[bool, Option("--ros-args", hidden=True)]  # ROS users put it before -p and --params-file
Console = Annotated[
    str | None,
    Option(help="PORT, IP or IP:PORT of the web console. Any IP but loopback needs a token in COURIER_CONSOLE_TOKEN."),
]
Jobs = Annotated[int | None, Option(min=1, max=256, help="Processes. By default one for each core.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler, as tcp://HOST:8786 or its scheduler file.")
]
Episodes = Annotated[int | None, Option(min=1, max=100_000, help="How many episodes.")]


@dataclasses.dataclass(frozen=True)
class Options:
    """An option that the command does not take has its default."""

    world: World = "campus"
    start: From = None
    end: To = None
    pedestrians: Pedestrians = None
    randomize: Randomize = "default"
    weather: Weather = None
    time: Time = None
    broken: Broken = None
    controller: Controller = None
    weights: Weights = None
    planner: Planner = None
    profile: Profile = "courier"
    settings: Settings = None
    params: Params = None
    params_files: ParamsFiles = None
    ros_args: RosArgs = False
    seed: Seed = 0
    in_process: Annotated[bool, Option("--in-process", help="No ROS: one process, quick and repeatable.")] = False
    speed: Speed = None
    gui: Gui = False
    console: Console = None
    domain: Domain = None
    namespace: Namespace = None
    network: Network = False
    episodes: Episodes = None
    jobs: Jobs = None
    cluster: Cluster = None
    out: Out = None

    command: tuple[str, ...] = ()  # as ("bench", "barn")
    # The words for each parameter that differs from its default, the command's own included.
    typed: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)

    def recipe(self, **changes: Any) -> "Recipe":
        """`changes` are further arguments of `make_recipe`."""
        from courier.recipe import make_recipe

        return make_recipe(**{name: getattr(self, name) for name in OF_A_RECIPE.split()} | changes)

    def workers(self) -> "Workers":
        from courier.evaluation.workers import Workers

        return Workers(self.jobs, self.cluster)

    def line(self) -> dict[str, tuple[str, ...]]:
        """The command line that gives the same results, in a fixed order: the words for each parameter."""
        chosen = {name: words for name, words in self.typed.items() if name not in INCIDENTAL}
        return {"command": ("courier", *self.command)} | chosen

    def words(self, *without: str) -> tuple[str, ...]:
        """That line, less the parameters named. Print it with `shlex.join`."""
        return tuple(word for name, words in self.line().items() if name not in without for word in words)

    def folder(self, recipe: "Recipe | None" = None, *, resumes: bool = False) -> Path:
        """Claim `--out`, for `recipe` if the command saves one.

        A command that `resumes` may come again with other options, and itself checks what the folder holds.
        """
        from courier.cli.folders import claim

        return claim(self, recipe, resumes)


def takes(*names: str, **defaults: object) -> Callable[[Command], Command]:
    """Give a command the named fields of `Options` after its own parameters, and call it with them as its first.

    As in `@takes("world seed out", DRIVER, profile="jackal")`. A keyword also sets another default.
    """
    shared = inspect.signature(Options).parameters
    named = sorted({*" ".join(names).split(), *defaults}, key=list(shared).index)  # one order in every --help
    taken = {name: defaults.get(name, shared[name].default) for name in named}

    def decorate(command: Command) -> Command:
        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [*own, *(shared[name].replace(default=default) for name, default in taken.items())]

        @wraps(command)
        def call(context: Context, **values: Any) -> None:
            declared = {each.name: each for each in context.command.params}
            changed = (each.name for each in parameters if values[each.name] != each.default)
            typed = {name: _words(declared[name], values[name]) for name in changed}
            chosen = {name: values.pop(name) for name in taken}
            command(Options(**chosen, command=_path(context), typed=typed), **values)

        first = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context)
        call.__signature__ = inspect.Signature([first, *parameters])  # type: ignore[attr-defined]  # typer reads it
        return call

    return decorate


def _path(context: Any) -> tuple[str, ...]:
    return (*_path(context.parent), context.info_name) if context.parent else ()


def _words(parameter: Any, value: object) -> tuple[str, ...]:
    if isinstance(value, bool):
        return ((parameter.opts if value else parameter.secondary_opts)[0],)
    flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
    return tuple(word for each in (value if isinstance(value, list) else [value]) for word in (*flag, str(each)))


def parse_speed(text: str) -> float:
    try:
        speed = math.inf if text.lower() == "max" else float(text)
    except ValueError:
        speed = math.nan
    if not speed > 0:
        raise InputError(f"--speed must be a number above zero or max, not '{text}'.")
    return speed
