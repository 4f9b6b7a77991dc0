"""A gamepad for the graph that is running. It needs ROS's `joy` package; the teleop node is already part of the graph.

ros2 launch campus_courier teleop.launch.py device:=0
"""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from courier.ros.domains import environment, find_graph
from courier.runs.run_config import load_config

ARGUMENTS = {
    "driver": ("game_controller_node", "or joy_node, whose axes and buttons differ from one device to the next"),
    "device": ("0", "the joystick's number, as `ros2 run joy joy_enumerate_devices` lists it"),
    "domain": ("", "the ROS domain; needed only when several graphs are running"),
    "namespace": ("", "the robot's; needed only when several share a domain"),
}


def start_driver(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    domain, path = find_graph(int(given["domain"]) if given["domain"] else None, given["namespace"] or None)
    config = load_config(path)
    namespace, variables = f"/{config.profile.ros.stack_namespace}", environment(domain, config.network)
    print(f"The gamepad joins {namespace} in ROS domain {domain}. Hold its dead-man button to drive.")
    # A stick that is held still must go on repeating itself, or the robot takes it for a dead link.
    parameters = ["-p", f"device_id:={int(given['device'])}", "-p", "autorepeat_rate:=40.0"]
    command = ["ros2", "run", "joy", given["driver"], "--ros-args", "-r", f"__ns:={namespace}", *parameters]
    return [ExecuteProcess(cmd=command, name="joy", additional_env=variables, output="screen", on_exit=Shutdown())]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_driver)])
