"""The stack on a real base. It runs `courier robot`, which starts the nodes and fits them to the base's tf_static.

ros2 launch campus_courier robot.launch.py profile:=turtlebot4 world:=site.yaml
"""

import sys

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

OPTIONS = {
    "world": "a world YAML, an OpenStreetMap export or a ROS map YAML; by default it goes by its odometry",
    "from": "the place, or x,y, where the robot stands; by default it searches the map",
    "heading": "with `from`: degrees anticlockwise from the map's x axis",
    "namespace": "the base's; by default as the profile says",
    "domain": "the base's; by default ROS_DOMAIN_ID",
    "params_file": "settings, as a ROS parameter file",
    "console": "PORT, IP or IP:PORT of the web console",
    "out": "for logs, maps and recordings; by default a new folder under runs/",
}
SWITCHES = {
    "map": "make a map while you drive by hand",
    "shadow": "someone else drives: command nothing, and record what it would",
    "network": "leave loopback. Whoever is on the network can then drive the robot",
}
EXIT_S = "15"  # to stop the base, and save a map or a bag


def start(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    options = [f"--{name.replace('_', '-')}={given[name]}" for name in ("profile", *OPTIONS) if given[name]]
    switches = [f"--{name}" for name in SWITCHES if given[name].lower() == "true"]
    command = [sys.executable, "-m", "courier", "robot", *options, *switches]
    return [ExecuteProcess(cmd=command, name="courier", output="screen", sigterm_timeout=EXIT_S, on_exit=Shutdown())]


def generate_launch_description() -> LaunchDescription:
    truths = ["true", "false", "True", "False"]
    return LaunchDescription(
        [
            DeclareLaunchArgument("profile", description="jackal, turtlebot3, turtlebot4, generic, or a file"),
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in OPTIONS.items()),
            *(
                DeclareLaunchArgument(name, default_value="false", description=text, choices=truths)
                for name, text in SWITCHES.items()
            ),
            OpaqueFunction(function=start),
        ]
    )
