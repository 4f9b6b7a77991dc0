"""The `bench` commands for what runs on a real base."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from courier.cli.bench.campaign import WORKERS, measure, run
from courier.cli.options import Options, takes
from courier.cli.standin import BASE_HELP


@takes("cluster out")
def robots(
    given: Options,
    profile: Annotated[str | None, Option(help="One profile, or a file. By default each shipped one.")] = None,
    base: Annotated[str | None, Option(help=f"With --profile: the stand-in. {BASE_HELP}")] = None,
    twist: Annotated[bool, Option("--twist", help="With --profile: the base takes a plain Twist.")] = False,
    namespace: Annotated[str | None, Option(help="With --profile: of the base and the stack.")] = None,
) -> None:
    """Run `estop-test --live` and then a goal with each profile, on wall time against stand-in bases."""
    from courier.bench.bases.profiles import ProfileSuite

    failures = run(given, ProfileSuite, profile=profile, base=base, twist=twist, namespace=namespace)
    raise Exit(1 if failures else 0)


@takes("seed cluster out")
def doctor(
    given: Options,
    live: Annotated[bool, Option(help="Also plant the faults that need a graph, in stand-in bases.")] = True,
    only: Annotated[str | None, Option(metavar="EPISODE", help="Run just this one.")] = None,
) -> None:
    """Plant faults in a simulated base, and see that the doctor names each, and passes healthy ones."""
    from courier.bench.bases.doctor import DoctorSuite

    run(given, DoctorSuite, live=live, only=only)


@takes("seed", WORKERS, episodes=20)
def identify(
    given: Options,
    bags: Annotated[list[Path] | None, Argument(metavar="[BAG]...", help="Real drives, to predict a part of.")] = None,
) -> None:
    """Identify simulated bases whose values are hidden."""
    from courier.bench.bases.identify import Identifications

    named = {f"bag{number}-{path.resolve().name}": path for number, path in enumerate(bags or (), 1)}
    run(given, Identifications, bags=named)


@takes("seed profile out", episodes=50)
def stop(given: Options) -> None:
    """From typing `courier stop` to a zero command, beside a busy process on each core."""
    from courier.bench.stops.command import bench_stop

    measure(given, bench_stop, given.config(world="room", pedestrians=0), given.episodes)
