"""What the `bench` commands share: running a suite or one measurement behind a bar, and telling how it went."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
import yaml

from courier.cli.options import Options
from courier.cli.progress import Bar
from courier.runs.run_config import RunConfig

if TYPE_CHECKING:
    from courier.bench.report import Failure
    from courier.bench.runner import Suite, Summary

WORKERS = "jobs cluster out"  # for `takes`


def run(given: Options, kind: type["Suite"], config: RunConfig | None = None, **own: Any) -> list["Failure"]:
    """Run a suite whose own fields are `own`. Failed episodes leave the exit code at 0, unless they crashed."""
    from courier.bench.report import by_cause
    from courier.bench.runner import CRASHED, run_suite

    suite, workers = kind(config or given.config(), given.episodes or 1, given.line(), **own), given.workers()
    suite.check()
    folder = given.folder(resumes=suite.resumes)
    with Bar(suite.title, sum(len(each.episodes()) for each in (suite, *suite.baselines().values()))) as bar:
        summary, failures = run_suite(suite, folder, workers, lambda: bar.count("Episode"))
    for cause, group in (causes := by_cause(failures)).items():
        print(f"{cause}: {len(group)}")
        for failure in group:
            print(f"  Episode {failure.episode} failed: {failure.reason}. Replay it with:\n    {failure.replay}")
    print_summary(summary, folder)
    if CRASHED in causes:
        raise typer.Exit(1)
    return failures


def measure(given: Options, work: Callable[..., "Summary"], *arguments: object, tells: bool = False) -> "Summary":
    """Call `work(*arguments, folder)`, which cannot be divided and writes its own results.

    Work that `tells` what it is doing gets a function for that before the folder.
    """
    workers, folder = given.workers(), given.folder()
    with Bar("Measuring") as bar:
        tell = print if given.cluster else partial(bar.show, done=0.0)
        summary = workers.once(partial(work, *arguments, *[tell] * tells), folder)
    print_summary(summary, folder)
    return summary


def print_summary(summary: Mapping[str, Any], folder: Path) -> None:
    unshared = json.loads(json.dumps(summary))  # or YAML would write a value that is there twice as an alias
    print(yaml.safe_dump(unshared, sort_keys=False, allow_unicode=True), end="")
    print(f"Report: {folder / 'report.html'}")
