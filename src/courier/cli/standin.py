"""`courier standin`."""

import select
import shlex
import sys
from typing import Annotated

import typer

from courier.cli.options import Options, takes
from courier.core.files import validate
from courier.core.profile import Ros

BASE_HELP = "jackal, turtlebot3, turtlebot4, or generic: a ros2_control diff_drive_controller."


@takes("domain out", world="room")
def standin(
    given: Options,
    name: Annotated[str, typer.Argument(help=BASE_HELP)],
    start: Annotated[
        str | None,
        typer.Option("--from", help="The place, or x,y, where it stands, facing east. By default the first."),
    ] = None,
    namespace: Annotated[str, typer.Option(help="The base's ROS namespace.")] = "",
    twist: Annotated[bool, typer.Option("--twist", help="Take a plain Twist, as bases did before Jazzy.")] = False,
) -> None:
    """Play a real base on loopback until Ctrl-C, to try `courier robot` and the deployment guide against."""
    from courier.testing.standin.bases import find_base
    from courier.testing.standin.process import standing_in

    description = find_base(name).taking_twist() if twist else find_base(name)
    namespace, folder = validate(Ros, {"namespace": namespace}, "options").namespace, given.folder()
    where = (*given.typed.get("namespace", ()), "--world", given.world, *given.typed.get("start", ()))
    try:
        with standing_in(description, folder, given.world, given.domain, namespace, start) as base:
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
