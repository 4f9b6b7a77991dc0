"""The entry point of each node's process: `python -m courier.ros.main NAME --config FILE`.

Imports are inside the functions, so that a process loads only what its own node needs.
"""

import argparse
import faulthandler
import gc
import logging
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import rclpy
from rclpy.signals import SignalHandlerOptions

from courier.autonomy.schedule import SCHEDULE
from courier.autonomy.stages import build_stage
from courier.core.errors import InputError
from courier.core.parameters import overridden
from courier.ros.nodes.base import CourierNode
from courier.ros.processes import serve_the_launcher
from courier.runs.run_config import RunConfig, load_config

if TYPE_CHECKING:
    from courier.ros.nodes.stage import StageNode

# In simulated time these live by their subscriptions. The mission's actions and teleop's naps need the executor.
PACED = {"sim", "recorder", *SCHEDULE} - {"mission", "teleop"}


def build_node(options: argparse.Namespace, config: RunConfig, wall_time: bool) -> CourierNode:
    name = options.name
    settings = overridden(config.settings, [config.profile.ros.node(name)], options.params_file, options.param)
    config = config.model_copy(update={"settings": settings})
    match name:
        case "sim":
            from courier.ros.nodes.simulator import SimNode
            from courier.runs.delivery_scenario import make_delivery
            from courier.runs.fleet_scenario import fleet_scenario

            scenario = fleet_scenario(config) if config.crew else make_delivery(config).scenario
            mates = [config.of_robot(number).profile for number in range(1, len(scenario.starts))]
            return SimNode(scenario, mates, settings, options.speed, options.gui, not config.mapping)
        case "recorder" if config.profile.ros.shadow:
            from courier.ros.nodes.shadow_recorder import ShadowRecorder

            return ShadowRecorder(config.profile, options.config.parent)
        case "recorder" if config.on_robot:
            from courier.ros.nodes.black_box import BlackBox

            return BlackBox(config.profile, options.config.parent)
        case "recorder":
            from courier.ros.nodes.recorder import Recorder

            return Recorder(config.profile, options.config.parent / "bag", wall_time)
        case "link":
            from courier.ros.nodes.uplink import UplinkNode

            return UplinkNode(config)
        case "console":
            from courier.ros.nodes.console import ConsoleNode
            from courier.web.address import parse_address

            return ConsoleNode(config, parse_address(options.console), options.config.parent, wall_time)
        case _:
            node = build_stage_node(name, config, wall_time, options.memory)
            node.offer_parameters(settings)
            return node


def build_stage_node(name: str, config: RunConfig, wall_time: bool, memory: Path | None = None) -> "StageNode":
    from courier.autonomy.warmup import EMPTY_WORLD, warm_up  # these bring numba, which other nodes do without
    from courier.ros.nodes.stage import StageNode
    from courier.world.formats.load import load_world

    profile, settings = config.profile, config.settings
    unsupervised = settings.changed(safety={"supervisor_timeout_s": None})  # a latched gate would compile nothing
    warm_up(name, build_stage(name, EMPTY_WORLD, profile, unsupervised, mapping=config.mapping), profile)
    world = EMPTY_WORLD if config.mapping or name in ("perception", "safety") else load_world(config.world)
    stopped = wall_time and not profile.ros.shadow
    stage = build_stage(name, world, profile, settings, config.seed, start_stopped=stopped, mapping=config.mapping)
    match name:
        case "perception":
            from courier.ros.nodes.perception import PerceptionNode

            return PerceptionNode(stage, profile, wall_time)
        case "mission":
            from courier.ros.nodes.mission import MissionNode

            return MissionNode(stage, None if config.mapping else world, profile, wall_time, memory)
        case "teleop":
            from courier.ros.nodes.teleop import TeleopNode

            return TeleopNode(stage, profile, wall_time)
        case "safety":
            from courier.ros.nodes.safety import SafetyNode

            if config.on_robot and stopped:
                stage.disarm(0.0)
            return SafetyNode(stage, profile, wall_time, memory)
        case _:
            return StageNode(name, stage, profile, wall_time)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description="Run one node of Campus Courier.")
    parser.add_argument("name", choices=("sim", "recorder", "console", "link", *SCHEDULE))
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--memory", type=Path)
    parser.add_argument("--speed", type=float, default=1.0)
    parser.add_argument("--gui", action="store_true")
    parser.add_argument("--console")
    parser.add_argument("--wall-time", action="store_true")
    parser.add_argument("-p", "--param", action="append", default=[])
    parser.add_argument("--params-file", action="append", default=[], type=Path)
    options, ros_arguments = parser.parse_known_args(arguments)
    faulthandler.enable()  # so that a crash in compiled code leaves a trace in the log
    serve_the_launcher(options.name)
    logging.getLogger("courier").setLevel(logging.ERROR)  # the launcher has already warned about the world

    rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        config = load_config(options.config)
        wall_time = options.wall_time or config.on_robot
        node, stopping = build_node(options, config, wall_time), threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        gc.freeze()  # or a full collection would walk all of numba and SciPy, and stall the node
        if options.name in PACED and not wall_time:
            node.bypass_executor()
        node.run(stopping.is_set)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    finally:
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
