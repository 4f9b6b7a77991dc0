"""The simulator and the whole stack, as `courier sim` starts them.

ros2 launch campus_courier sim.launch.py world:=campus seed:=3 domain:=7
"""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from courier.recipe import make_recipe
from courier.ros.domains import Claim, environment
from courier.ros.graph import commands
from courier.threads import ONE_THREAD

ARGUMENTS = {
    "world": ("campus", "a shipped name, a world YAML, an OpenStreetMap export or a ROS map YAML"),
    "map": ("false", "the robot knows no map: drive it by hand to make one, which is saved under `out`"),
    "profile": ("courier", "a shipped robot profile, or a file"),
    "controller": ("", "mpc, policy or hybrid; by default as config/stack.yaml says"),
    "randomize": ("default", "none, default or hard"),
    "seed": ("0", "fixes the conditions, the clutter and the crowd"),
    "domain": ("", "the ROS domain; by default a spare one, whatever ROS_DOMAIN_ID says"),
    "gui": ("false", "show the PyBullet window"),
    "out": ("runs/sim", "where the resolved settings go"),
}


def start_nodes(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    options = {"profile": given["profile"], "randomize": given["randomize"], "mapping": given["map"].lower() == "true"}
    recipe = make_recipe(given["world"], int(given["seed"]), controller=given["controller"], **options)
    path = recipe.save(Path(given["out"]))
    claim = Claim(int(given["domain"]) if given["domain"] else None, path)
    context.extend_globals({"courier_domain": claim})  # held for as long as the launch runs
    print(f"Campus Courier is in ROS domain {claim.domain}, on loopback.")
    flags = ["--gui"] if given["gui"].lower() == "true" else []
    variables = environment(claim.domain) | ONE_THREAD
    return [
        ExecuteProcess(cmd=command, name=name, additional_env=variables, output="screen", on_exit=Shutdown())
        for name, command in commands("sim", path, flags).items()
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
