"""`courier bench finding`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from courier.cli import bags as b
from courier.cli import options as o
from courier.cli.progress import Bar

Folder = Annotated[Path, Argument(help="Holds bag/, and reference.csv with t, x, y and yaw.")]
Map = Annotated[
    str,
    Option(
        help="The map of the recording's site. The trajectory.csv that `courier map` leaves beside it relates its "
        "frame to the reference's; without one they must be the same."
    ),
]
Seed = Annotated[int, Option(min=0, help="Of the first start. The others count up from it.")]


def bench(
    folder: Folder,
    world: Map,
    episodes: o.Episodes = None,
    seed: Seed = 0,
    profile: o.Profile = "courier",
    settings: o.Settings = None,
    out: o.Out = None,
) -> None:
    """Find the robot on a map from seeded moments of a recording, 50 by default, with no starting pose."""
    import yaml

    from courier.evaluation.finding import Outcome, Reference, summarize
    from courier.evaluation.mapping import REFERENCE, SAME_INSTANT_S, read_table
    from courier.evaluation.report import write_suite_report
    from courier.files import is_file, write_csv, write_json
    from courier.messages import Estimate
    from courier.recordings.bag import Bag
    from courier.recordings.replay import replay
    from courier.settings import load_settings
    from courier.stages import build_stage
    from courier.world.load import load_world

    site, stack, beside = load_world(world), load_settings(settings), Path(world).expanduser().parent / "trajectory.csv"
    mapped = read_table(beside, REFERENCE) if is_file(beside) else None
    reference = Reference(read_table(folder / "reference.csv", REFERENCE), mapped)
    spans = {number: reference.episode(number) for number in range(seed, seed + (episodes or 50))}
    with Bag(folder, b.choices(profile, None, None, None, None, None), needs=("scan",)) as bag:
        readings, results = list(bag.readings()), o.out_folder(out, "finding")
        b.save_settings(results, bag, stack, seed, world=world)
    outcomes, rows = [], []
    with Bar("Finding", len(spans)) as bar:
        for number, (start, end) in spans.items():
            part = (each for each in readings if start - SAME_INSTANT_S <= each.stamp <= end + SAME_INSTANT_S)
            told = replay(build_stage("localization", site, bag.profile, stack), part)
            outcomes.append(reference.judge((each for each in told if isinstance(each, Estimate)), start))
            rows.append({"episode": number, "start_t": start, **outcomes[-1]._asdict()})
            bar.count("Episode")
    summary = summarize(outcomes)
    write_csv(results / "episodes.csv", ("episode", "start_t", *Outcome._fields), (row.values() for row in rows))
    write_json(results / "summary.json", summary)
    write_suite_report(results / "report.html", f"Finding itself in {folder.resolve().name}", summary, rows, [])
    for row in rows:
        if row["confident_while_wrong"] or not row["success"]:
            fault = "was confident while wrong" if row["confident_while_wrong"] else "did not converge in time"
            print(f"Episode {row['episode']} {fault}. Replay it with --seed {row['episode']} --episodes 1.")
    print(yaml.safe_dump(summary, sort_keys=False), end="")
    print(f"Report: {results / 'report.html'}")
