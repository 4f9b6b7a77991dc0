"""`courier orders`: looking at a file of orders, or at a fleet's store, with no robot moving."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from courier.cli.options import Options, takes
from courier.cli.terminal import print_table
from courier.core.errors import InputError
from courier.core.files import write_csv
from courier.runs.run_config import robot_names

app = typer.Typer(help="Check and plan a file of orders, or read a fleet's store.", no_args_is_help=True)

Start = Annotated[str | None, typer.Option(help="The time of day at the start. By default the first ready time.")]
Dates = Annotated[str | None, typer.Option(help="dmy or mdy, where a file's dates could be either.")]
Learned = Annotated[Path | None, typer.Option(help="The --out of an earlier run, whose learned routes to start from.")]
Strategy = Annotated[str, typer.Option(help="planner, or the baseline: nearest.")]
Run = Annotated[Path, typer.Argument(help="The --out of `courier fleet`, which may still be running.")]


@app.command()
@takes("world profile settings params")
def plan(
    given: Options,
    file: Annotated[Path, typer.Argument(help="A CSV with pickup, dropoff, ready, deadline and weight.")],
    robots: Annotated[int, typer.Option(min=1, max=1000, help="They start charged, at the first order's pickup.")] = 4,
    strategy: Strategy = "planner",
    start: Start = None,
    dates: Dates = None,
    out: Annotated[Path | None, typer.Option(help="A folder for plan.csv.")] = None,
) -> None:
    """Name a file's bad rows, and say who would deliver each order and when. Exits with 1 if any is left out."""
    from courier.fleet.dispatcher import STRATEGIES, Dispatcher
    from courier.fleet.forecast import plan_from_rest
    from courier.fleet.orderfile import describe, load_orders
    from courier.fleet.store import Store
    from courier.world.formats.load import load_world

    with Store() as store:
        config = given.config()
        dispatcher = Dispatcher(load_world(given.world), config.profile, store, [], strategy)
        loaded = load_orders(dispatcher, file, 0.0, start, dates)
    for line in (*loaded.notes, *loaded.rejected):
        print(line, file=sys.stderr)
    if not loaded.orders:
        raise InputError(f"{file} has no order that the fleet can do.")
    names, rows = robot_names(robots), []
    promises = plan_from_rest(STRATEGIES[strategy], dispatcher.travel, names, loaded.orders, config.settings)
    asked = ("id", "pickup", "dropoff", "ready", "deadline", "weight")
    for order in loaded.orders:
        name, *times = promises.get(order.id) or ("none",)
        rows.append([*map(describe(order).get, asked), name, *map(round, times)])
    header = (*asked, "robot", "picked_up_at", "delivered_at")
    if out:
        write_csv(replace(given, out=out).folder() / "plan.csv", header, rows)
    else:
        print_table((header, *rows))
    why = "every battery would be too low by then" + ", and there is no charger" * (not dispatcher.travel.chargers)
    for order in loaded.orders:
        if order.id not in promises:
            print(f"Row {order.row}: No robot can take it: {why}.", file=sys.stderr)
    late = sum(promises[order.id].is_late_for(order) for order in loaded.orders if order.id in promises)
    print(f"{len(promises)} of {len(loaded.orders) + len(loaded.rejected)} orders are planned, {late} of them late.")
    raise typer.Exit(bool(loaded.rejected) or len(promises) < len(loaded.orders))


@app.command("list")
def list_orders(run: Run) -> None:
    """How far each order has come."""
    from courier.fleet.orderfile import describe
    from courier.fleet.store import open_run

    header = ("id", "pickup", "dropoff", "status", "robot", "reason")
    with open_run(run) as store:
        print_table((header, *([*map(describe(order).get, header)] for order in store.orders.values())))


@app.command()
def code(run: Run, order: Annotated[str, typer.Argument(help="Its id.")]) -> None:
    """Print the code that opens the compartment for one order, to pass on to its recipient."""
    from courier.fleet.store import open_run

    with open_run(run) as store:
        print(store.code(order))
