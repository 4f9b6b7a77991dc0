"""`courier dispatch`, for real robots, and `courier access`, which lets robots and people in."""

import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from courier.autonomy.schedule import Metronome
from courier.cli.options import Options, takes
from courier.cli.orders import Learned, Strategy
from courier.cli.terminal import print_table, until_interrupted
from courier.core.errors import InputError
from courier.core.files import is_file, write_text
from courier.web.address import TOKEN_VARIABLE, URL_FILE, Tls, is_loopback, parse_address

if TYPE_CHECKING:
    from courier.fleet.store import Store

USUAL_FOLDER = Path("runs/dispatch")  # the same each time, so that a restart finds its orders
WRITE_PERIOD_S = 10.0
SWITCH_S = 0.0005  # between threads. At Python's own 5 ms, a plan would hold up each robot's stop for that long

access = typer.Typer(help="Let robots, senders and operators use a dispatcher.", no_args_is_help=True)

Role = Annotated[str, Argument(help="robot, sender or operator.")]
Name = Annotated[str, Argument(help="Letters, digits, dashes and underscores.")]
Run = Annotated[Path, Option(help="The dispatcher's --out. It may be running.")]


@takes("world profile settings params seed console")
def dispatch(
    given: Options,
    strategy: Strategy = "planner",
    learned: Learned = None,
    certificate: Annotated[Path | None, Option(help="A PEM file, for HTTPS. Needed beyond loopback.")] = None,
    key: Annotated[Path | None, Option(help="The certificate's private key, unless that file holds it.")] = None,
    out: Annotated[Path, Option(help="The folder of its orders. Give the same again to go on.")] = USUAL_FOLDER,
) -> None:
    """Dispatch real robots until Ctrl-C. They join with `courier robot --dispatcher URL`."""
    from courier.fleet.dispatcher import Dispatcher
    from courier.fleet.fleet import Fleet, known_robots
    from courier.fleet.gateway import Gateway
    from courier.fleet.grants import Grants
    from courier.fleet.orderfile import write_orders
    from courier.fleet.store import resumed
    from courier.runs.delivery_scenario import site_ways
    from courier.web.api.server import serving

    address = replace(parse_address(given.console), tls=Tls(certificate, key or certificate) if certificate else None)
    if not certificate and (key or not is_loopback(address.host)):
        raise InputError("Beyond loopback, tokens and links must not go in the clear. Give --certificate and --key.")
    config, interrupted = given.config(), until_interrupted()
    site, folder = site_ways(config.world, config.profile).world, replace(given, out=out).folder(resumes=True)
    sys.setswitchinterval(SWITCH_S)
    with resumed(folder) as store:
        if learned:
            store.adopt_experience(learned)
        names, handover = known_robots(store), config.settings.handover
        dispatcher = Dispatcher(site, config.profile, store, names, strategy, given.seed, handover)
        config.save(folder)
        gateway = Gateway(folder, site, is_loopback(address.host))
        fleet, writes, troubles = (
            Fleet(dispatcher, gateway, _time_now(store)),
            Metronome(WRITE_PERIOD_S),
            dict[str, str](),
        )
        with serving(fleet, address, Grants(folder)) as web, closing(gateway.listen(address.host, web.port)):
            write_text(folder / URL_FILE, web.url)
            url = web.url.partition("?")[0]
            print(f"Console: {web.url}\nRobots join with: courier robot --dispatcher {url}", flush=True)
            while not interrupted():
                fleet.step()
                web.attend()
                for robot in dispatcher.robots():
                    if robot.report and troubles.get(robot.name) != (
                        trouble := robot.diagnose(fleet.now) or robot.setback
                    ):
                        troubles[robot.name] = trouble
                        print(f"{datetime.now():%X} {robot.name} {trouble or 'is in service'}.", flush=True)
                if writes.due(fleet.now):
                    write_orders(folder / "orders.csv", store)
        fleet.note()
        write_orders(folder / "orders.csv", store)
    print(f"Its orders are kept in {folder}. Robots finish the task that they have, and then wait.")


def _time_now(store: "Store") -> float:
    """On the fleet's clock, which goes on while no dispatcher runs, but never goes back."""
    if "epoch" not in store.facts:
        now = datetime.now()
        day_s = (now - now.replace(hour=0, minute=0, second=0)).total_seconds()
        store.save(epoch=time.time() - store.clock, day_s=day_s - store.clock)
    return max(store.clock, time.time() - float(store.facts["epoch"]))


@access.command()
def grant(
    role: Role,
    name: Name,
    run: Run = USUAL_FOLDER,
    out: Annotated[Path | None, Option(help="For a robot's file. By default NAME.credential.")] = None,
) -> None:
    """Make a robot's credential, or a person's link. It replaces any that they had, and is shown only now."""
    from courier.fleet.credentials import issue
    from courier.fleet.grants import Grants

    _require_a_fleet(run)
    if role == "robot":
        issue(run, name, path := out or Path(f"{name}.credential"))
        print(f"Copy {path} to the robot, and give it to `courier robot` as --credential.")
        print("From now on every robot needs a credential, on loopback too.")
        return
    url = (run / URL_FILE).read_text().partition("?")[0] if is_file(run / URL_FILE) else "/"
    with Grants(run).granting(role, name) as token:
        print(f"{url}send.html#{token}" if role == "sender" else f"{url}?token={token}")
    print(f"From now on an operator needs such a link too, or else {TOKEN_VARIABLE}.", file=sys.stderr)


@access.command()
def revoke(role: Role, name: Name, run: Run = USUAL_FOLDER) -> None:
    """Shut a robot or a person out. A running dispatcher heeds it within a second."""
    from courier.fleet.grants import Grants

    _require_a_fleet(run)
    Grants(run).revoke(role, name)
    print(f"Revoked {role} {name}." + " That does not stop it, so see that it stands still." * (role == "robot"))


@access.command("list")
def list_access(run: Run = USUAL_FOLDER) -> None:
    """Who has been let in."""
    from courier.fleet.grants import Grants

    _require_a_fleet(run)
    rows = [(*holder, "granted" if holds else "revoked") for holder, holds in Grants(run).listed().items()]
    print_table((("role", "name", "access"), *rows))


def _require_a_fleet(run: Path) -> None:
    if not is_file(run / "orders.sqlite"):
        raise InputError(f"{run} holds no dispatcher. Start `courier dispatch` once, or give its --out as --run.")
