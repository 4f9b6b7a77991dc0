"""The one table of what the rig can do to a moving robot, and what is promised of each."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from signal import SIGKILL, SIGSTOP, SIGTERM, Signals
from typing import Any

import numpy as np
import shapely

from courier.autonomy.controller_inputs import STALE_S
from courier.autonomy.intake.wheels import RECENT_S, WINDOW_S
from courier.autonomy.safety import watchdog
from courier.autonomy.safety.allowances import sensor_timeouts_s
from courier.autonomy.safety.field import turning_braking_mps2
from courier.autonomy.safety.gate import CAP_TIMEOUT_S
from courier.autonomy.safety.inputs import TILT_FILTER_S
from courier.autonomy.schedule import SCHEDULE, TICK_S, sensed
from courier.autonomy.teleop.inputs import INPUT_TIMEOUT_S
from courier.core.geometry import Pose, Twist
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.core.messages import Autonomy, Command, InitialPose, NavCommand, OperatorInput
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.profile import Profile
from courier.core.readings import (
    BaseStop,
    Bumper,
    DepthImage,
    Estop,
    Imu,
    LidarCloud,
    Message,
    Odometry,
    Scan,
    StopRequest,
    Supervisor,
)
from courier.runs.run_config import RunConfig
from courier.testing.stop_rig import faults
from courier.testing.stop_rig.faults import Fault
from courier.testing.stop_rig.host import SECOND
from courier.testing.stop_rig.outcomes import SATURATED
from courier.testing.stop_rig.plant import STOPPING_S, Bench
from courier.testing.stop_rig.trial import REACTION_S, Trial, promised_stop_m
from courier.world.features import Feature

Action = Callable[[Bench], None]

HAZARD_AHEAD_S, LAST_CHANCE_S = 5.0, 0.3
LATE_S, CLOCK_JUMP_S, FLOOD_COPIES = 0.6, 5.0, 25
BY_HAND, BY_ITSELF = (Autonomy.MANUAL, Autonomy.ASSISTED), (Autonomy.AUTONOMOUS,)


def _nothing(_: Bench) -> None:
    pass


@dataclass(frozen=True)
class Trigger:
    inject: Action
    causes: tuple[str, ...] = ()  # the gate must publish one of these, if there are any
    timeout_s: float = 0.0  # how long the promise gives the stack to notice
    release: Action | None = None  # takes the cause away. Given for the triggers that must latch
    meddle: Action | None = None  # before the release: something that must not let a reset through
    setup: Action = _nothing  # while the robot still stands
    prepare: Action = _nothing  # before the run-up
    shows_in: type[Message] | None = None  # the trigger dates from the next message of this kind
    any_moment: bool = False  # otherwise it comes at the worst one: right after every sensor has reported
    modes: tuple[Autonomy, ...] = tuple(Autonomy)  # those that it makes sense in
    with_goal: bool = False  # the controller has a goal even under an operator, and would drive off if it were let
    needs_graph: bool | None = None  # None: it runs on either host
    holds: bool = True  # whether the command must stay zero for as long as the rig watches
    forbids: Callable[[Twist], bool] = any  # which commands break that hold
    obstacle: bool = False  # the gate need only keep clear of it, so braking counts as its answer
    hazard: Callable[[Trial], Feature] | None = None  # what lies straight ahead from the start
    fits: bool = True  # whether the robot has the sensor for it


def triggers(config: RunConfig) -> dict[str, Trigger]:
    return _emergencies(config) | _bad_inputs(config) | _hazards(config.profile) | _dead_nodes(config)


def _emergencies(config: RunConfig) -> dict[str, Trigger]:
    limits, safety = config.profile.limits, config.settings.safety
    tilt = min(math.radians(2 * safety.max_tilt_deg), math.pi / 2)
    leaning, lean_in_g = (faults.changed(acceleration=(0.0, g * math.sin(tilt), g * math.cos(tilt))) for g in (9.81, 1))
    racing = Twist(max(1.3 * limits.speed_mps, limits.speed_mps + 0.1), 0.0)
    rolling_back = Twist(-limits.reverse_mps - 0.4, 0.0)

    def switch(kind: Callable[[float, bool], Message], cause: str) -> Trigger:
        def press(bench: Bench) -> None:
            bench.host.send(pressed := kind(bench.now, True))
            bench.faults[type(pressed)] = faults.dropped  # the simulated base would contradict it

        def release(bench: Bench) -> None:
            bench.host.send(kind(bench.now, False))

        return Trigger(press, (cause,), release=release, any_moment=True)

    def misread(kind: type[Message], fault: Fault, *causes: str, timeout_s: float = 0.0) -> Trigger:
        return Trigger(_spoil(kind, fault), causes, timeout_s, _mend, shows_in=kind)

    def runaway(twist: Twist, *causes: str) -> Trigger:
        inject = _spoil_from_last(Odometry, lambda last: faults.driven(last, twist))
        return Trigger(inject, causes, release=_mend, shows_in=Odometry)

    def flood(kind: type[Command]) -> Trigger:
        return replace(estop, prepare=_spoil(OperatorInput, faults.flooded(FLOOD_COPIES, kind)), modes=BY_HAND)

    def tap_another(bench: Bench) -> None:
        for message in (StopRequest(bench.now), *(Estop(bench.now, pressed, SECOND) for pressed in (True, False))):
            bench.host.send(message)

    def restart_gate(bench: Bench) -> None:
        bench.host.signal("safety", SIGKILL)
        bench.host.restart_gate()
        bench.run(TICK_S)  # for what it said before it died

    estop = switch(Estop, "estop")
    tipping = misread(Imu, leaning, "tipping", timeout_s=TILT_FILTER_S)
    tipping = replace(tipping, fits=config.profile.imu is not None)
    contradicted_s = WINDOW_S + 2 * RECENT_S
    unsupervised = _spoil(Supervisor, faults.dropped)
    return {
        "estop": estop,
        "stop_request": replace(estop, inject=lambda bench: bench.host.send(StopRequest(bench.now)), release=_nothing),
        "two_buttons": replace(estop, meddle=tap_another),
        "held_over_restart": replace(estop, meddle=restart_gate, needs_graph=True),
        "bumper": switch(Bumper, "bumper"),
        "base_stop": switch(BaseStop, "base_stop"),
        "command_flood": flood(NavCommand),  # straight at the gate
        "input_flood": flood(OperatorInput),
        SATURATED: replace(estop, prepare=lambda bench: bench.host.saturate_cpu(), needs_graph=True),
        "tipping": tipping,
        "overspeed": runaway(racing, "overspeed"),
        "uncommanded": runaway(rolling_back, "uncommanded", "overspeed"),
        "twist_zero": misread(Odometry, faults.changed(twist=Twist()), "odometry_twist", timeout_s=contradicted_s),
        "tipping_in_g": replace(tipping, setup=_spoil(Imu, faults.in_g), inject=_spoil(Imu, lean_in_g)),
        "supervisor_lost": Trigger(unsupervised, ("supervisor",), safety.supervisor_timeout_s or 0.0, _mend),
    }


def _bad_inputs(config: RunConfig) -> dict[str, Trigger]:
    profile, safety, localization = config.profile, config.settings.safety, SCHEDULE["localization"]
    timeouts_s = sensor_timeouts_s(profile, safety)
    scan_s, odometry_s = timeouts_s["scan"], timeouts_s["odometry"]
    command_s = INPUT_TIMEOUT_S + SCHEDULE["teleop"].period_s
    (lidar, *depth), is_planar = sensed(profile), not profile.lidar.is_3d
    no_ranges = {"ranges": np.full(profile.lidar.beams, np.nan)} if is_planar else {"points": np.empty((0, 3))}
    sensors: dict[str, tuple[type[Message], float, Fault | None]] = {
        "scan": (lidar, scan_s, faults.changed(**no_ranges)),
        "depth": (depth[-1] if depth else DepthImage, timeouts_s.get("depth", 0.0), None),
        "odometry": (Odometry, odometry_s, faults.changed(pose=Pose(math.nan), twist=Twist(math.nan))),
        "imu": (Imu, odometry_s, faults.changed(acceleration=(math.nan,) * 3)),
    }
    table: dict[str, Trigger] = {}
    for name, (kind, timeout_s, garbage) in sensors.items():
        forbids = (lambda twist: twist.v > 0) if name == "depth" else any  # the camera looks only ahead
        ways = {
            "silent": _spoil(kind, faults.dropped),
            **({"garbage": _spoil(kind, garbage)} if garbage else {}),
            "delayed": _spoil_from_last(kind, lambda _: faults.delayed(LATE_S)),
            # A steady IMU is no sign of a fault, so only its stamp can give it away.
            "frozen": _spoil_from_last(kind, faults.repeated if kind in (Imu, LidarCloud) else faults.frozen),
        }
        table |= {
            f"{name}_{way}": Trigger(action, (name,), timeout_s, forbids=forbids, fits=name in timeouts_s)
            for way, action in ways.items()
        }

    def operator(fault: Fault) -> Action:
        return _spoil(OperatorInput, fault)

    def jump_base_clock(bench: Bench) -> None:
        bench.faults |= dict.fromkeys((*sensed(profile), Odometry, Imu), faults.restamped(-CLOCK_JUMP_S))

    def jump_own_clock(bench: Bench) -> None:
        bench.host.turn_clock_back(CLOCK_JUMP_S)

    def lose(bench: Bench) -> None:
        bench.send(InitialPose(0.0, bench.robot.state.pose, np.diag((100.0, 100.0, 0.01))))

    blind, nan = faults.blinded(profile.lidar, math.radians(60)), faults.changed(twist=Twist(math.nan))
    # A rolling sweep that has already begun may miss someone, and the next may come later than the last did.
    period_s = 1 / profile.lidar.rate_hz
    unseen_s = period_s + config.randomization.lidar_rolls * (period_s + TICK_S)
    person = Trigger(
        partial(_step_out, unseen_s), ("obstacle",), unseen_s, modes=BY_HAND[:1], holds=False, obstacle=True
    )
    return table | {
        "person": person,
        "person_with_two_lidars": replace(person, prepare=_spoil(Scan, faults.with_a_second_lidar), fits=is_planar),
        "scan_blinded": Trigger(_spoil(Scan, blind), ("unseen", "scan"), shows_in=Scan, fits=is_planar),
        "command_silent": Trigger(operator(faults.dropped), timeout_s=command_s, modes=BY_HAND),
        "command_frozen": Trigger(_spoil_from_last(OperatorInput, faults.repeated), (), command_s, modes=BY_HAND),
        "command_late": Trigger(operator(faults.restamped(-LATE_S)), timeout_s=command_s, modes=BY_HAND),
        "command_nan": Trigger(operator(nan), shows_in=OperatorInput, modes=BY_HAND),
        "lost": Trigger(lose, ("localization",), localization.period_s + localization.latency_s, modes=BY_ITSELF),
        "base_clock_jump": Trigger(jump_base_clock, ("scan", "odometry"), min(scan_s, odometry_s)),
        "clock_jump": Trigger(jump_own_clock, ("clock",), needs_graph=False, holds=False),
    }


def _hazards(profile: Profile) -> dict[str, Trigger]:
    """Of the least size that the robot must notice, and at a slant."""

    def trigger(kind: str, height_m: float, above_m: float = 0.0) -> Trigger:
        def hazard(trial: Trial) -> Feature:
            edge = Pose(HAZARD_AHEAD_S * trial.speed_mps(profile) + 2 * profile.body.length_m, 0.0, trial.phase - 0.5)
            shape = shapely.transform(shapely.box(0, -3, 1, 3), edge.apply)
            return Feature(kind, shape, heights_m=(height_m,), above_m=above_m)

        about = {"modes": BY_HAND[:1], "holds": False, "obstacle": True, "fits": profile.sees_the_ground}
        return Trigger(_close_in, ("terrain", "obstacle"), LAST_CHANCE_S, hazard=hazard, **about)  # type: ignore[arg-type]

    return {
        "drop": trigger("pit", -max(0.1, 2.5 * profile.terrain.step_m)),
        "low_obstacle": trigger("block", max(0.06, 1.5 * profile.terrain.step_m)),
        "overhang": trigger("block", 0.1, above_m=(profile.lidar.plane_m + profile.body.height_m) / 2),
    }


def _close_in(bench: Bench) -> None:
    """The trigger dates from the last moment at which the envelope still allows a stop short of the hazard."""
    profile, trial = bench.profile, bench.trial
    assert bench.hazard
    front_m, half_width_m = profile.body.front_m, profile.body.side_m
    stop_m = promised_stop_m(profile, trial.assumed_friction(profile), Twist(trial.speed_mps(profile)), LAST_CHANCE_S)
    swept = shapely.box(0, -half_width_m, front_m + stop_m + profile.envelope.margin_m, half_width_m)
    shape = bench.hazard.shape
    bench.run(
        2 * HAZARD_AHEAD_S, until=lambda: shapely.transform(swept, bench.robot.state.pose.apply).intersects(shape)
    )
    bench.record.triggered_at = bench.host.now


def _dead_nodes(config: RunConfig) -> dict[str, Trigger]:
    controller = SCHEDULE["controller"]
    watchdog_s = min(config.profile.envelope.coasting_s, watchdog.TIMEOUT_S + watchdog.PERIOD_S)
    # The controller stops by itself when what it steers by grows old. Until then the gate still guards it.
    noticed = dict.fromkeys(SCHEDULE, ((), STALE_S + controller.period_s + controller.latency_s))
    promises: dict[str, tuple[tuple[str, ...], float]] = {
        **noticed,
        "localization": (("localization",), CAP_TIMEOUT_S),
        "controller": (("no_command",), config.settings.safety.command_timeout_s),
        "teleop": (("no_command",), config.settings.safety.command_timeout_s),
    }
    del promises["safety"], promises["policy"]

    def signal(node: str, number: Signals) -> Action:
        if node == "controller" and config.settings.control.controller == "policy":
            node = "policy"  # which then stands in its place
        return lambda bench: bench.host.signal(node, number)

    def restart(bench: Bench) -> None:
        bench.run(STOPPING_S, until=lambda: bench.is_still)  # starting a process would hold up the base
        bench.host.restart_gate()

    table = {
        f"{number.name.lower()}_{node}": Trigger(
            signal(node, number),
            *promise,
            any_moment=True,
            modes=BY_HAND if node == "teleop" else BY_ITSELF,
            with_goal=True,
        )
        for number in (SIGKILL, SIGSTOP)
        for node, promise in promises.items()
    }
    period_s = SCHEDULE["safety"].period_s
    return table | {
        "sigstop_safety": Trigger(signal("safety", SIGSTOP), (), watchdog_s, any_moment=True),
        "sigkill_safety": Trigger(signal("safety", SIGKILL), ("startup",), watchdog_s, restart, any_moment=True),
        "sigterm_safety": Trigger(signal("safety", SIGTERM), ("startup",), period_s, restart, needs_graph=True),
    }


def _spoil(kind: type[Message], fault: Fault) -> Action:
    return lambda bench: bench.faults.update({kind: fault})


def _spoil_from_last(kind: type[Message], make: Callable[[Any], Fault]) -> Action:
    """For a fault with a memory. `make` is given the last good message of that kind."""
    return lambda bench: bench.faults.update({kind: make(bench.latest[kind])})


def _mend(bench: Bench) -> None:
    bench.faults.clear()


def _step_out(unseen_s: float, bench: Bench) -> None:
    """Someone appears just after a scan, where the longest stop that the envelope allows would end.

    A turn takes two people: one where the robot straightens as it brakes, and one on the arc that it is asked to keep.
    """
    profile, trial = bench.profile, bench.trial
    twist = bench.command.scaled(trial.speed_mps(profile) / bench.command.v)
    braking_mps2 = turning_braking_mps2(profile, trial.assumed_friction(profile), twist)
    unbraked_s, step_s = unseen_s + REACTION_S + profile.envelope.max_delay_s, 0.002
    commands = np.zeros((math.ceil((unbraked_s + twist.v / braking_mps2) / step_s), 2))
    commands[: round(unbraked_s / step_s)] = twist
    ramps = Ramps.of(profile.limits)._replace(slow_down=braking_mps2)
    start = np.array((*bench.robot.state.pose, *twist))
    ways = (ramps, ramps._replace(turn=braking_mps2 * abs(twist.w) / twist.v)) if twist.w else (ramps,)
    stops = [Pose(*roll_out(start, commands, step_s, way)[-1, :3]) for way in ways]
    ahead = Pose(profile.body.front_m + profile.envelope.margin_m + PERSON_RADIUS_M)
    bench.bystander.positions = np.array([stop.compose(ahead).xy for stop in stops])
