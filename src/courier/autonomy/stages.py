"""The one table of how each stage is built. Both hosts use it.

Imports are inside the cases, so that a node's process loads only what its own stage needs.
"""

from typing import Any

from courier.core.plugins import load_plugin
from courier.core.profile import Profile
from courier.core.settings import Settings
from courier.world.model import World


def build_stage(
    name: str,
    world: World,
    profile: Profile,
    settings: Settings,
    seed: int = 0,
    start_stopped: bool = False,
    mapping: bool = False,
) -> Any:
    """The stage of that name in `SCHEDULE`.

    Give `start_stopped` where the base may be real: a stage that has just started knows nothing of what went before.
    With `mapping`, localization makes a map as it goes.
    """
    if plugin := getattr(settings.plugins, name, None):
        return load_plugin(name, plugin)(world, profile)
    match name:
        case "localization" if mapping:
            from courier.autonomy.localization.mapping.mapper import Mapper

            return Mapper(profile, settings)
        case "localization":
            from courier.autonomy.localization.localizer import Localizer

            return Localizer(world, profile, settings.localization)
        case "perception":
            from courier.autonomy.perception.perceiver import Perceiver
            from courier.autonomy.weights import load_classifier

            return Perceiver(load_classifier(settings.perception.weights), profile, settings.perception)
        case "mission":
            from courier.autonomy.mission.mission import Mission

            return Mission(world, profile, settings.mission)
        case "planner":
            from courier.autonomy.planning.planner import Planner
            from courier.world.routing import Ways

            return Planner(Ways(world, profile), profile, settings.planning, seed)
        case "policy":
            from courier.autonomy.policy.stage import PolicyStage
            from courier.autonomy.weights import load_weights

            actor = load_weights(settings.control.weights, profile)
            return PolicyStage(actor, world, profile, settings)
        case "controller":
            from courier.autonomy.control.controller import Controller

            return Controller(world, profile, settings, seed)
        case "teleop":
            from courier.autonomy.teleop.teleoperator import Teleoperator

            return Teleoperator(world, profile, settings, start_stopped)
        case "safety":
            from courier.autonomy.safety.gate import Gate

            return Gate(profile, settings.safety, start_stopped)
    raise ValueError(f"There is no stage '{name}'.")
