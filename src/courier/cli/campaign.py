"""What the `bench` commands share: running a suite behind a bar, and telling how it went."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from courier.cli.progress import Bar
from courier.evaluation.workers import Workers

if TYPE_CHECKING:
    from courier.evaluation.report import Failure
    from courier.evaluation.suite import Suite


def as_flags(**given: object) -> tuple[str, ...]:
    return tuple(word for name, value in given.items() if value is not None for word in (f"--{name}", str(value)))


def run_quietly(suite: "Suite", workers: Workers, folder: Path) -> tuple[dict[str, Any], list["Failure"]]:
    from courier.evaluation.suite import run_suite

    with Bar(suite.title, len(suite.episodes())) as bar:
        return run_suite(suite, folder, workers, lambda: bar.count("Episode"))


def run(suite: "Suite", workers: Workers, folder: Path) -> None:
    from courier.evaluation.report import by_cause
    from courier.evaluation.suite import CRASHED

    summary, failures = run_quietly(suite, workers, folder)
    for cause, group in (causes := by_cause(failures)).items():
        print(f"{cause}: {len(group)}")
        for failure in group:
            print(f"  Episode {failure.episode} failed: {failure.reason}. Replay it with:\n    {failure.replay}")
    print_summary(summary, folder)
    if CRASHED in causes:
        raise typer.Exit(1)


def print_summary(summary: Mapping[str, Any], folder: Path) -> None:
    import yaml

    print(yaml.safe_dump(dict(summary), sort_keys=False, allow_unicode=True), end="")
    print(f"Report: {folder / 'report.html'}")
