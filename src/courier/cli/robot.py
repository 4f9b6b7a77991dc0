"""`courier robot` and `courier record`: the commands for a real base."""

import math
import os
import re
import shlex
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from typer import Option

from courier.cli import options as o
from courier.cli.deliver import STARTING, console_flags, console_notes
from courier.cli.folders import new_folder
from courier.cli.options import DRIVER, ROS_PARAMS, Options, takes
from courier.cli.terminal import until_interrupted
from courier.core.errors import InputError, RunError
from courier.core.geometry import Pose
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.runs.run_config import Membership, RunConfig, load_config
from courier.web.address import DEFAULT_PORT, URL_FILE, is_loopback

if TYPE_CHECKING:
    from courier.ros.deployment import Start

NO_MAP = "open"

say = partial(print, flush=True)


@takes("settings seed console network out", DRIVER, ROS_PARAMS)
def robot(
    given: Options,
    profile: Annotated[str, Option(help="jackal, turtlebot3, turtlebot4, generic, or a file like theirs.")],
    world: Annotated[str | None, Option(help="The site, as for `sim`. Without one it goes by its odometry.")] = None,
    mapping: Annotated[bool, Option("--map", help="Make a map while you drive by hand, and name places.")] = False,
    start: Annotated[
        str | None, Option("--from", help="The place, or x,y, where it stands. By default it searches the map.")
    ] = None,
    heading: Annotated[float, Option(help="With --from: degrees anticlockwise from the map's x axis.")] = 0.0,
    shadow: Annotated[
        bool, Option("--shadow", help="Someone else drives: command nothing, and record what it would.")
    ] = False,
    dispatcher: Annotated[
        str | None, Option(metavar="URL", help="Join the fleet of the `courier dispatch` at this address.")
    ] = None,
    credential: Annotated[Path | None, Option(help="From `courier access grant`. Needed beyond loopback.")] = None,
    namespace: o.BaseNamespace = None,
    domain: o.BaseDomain = None,
) -> None:
    """Run the stack on a real base until Ctrl-C. It starts stopped, and only crawls until `courier arm`."""
    from courier.ros.client import joined
    from courier.ros.deployment import Deployment
    from courier.ros.domains import robot_domain
    from courier.ros.graph import Graph

    if mapping and (world or start):
        raise InputError("--map makes a new map from where the robot stands, so it takes no --world or --from.")
    flags, domain, stopping = console_flags(given.console), robot_domain(domain), until_interrupted()
    ros = ({} if namespace is None else {"namespace": namespace}) | ({"shadow": True} if shadow else {})
    config = given.config(
        world=world or NO_MAP, start=start, profile=profile, randomize="none", mapping=mapping, ros=ros
    )
    config = config.model_copy(update={"on_robot": True, "network": (network := given.network)})
    if dispatcher or credential:
        if not (dispatcher and world) or shadow:
            raise InputError("To join a fleet, give --dispatcher with the fleet's --world, and no --shadow.")
        config = _in_a_fleet(config, dispatcher, credential, domain)
    placed = None if mapping else _start(config, start or (None if world else "0,0"), heading)
    folder = given.folder(config, resumes=not (mapping or shadow))  # a map or a recording belongs to its own command

    graph = Graph("robot", config.save(folder), domain, flags)
    with console_notes(folder, f"robot --profile {shlex.quote(profile)}"), joined(domain, network) as context:
        reach = "open to the network" if network else "on loopback"
        say(f"Looking for the base under /{config.profile.ros.namespace} in ROS domain {domain}, {reach}.")
        deployment = Deployment(context, config, folder, placed, say)
        deployment.first_look()
        say(STARTING)
        with graph:
            deployment.run(graph, stopping, partial(_welcome, config, folder, domain))


def _in_a_fleet(config: RunConfig, url: str, credential: Path | None, domain: int) -> RunConfig:
    """With no credential it is named after its domain and namespace, which no other robot on loopback has."""
    from courier.fleet.credentials import load_credential

    try:
        parts = urlsplit(url if "//" in url else f"//{url}")
        host, port = parts.hostname or "", parts.port or DEFAULT_PORT
    except ValueError:
        host = ""
    if not host:
        raise InputError(f"--dispatcher takes the address that `courier dispatch` prints, not '{url}'.")
    if not (credential or is_loopback(host)):
        raise InputError("Beyond loopback a robot needs a --credential. `courier access grant` makes one.")
    unnamed = re.sub(r"\W", "-", f"robot{domain} {config.profile.ros.namespace}".strip(), flags=re.ASCII)[:32]
    name, path = (load_credential(credential).name, str(credential.resolve())) if credential else (unnamed, None)
    membership = Membership(host="127.0.0.1" if host == "localhost" else host, port=port, name=name, credential=path)
    settings = config.settings.changed(perception={"other_robots": True})
    return config.model_copy(update={"membership": membership, "settings": settings})


def _start(config: RunConfig, start: str | None, heading_deg: float) -> "Start | None":
    from courier.ros.deployment import Start
    from courier.world.formats.load import load_world
    from courier.world.places import find_place

    if not math.isfinite(heading_deg) or (heading_deg and not start):
        raise InputError("--heading takes a number of degrees, and goes with --from.")
    world = load_world(config.world)  # so that a bad one is refused before any node starts
    if not start:
        return None
    place = find_place(world, start)
    return Start(place.level, Pose(place.x, place.y, math.radians(heading_deg)))


def _welcome(config: RunConfig, folder: Path, domain: int) -> None:
    from courier.autonomy.safety.allowances import unarmed_speed_mps

    say(f"Ready in ROS domain {domain}.\nConsole: {(folder / URL_FILE).read_text()}")
    if config.profile.ros.shadow:
        say("Shadow mode: nothing here moves or stops the robot. Give it a goal with `courier send`, and drive there.")
        say(f"What it would command goes to {folder / 'shadow.csv'}.")
        return
    crawl_mps = unarmed_speed_mps(config.profile, config.settings.safety)
    say(f"The robot is stopped. `courier reset` lets it move at {crawl_mps:.2f} m/s, and `courier arm` at full speed.")
    if config.membership:
        say(f"In the fleet it is {config.membership.name}. Its console there can reset and arm it too.")
    elif config.mapping:
        say(f"Drive from the console to make a map. It is saved in {folder} as it grows.")
    elif config.world == NO_MAP:
        say("It has no map. Drive it with `courier teleop` or the console, or try `courier send --to 1,0` for a metre")
        say("ahead of where it started. For deliveries, make a map with --map, and then give it with --world.")


def record(
    seconds: Annotated[float | None, Option(min=0.1, help="How long. By default until Ctrl-C.")] = None,
    profile: Annotated[str | None, Option(help="Record a base by itself, with no `courier robot` running.")] = None,
    namespace: o.Namespace = None,
    domain: o.Domain = None,
    network: o.Network = False,
    out: Annotated[Path | None, Option(help="The bag, a folder that is new. By default one under runs/.")] = None,
) -> None:
    """Record a drive as a bag, for `identify`, `doctor` and `map`. It only listens."""
    from courier.ros.client import joined
    from courier.ros.domains import find_graph, robot_domain
    from courier.ros.nodes.recorder import Recorder

    bag, wall_time = out or new_folder("drive"), True
    if bag.exists() and not (bag.is_dir() and not any(bag.iterdir())):
        raise InputError(f"{bag} exists already. Give --out a new folder.")
    if profile:
        base, domain = load_profile(profile), robot_domain(domain)
        base = base if namespace is None else base.changed(ros={"namespace": namespace})
    else:
        domain, path = find_graph(domain, namespace)
        config = load_config(path)
        base, network, wall_time = config.profile, config.network, config.on_robot
    interrupted = until_interrupted()
    with joined(domain, network) as context:
        recorder = Recorder(base, bag, wall_time, name=f"recorder_{os.getpid()}", context=context)
        say("Recording. Ctrl-C ends it.")
        deadline = time.monotonic() + (seconds or math.inf)
        recorder.run(lambda: interrupted() or time.monotonic() > deadline)
        if recorder.resolve_topic_name(recorder.topics[Odometry][0].name) not in recorder.counts:
            raise RunError(f"{bag} holds no drive: {recorder.silence([Odometry])}.")
    say(f"Saved {sum(recorder.counts.values())} messages on {len(recorder.counts)} topics in {bag}.")
