"""`courier bench compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from courier.cli.terminal import counted, print_table

if TYPE_CHECKING:
    from courier.bench.intervals import Interval

MAX_SETTINGS, MAX_NAMED = 12, 50
TELLING = 0.1  # a comparison that could miss a greater fall in the success rate says so


def compare(
    before: Annotated[Path, typer.Argument(metavar="A", help="The folder of the campaign to hold to.")],
    after: Annotated[Path, typer.Argument(metavar="B", help="The folder of the campaign to judge.")],
) -> None:
    """Set two campaigns side by side, with 95% intervals. Exit 1 if B is worse than A."""
    from courier.bench import compare as campaigns

    a, b = campaigns.read_campaign(before), campaigns.read_campaign(after)
    measures = campaigns.compare(a, b)
    print(f"A: {before}, {len(a.episodes)} episodes\nB: {after}, {len(b.episodes)} episodes")
    changed = list(campaigns.changed_settings(a, b).items())
    for name, (first, second) in changed[:MAX_SETTINGS]:
        print(f"  {name}: {first} in A, {second} in B")
    if len(changed) > MAX_SETTINGS:
        print(f"  and {len(changed) - MAX_SETTINGS} more settings differ")

    table = [("", "A", "B", "B - A, in pairs" if a.episodes == b.episodes else "B - A", "")]
    table += [
        (m.name, _told(m.before, m.unit), _told(m.after, m.unit), _told(m.change, m.unit, "+"), m.verdict)
        for m in measures
    ]
    table += [(f"failed: {cause}", str(a.causes[cause]), str(b.causes[cause]), "", "") for cause in a.causes + b.causes]
    print()
    print_table(table)

    for words, to in (("Broken", False), ("Fixed", True)):
        if episodes := campaigns.flipped(a, b, to):
            print(f"{words} in B: {counted(len(episodes), 'episode')} ({', '.join(episodes[:MAX_NAMED])}).")
    if (drop := -measures[0].change.low) > TELLING and measures[0].verdict == "no clear change":
        print(f"There are too few episodes to tell: success may have fallen by up to {100 * drop:.0f} points.")
    worse = [measure.name for measure in measures if measure.verdict == "worse"]
    print(f"\nRegression: {', '.join(worse)}." if worse else "\nNo regression is shown.")
    raise typer.Exit(1 if worse else 0)


def _told(interval: "Interval", unit: str, sign: str = "") -> str:
    if unit == "%":
        return "{}% ({} to {})".format(*(f"{100 * number:{sign}.1f}" for number in interval))
    return "{} s ({} to {})".format(*(f"{number:{sign}.4g}" for number in interval))
