"""The simulator and the whole stack. It runs `courier sim`, which starts the nodes.

ros2 launch campus_courier sim.launch.py world:=campus seed:=3 domain:=7
"""

import sys

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

OPTIONS = {
    "world": "a shipped name, a world YAML, an OpenStreetMap export or a ROS map YAML; by default the campus",
    "from": "the place, or x,y, where the robot starts",
    "profile": "a shipped robot profile, or a file",
    "controller": "mpc, policy or hybrid",
    "pedestrians": "how many people walk about",
    "randomize": "none, default, hard or throng",
    "seed": "fixes the conditions, the clutter and the crowd",
    "speed": "simulated seconds for each real one, or max",
    "domain": "by default a spare one, whatever ROS_DOMAIN_ID says",
    "params_file": "settings, as a ROS parameter file",
    "console": "PORT, IP or IP:PORT of the web console",
    "out": "for logs and maps; by default a new folder under runs/",
}
SWITCHES = {"map": "the robot knows no map: drive it by hand to make one", "gui": "show the PyBullet window"}
EXIT_S = "15"  # to save a map


def start(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    options = [f"--{name.replace('_', '-')}={given[name]}" for name in OPTIONS if given[name]]
    switches = [f"--{name}" for name in SWITCHES if given[name].lower() == "true"]
    command = [sys.executable, "-m", "courier", "sim", *options, *switches]
    return [ExecuteProcess(cmd=command, name="courier", output="screen", sigterm_timeout=EXIT_S, on_exit=Shutdown())]


def generate_launch_description() -> LaunchDescription:
    truths = ["true", "false", "True", "False"]
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in OPTIONS.items()),
            *(
                DeclareLaunchArgument(name, default_value="false", description=text, choices=truths)
                for name, text in SWITCHES.items()
            ),
            OpaqueFunction(function=start),
        ]
    )
