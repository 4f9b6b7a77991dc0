"""`courier estop-test`."""

import shlex
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from courier.cli.options import Options, takes
from courier.cli.progress import Bar
from courier.cli.terminal import counted
from courier.core.errors import InputError, RunError
from courier.core.files import write_yaml

MAX_TRIALS = 100_000
LIVE_OPTIONS = ("yes", "speed", "domain", "namespace")
RIG_OPTIONS = ("in_process", "scenarios", "only", "controller", "weights", "settings", "jobs")


@takes("controller weights settings in_process domain namespace jobs out", profile=None)
def estop_test(
    given: Options,
    trials: Annotated[
        int | None, typer.Option(min=1, max=MAX_TRIALS, help="How many trials. By default one for each trigger.")
    ] = None,
    scenarios: Annotated[Path | None, typer.Option(help="A YAML file like config/stop_scenarios.yaml.")] = None,
    only: Annotated[
        int | None, typer.Option(min=0, max=MAX_TRIALS, help="Run just the trial with this number.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes each trial's conditions.")] = 0,
    live: Annotated[bool, typer.Option("--live", help="Slow trials on a running `courier robot`. IT MOVES.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --live: do not ask first.")] = False,
    speed: Annotated[float | None, typer.Option(help="With --live: from 0.1 to 0.5 m/s. By default 0.3.")] = None,
) -> None:
    """Report whether the robot stops as its profile promises: a simulated one, or with --live the real one."""
    for name in RIG_OPTIONS if live else LIVE_OPTIONS:
        if name in given.typed:
            why = "does not go with --live, which tries the robot as it is running" if live else "goes with --live"
            raise InputError(f"--{name.replace('_', '-')} {why}.")
    if live:
        from courier.cli.estop_live import live_test

        raise typer.Exit(0 if live_test(given, trials, speed, yes) else 1)

    from courier.testing.stop_rig import results, runner
    from courier.testing.stop_rig.report import write_report
    from courier.testing.stop_rig.sweep import load_sweep, plan_trials

    in_process = given.in_process
    if not in_process and given.jobs not in (None, 1):
        raise InputError("--jobs needs --in-process: on the graph, trials would disturb each other's timing.")
    config = runner.rig_config(given.profile or "courier", seed, given.settings, given.controller, given.weights)
    sweep = load_sweep(scenarios, config)
    planned = plan_trials(sweep, config, trials if only is None else only + 1, not in_process)[only:]
    folder, began = given.folder(), time.monotonic()
    config_path = runner.save_config(config, folder)
    write_yaml(folder / "scenarios.resolved.yaml", sweep.model_dump(mode="json"))
    if in_process:
        running = runner.rows_in_process(config, planned, given.jobs)
    else:
        running = runner.rows_on_graph(config, config_path, planned)

    rows = []
    try:
        with closing(running), Bar("Starting (the first time takes a minute, to compile)", len(planned)) as bar:
            for row in results.saved(running, folder / "trials.csv"):
                rows.append(row)
                bar.count("Trial")
    except (RunError, KeyboardInterrupt) as error:
        if not rows:
            raise
        print(f"Ended after {len(rows)} of {len(planned)} trials. {error}")

    run = {"host": "process" if in_process else "graph", "seed": seed, "wall_seconds": round(time.monotonic() - began)}
    summary = run | results.summarize(rows, len(planned), config.profile)
    write_report(folder, summary, rows, config.profile, shlex.join(given.words("trials", "only")))
    print(results.heading(summary))
    for row in list(filter(results.is_failure, rows))[:10]:
        print("Trial {trial} ({trigger}, {mode}, {ground}), {outcome}: {reason}.".format(**row))
    print(_in_words(summary), f"Report: {folder / 'report.html'}", sep="\n")
    raise typer.Exit(0 if summary["passed"] else 1)


def _in_words(summary: Mapping[str, Any]) -> str:
    lines = [
        f"{counted(summary['trials'], 'simulated trial')}: {counted(summary['violations'], 'violation')}, "
        f"{summary['not_judged']} not judged, {counted(summary['overran_outside_envelope'], 'overrun')} "
        f"outside the envelope, {counted(summary['repeats'], 'attempt')} repeated."
    ]
    if summary["host"] == "graph":
        for label, key in (("Stop switch to zero command", "switches"), ("On a saturated CPU", "saturated_cpu")):
            if summary[key]["p99_ms"] is not None:
                lines.append(f"{label}: {{median_ms}} ms median, {{p99_ms}} ms at p99.".format(**summary[key]))
    return "\n".join(lines)
