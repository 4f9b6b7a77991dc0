"""`courier study`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from courier.cli.options import Options, takes
from courier.cli.orders import Dates, Start, Strategy
from courier.cli.terminal import print_table
from courier.core.errors import InputError

MAX_ROBOTS, MAX_NAMED = 50, 20
OF_MADE_UP_ORDERS = ("orders_per_day", "hours", "due_min", "days")


@takes("world profile settings params seed jobs out")
def study(
    given: Options,
    sheet: Annotated[Path | None, Argument(help="A CSV of orders, as for `fleet`. By default they are drawn.")] = None,
    depot: Annotated[
        str | None, Option(help="The place where the robots live, and drawn orders start. By default the first.")
    ] = None,
    orders_per_day: Annotated[int, Option("--orders-per-day", "--orders", min=1, max=2000, help="How many.")] = 60,
    hours: Annotated[float, Option(min=0.1, max=24, help="Of each day, in which orders come.")] = 8.0,
    due_min: Annotated[float, Option(min=1, max=1440, help="An order is late after this many minutes.")] = 30.0,
    days: Annotated[int, Option(min=1, max=100, help="How many days to draw.")] = 3,
    robots: Annotated[
        list[int] | None, Option(min=1, max=MAX_ROBOTS, help="A number of robots to try. Repeat it for more.")
    ] = None,
    strategy: Strategy = "planner",
    start: Start = None,
    dates: Dates = None,
) -> None:
    """Say which places a fleet can serve, and what waits to expect of each number of robots."""
    from courier.runs.reports.study_page import COLUMNS, write_study
    from courier.runs.study import Demand, Study

    if sheet and (extra := [given.typed[name][0] for name in OF_MADE_UP_ORDERS if name in given.typed]):
        raise InputError(f"A sheet has its own orders and times, so it takes no {extra[0]}.")
    if not sheet and (start or dates):
        raise InputError("--start and --dates are about a sheet of orders.")
    demand = Demand(sheet, start, dates, orders_per_day, hours, 60 * due_min, 1 if sheet else days)
    planned = Study(given.config(), depot, demand, strategy)
    notes = planned.check()
    for line in notes[:MAX_NAMED] + [f"And {len(notes) - MAX_NAMED} more: see the report."] * (len(notes) > MAX_NAMED):
        print(line, file=sys.stderr)
    folder = given.folder()
    facts = write_study(folder, planned, planned.run(sorted(set(robots or planned.sizes())), given.workers()), notes)
    print(f"{facts['served']} of {len(facts['places'])} places can be served from {facts['depot']}.")
    shown = ([("–" if row[key] is None else row[key]) for key in COLUMNS] for row in facts["fleets"])
    print_table((tuple(COLUMNS.values()), *shown))
    print(f"{facts['verdict']}\nReport: {folder / 'report.html'}")
