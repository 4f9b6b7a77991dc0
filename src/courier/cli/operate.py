"""Commands that act on a running graph."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from courier.autonomy.schedule import running
from courier.cli import options as o
from courier.cli.progress import Bar, describe, describe_driver, describe_safety
from courier.cli.stop import stop_all
from courier.cli.terminal import until_interrupted
from courier.core.codes import check_code, new_code
from courier.core.errors import InputError, RunError
from courier.core.messages import (
    Autonomy,
    AutonomyRequest,
    Estimate,
    MissionStatus,
    Phase,
    SafetyMode,
    SafetyState,
    TeleopState,
)
from courier.core.readings import Battery, Ground, Odometry
from courier.runs.run_config import BY_HAND, RunConfig, load_config
from courier.web.address import saved_site

if TYPE_CHECKING:
    from courier.ros.client import Client

LISTEN_S = 3.0


@contextmanager
def connected(domain: int | None, namespace: str | None = None) -> Iterator[tuple["Client", RunConfig]]:
    from courier.ros.client import Client, joined
    from courier.ros.domains import find_graph

    found, path = find_graph(domain, namespace)
    config = load_config(path)
    if site := saved_site(path.parent):  # with the places and zones that the console has added
        config = config.model_copy(update={"world": str(site)})

    def still_running() -> None:
        try:
            find_graph(found, config.profile.ros.stack_namespace)
        except RunError:
            raise RunError("The graph has stopped.") from None

    with joined(found, config.network) as context:
        client = Client(context, config.profile, still_running)
        try:
            yield client, config
        finally:
            client.destroy_node()


def _report(done: bool, message: str) -> None:
    print(message)
    raise typer.Exit(0 if done else 1)


def send(
    end: Annotated[str, typer.Option("--to", help="The drop-off: part of a place's name, or x,y.")],
    start: Annotated[str | None, typer.Option("--from", help="The pickup. By default where the robot stands.")] = None,
    code: Annotated[
        str | None,
        typer.Option(help="For `courier unlock`. Without it, only a simulated robot opens by itself."),
    ] = None,
    via: o.Via = None,
    domain: o.Domain = None,
    namespace: o.Namespace = None,
) -> None:
    """Order a delivery from the running robot and follow it. Ctrl-C cancels it."""
    from courier.world.formats.load import load_world
    from courier.world.model import Place
    from courier.world.places import find_place
    from courier.world.routing import Ways

    if code is not None:
        check_code(code)
    with connected(domain, namespace) as (client, config):
        if config.mapping:
            raise InputError(BY_HAND)
        world = load_world(config.world)
        ways = Ways(world, config.profile)
        dropoff = find_place(world, end)
        if config.on_robot and not client.spin_until(lambda: client.has_heard(Estimate), LISTEN_S * 3):
            raise RunError("The robot does not know where it is yet. `courier status` says what it waits for.")
        client.wait_until_ready()
        here = Place("the robot", *client.latest(Estimate).pose[:2], client.latest(Estimate).level)
        origin = find_place(world, start) if start else dropoff if ways.problem(here, here) else here
        ways.checked_legs(origin, dropoff)

        if client.latest(SafetyState).mode is SafetyMode.EMERGENCY_STOP:
            print("The robot is stopped. The job waits for `courier reset` and then `courier resume`.", flush=True)
        secret, interrupted = code or new_code(), until_interrupted()
        if config.on_robot and not code:
            print(f"The recipient's code is {(code := secret)}. Open with: courier unlock {secret}", flush=True)
        delivery = client.order(start or "", end, secret, via or ())
        outcome = delivery.get_result_async()
        with Bar(f"Sent to {dropoff.name}") as bar:
            while not (client.spin_until(outcome.done, 0.2) or interrupted()):
                client.check()
                bar.show_mission(progress := client.latest(MissionStatus))
                if progress.phase is Phase.AWAITING_CODE and not code:
                    client.open_compartment(secret)
        if not outcome.done():
            delivery.cancel_goal_async()
        result = client.answer(outcome, "the mission").result
    if result.failure == "refused":
        raise InputError(result.reason)
    _report(
        result.delivered, f"Delivered to {dropoff.name}." if result.delivered else f"Not delivered: {result.reason}."
    )


def status(domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Say what the running robot is doing, and why."""
    with connected(domain, namespace) as (client, config):
        stages = running(config.settings)
        client.follow((Battery, Odometry, TeleopState))
        safety, mission = client.latest(SafetyState), client.latest(MissionStatus)
        optional = Estimate, Odometry, Battery, TeleopState  # a real base may be silent, or have no battery topic
        client.spin_until(
            lambda: client.health.keys() >= set(stages) and all(map(client.has_heard, optional)), LISTEN_S
        )
        estimate, odometry, battery, teleop = map(client.heard, optional)
        health = dict.fromkeys(stages, "silent") | client.health
    remembered = "an operator" if safety.taken_over else "the robot itself"  # by the gate, if the teleop node is silent
    problems = [f"{node}: {problem}" for node, problem in health.items() if problem != "ok"]
    lines = {
        "Mission": describe(mission) + (f", {mission.remaining_m:.0f} m to go" if mission.remaining_m else ""),
        "Driver": "someone else (shadow mode)" if safety.shadow else describe_driver(teleop) if teleop else remembered,
        "Safety": describe_safety(safety),
        **({"Armed": _describe_arming(safety.armed, config)} if config.on_robot or not safety.armed else {}),
        "Position": _describe_position(estimate) if estimate else "unknown",
        "Speed": f"{odometry.twist.v:z.2f} m/s" if odometry else "unknown",
        "Battery": f"{battery.charge:.0%}" if battery and math.isfinite(battery.charge) else "not reported",
        "Nodes": "; ".join(problems) or f"all {len(health)} are well",
    }
    for label, text in lines.items():
        print(f"{label:9}{text}")


def _describe_arming(armed: bool, config: RunConfig) -> str:
    from courier.autonomy.safety.allowances import unarmed_speed_mps

    if config.profile.ros.shadow:
        return "it commands nothing"
    crawl_mps = unarmed_speed_mps(config.profile, config.settings.safety)
    return "yes" if armed else f"no: held to {crawl_mps:.2f} m/s until `courier arm`"


def _describe_position(estimate: Estimate) -> str:
    x, y, yaw = estimate.pose
    return f"{x:z.2f},{y:z.2f} heading {math.degrees(yaw):z.0f}° ({estimate.reason or estimate.health})"


def stop(domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Emergency stop, of every robot on this machine unless one is named. It latches until `courier reset`."""
    stop_all(domain, namespace)


def reset(
    forget: Annotated[
        bool, typer.Option("--forget", help="First give up on stop buttons that left the graph while they were held.")
    ] = False,
    domain: o.Domain = None,
    namespace: o.Namespace = None,
) -> None:
    """Release the emergency stop, once the robot stands still and the cause is gone. This starts nothing."""
    from courier.ros.topics import FORGET, RESET

    with connected(domain, namespace) as (client, _):
        if forget:
            print(client.trigger(FORGET)[1])
        _report(*client.trigger(RESET))


def arm(domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Allow a real robot its full speed, and lift the stop that it starts with. This starts nothing."""
    from courier.ros.topics import ARM

    with connected(domain, namespace) as (client, _):
        _report(*client.trigger(ARM))


def disarm(domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Hold the robot to a crawl again, whoever drives."""
    from courier.ros.topics import DISARM

    with connected(domain, namespace) as (client, _):
        _report(*client.trigger(DISARM))


def resume(domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Go on with the job that an emergency stop paused."""
    from courier.ros.topics import RESUME

    with connected(domain, namespace) as (client, _):
        _report(*client.trigger(RESUME))


def autonomy(
    level: Annotated[str, typer.Argument(help="manual, assisted, or autonomous to hand the robot back.")],
    strength: Annotated[float | None, typer.Option(help="Of the help in assisted driving, from 0 to 1.")] = None,
    domain: o.Domain = None,
    namespace: o.Namespace = None,
) -> None:
    """Take the running robot over, or hand it back so that its job goes on."""
    if level not in tuple(Autonomy):
        raise InputError(f"There is no level '{level}'. The levels are {', '.join(Autonomy)}.")
    if strength is not None and not 0 <= strength <= 1:
        raise InputError(f"The strength must be between 0 and 1, not {strength}.")
    with connected(domain, namespace) as (client, _):
        client.follow((TeleopState,))
        client.speak((AutonomyRequest,))
        if not client.request(AutonomyRequest(0.0, Autonomy(level), strength), timeout_s=5.0):
            raise RunError("The level did not change. The teleop node may be down, or someone is still driving.")
        print(f"Driver: {describe_driver(client.latest(TeleopState))}.")


def ground(
    friction: Annotated[float, typer.Argument(help="Of the tyres on it: about 0.8 dry, 0.4 wet and 0.1 on ice.")],
    domain: o.Domain = None,
    namespace: o.Namespace = None,
) -> None:
    """Declare the ground, whose grip the robot cannot sense. Worse than its profile allows for lowers its speed."""
    from courier.autonomy.safety.field import safe_speed_mps

    if not 0 <= friction <= 2:
        raise InputError(f"The friction must be between 0 and 2, not {friction}.")
    with connected(domain, namespace) as (client, config):
        speed_mps = safe_speed_mps(config.profile, friction)
        client.latest(SafetyState)
        client.declare(Ground(0.0, friction))
        client.wait(lambda: client.latest(SafetyState).speed_cap_mps <= speed_mps + 1e-3, "the gate to slow down", 5.0)
    print(f"Declared a friction of {friction:g}, which allows {speed_mps:.2f} m/s.")


def unlock(code: str, domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Open the compartment with the recipient's code."""
    with connected(domain, namespace) as (client, _):
        _report(*client.open_compartment(code))


def release(domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Open the compartment without a code, as its operator. This ends the delivery."""
    from courier.ros.topics import RELEASE

    with connected(domain, namespace) as (client, _):
        _report(*client.trigger(RELEASE))


def teleop(domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Drive the running robot from the keyboard. The first driving key takes it over."""
    from courier.cli.keyboard import drive_by_keyboard

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("`courier teleop` needs a terminal. From a program, publish on cmd_vel_teleop.")
    with connected(domain, namespace) as (client, config):
        drive_by_keyboard(client, config.profile.limits)
