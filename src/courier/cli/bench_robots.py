"""`courier standin` and `courier bench robots`."""

import select
import shlex
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from courier.cli import options as o
from courier.errors import InputError

if TYPE_CHECKING:
    from courier.standin.first_drive import Pairing

BASE_HELP = "jackal, turtlebot3, turtlebot4, or generic: a ros2_control diff_drive_controller."


def standin(
    name: Annotated[str, typer.Argument(help=BASE_HELP)],
    world: o.World = "room",
    start: Annotated[
        str | None,
        typer.Option("--from", help="The place, or x,y, where it stands, facing east. By default the first."),
    ] = None,
    namespace: Annotated[str, typer.Option(help="The base's ROS namespace.")] = "",
    twist: Annotated[bool, typer.Option("--twist", help="Take a plain Twist, as bases did before Jazzy.")] = False,
    domain: o.Domain = None,
    out: o.Out = None,
) -> None:
    """Play a real base on loopback until Ctrl-C, to try `courier robot` and the deployment guide against."""
    from courier.files import validate
    from courier.robot import Ros
    from courier.standin.bases import find_base
    from courier.standin.process import standing_in

    description = find_base(name).taking_twist() if twist else find_base(name)
    namespace, folder = validate(Ros, {"namespace": namespace}, "options").namespace, o.out_folder(out, "standin")
    where = [*["--namespace", namespace] * bool(namespace), "--world", world, *["--from", start or ""] * bool(start)]
    try:
        with standing_in(description, folder, world, domain, namespace, start) as base:
            robot = ["courier", "robot", "--profile", description.name, "--domain", str(base.domain), *where]
            print(f"A stand-in for {description.name} is ready in ROS domain {base.domain}. In another terminal:")
            print(f"  {shlex.join(robot)}")
            if twist:
                print("Its profile must then say `command_type: Twist` under `ros`.")
            print(f"Where it really goes is written to {folder / 'truth.csv'}.")
            keyboard, engaged = [sys.stdin] * sys.stdin.isatty(), False
            print("Enter presses or releases its own stop button. " * bool(keyboard) + "Ctrl-C ends it.", flush=True)
            while True:
                base.check()
                if select.select(keyboard, [], [], 0.5)[0] and sys.stdin.readline():
                    base.toggle_stop()
                    print("Its stop is engaged." if (engaged := not engaged) else "Its stop is released.")
    except KeyboardInterrupt:
        pass


def bench(
    profile: Annotated[str | None, typer.Option(help="One profile, or a file. By default each shipped one.")] = None,
    base: Annotated[str | None, typer.Option(help=f"With --profile: the stand-in. {BASE_HELP}")] = None,
    twist: Annotated[bool, typer.Option("--twist", help="With --profile: the base takes a plain Twist.")] = False,
    namespace: Annotated[str | None, typer.Option(help="With --profile: of the base and the stack.")] = None,
    cluster: o.Cluster = None,
    out: o.Out = None,
) -> None:
    """On wall time, against stand-in bases: does each profile pass `estop-test --live` and reach a goal?"""
    from courier.evaluation.report import Failure
    from courier.evaluation.suite import tally, write_results
    from courier.evaluation.workers import Workers
    from courier.files import write_yaml
    from courier.recipe import FILE_NAME
    from courier.robot import load_profile
    from courier.standin.bases import find_base
    from courier.standin.first_drive import Pairing, first_drive

    if (base or twist or namespace) and not profile:
        raise InputError("--base, --twist and --namespace go with --profile.")
    if profile:
        robot = load_profile(profile)
        robot = robot if namespace is None else robot.changed(ros={"namespace": namespace})
        description = find_base(base or robot.name)
        only = Pairing(profile, description.taking_twist() if twist else description, robot.ros.namespace)
    folder = o.out_folder(out, "bench-robots")
    pairings = {only.base.name: only} if profile else _shipped(folder)
    given = {"profile": profile, "base": base, "twist": twist, "namespace": namespace}
    write_yaml(folder / FILE_NAME, given | {"seed": 0})
    rows, failures, workers = [], [], Workers(cluster=cluster)
    for name, pairing in pairings.items():  # one at a time, or they would disturb each other's timing
        print(f"{time.strftime('%X')} {name}: ", end="", flush=True)
        rows.append(row := {"episode": name} | workers.once(partial(first_drive, pairing), folder / "episodes" / name))
        print(f"passed in {row['seconds']:.0f} s." if row["success"] else "failed ({failure}). {reason}".format(**row))
        if not row["success"]:
            again = ["courier", "bench", "robots", "--profile", pairing.profile, "--base", pairing.base.name]
            again += ["--twist"] * (not pairing.base.drive.inlets[0].stamped)
            again += ["--namespace", pairing.namespace] * bool(pairing.namespace)
            failures.append(Failure(name, row["reason"], shlex.join(again), None, row["failure"]))
    write_results(folder, "Profiles against stand-in bases", rows, tally(rows), failures)
    print(f"{len(rows) - len(failures)} of {len(rows)} passed.\nReport: {folder / 'report.html'}")
    raise typer.Exit(1 if failures else 0)


def _shipped(folder: Path) -> dict[str, "Pairing"]:
    """Each profile as it is shipped, and one that is set up for a plain Twist and a namespace before its frames."""
    from courier.files import write_yaml
    from courier.robot import load_profile
    from courier.standin.bases import BASES, JACKAL, TURTLEBOT3
    from courier.standin.first_drive import Pairing

    older = load_profile(TURTLEBOT3.name).changed(ros={"command_type": "Twist", "namespace": "tb3_0"})
    write_yaml(path := folder / "turtlebot3-twist.yaml", older.model_dump(mode="json"))
    pairings = {name: Pairing(name, base, "j100_0001" * (base is JACKAL)) for name, base in BASES.items()}
    return pairings | {path.stem: Pairing(str(path), TURTLEBOT3.taking_twist(), older.ros.namespace)}
