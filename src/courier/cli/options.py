"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from courier.errors import InputError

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


def parse_speed(text: str) -> float:
    try:
        speed = math.inf if text.lower() == "max" else float(text)
    except ValueError:
        speed = math.nan
    if not speed > 0:
        raise InputError(f"--speed must be a number above zero or max, not '{text}'.")
    return speed
