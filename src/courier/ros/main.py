"""The entry point of each node's process: `python -m courier.ros.main NAME --recipe FILE`.

Imports are inside the functions, so that a process loads only what its own node needs.
"""

import argparse
import ctypes
import gc
import logging
import signal
import sys
import threading
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions

from courier.errors import InputError
from courier.recipe import Recipe, load_recipe
from courier.rehearsal import EMPTY_WORLD, rehearse
from courier.ros.node import CourierNode
from courier.ros.stage_node import StageNode
from courier.schedule import SCHEDULE, Stage
from courier.world.load import load_world
from courier.world.model import World

PR_SET_PDEATHSIG = 1


def build_stage(name: str, world: World, recipe: Recipe) -> Stage:
    profile, settings, level = recipe.profile, recipe.settings, world.levels[0]
    match name:
        case "localization":
            from courier.localization.localizer import Localizer

            return Localizer(world, profile, settings.localization)
        case "perception":
            from courier.perception.perceiver import Perceiver

            return Perceiver(profile.lidar, settings.perception)
        case "planner":
            from courier.planning.planner import Planner
            from courier.world.roadmap import Roadmap

            return Planner(Roadmap(level, profile.passing_radius_m), profile, settings.planning, recipe.seed)
        case _:
            from courier.control.controller import Controller

            return Controller(level, profile, settings, recipe.seed)


def build_node(options: argparse.Namespace) -> CourierNode:
    recipe, name, wall_time = load_recipe(options.recipe), options.name, options.wall_time
    match name:
        case "sim":
            from courier.ros.sim_node import SimNode
            from courier.sim.errand import make_errand

            return SimNode(make_errand(recipe).scenario, options.speed, options.gui)
        case "recorder":
            from courier.ros.recorder import Recorder

            return Recorder(recipe.profile, options.recipe.parent / "bag")
        case "mission":
            from courier.mission.mission import Mission
            from courier.ros.mission_node import MissionNode

            return MissionNode(Mission(recipe.settings.mission), load_world(recipe.world), recipe.profile, wall_time)
        case "safety":
            from courier.ros.safety_node import SafetyNode
            from courier.safety.gate import Gate

            unsupervised = recipe.settings.safety.model_copy(update={"supervisor_timeout_s": None})
            rehearse(name, Gate(recipe.profile, unsupervised, start_stopped=False))  # a latched spare compiles nothing
            # On wall time the base may be real, and a gate that has just started knows nothing of what went before.
            return SafetyNode(Gate(recipe.profile, recipe.settings.safety, wall_time), recipe.profile, wall_time)
        case _:
            rehearse(name, build_stage(name, EMPTY_WORLD, recipe))
            world = EMPTY_WORLD if name == "perception" else load_world(recipe.world)
            return StageNode(name, build_stage(name, world, recipe), recipe.profile, wall_time)


def main() -> int:
    parser = argparse.ArgumentParser(description="Run one node of Campus Courier.")
    parser.add_argument("name", choices=("sim", "recorder", *SCHEDULE))
    parser.add_argument("--recipe", type=Path, required=True)
    parser.add_argument("--speed", type=float, default=1.0)
    parser.add_argument("--gui", action="store_true")
    parser.add_argument("--wall-time", action="store_true")
    options, ros_arguments = parser.parse_known_args()
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)  # a node must not outlive whatever launched it
    logging.getLogger("courier").setLevel(logging.ERROR)  # the launcher has already warned about the world

    rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, stopping = build_node(options), threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        gc.freeze()  # or a full collection would walk all of numba and SciPy, and stall the node
        node.run(stopping.is_set)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    finally:
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
