"""What the `bench` commands share: their recipe, running a suite behind a bar, and telling how it went."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import typer

from courier.cli.progress import Bar
from courier.evaluation.workers import Workers

if TYPE_CHECKING:
    from courier.evaluation.report import Failure
    from courier.evaluation.suite import Suite
    from courier.recipe import Recipe

FLAGS = {"start": "from", "end": "to"}  # where an option's name differs from its parameter's


class RecipeOptions(TypedDict, total=False):
    world: str
    start: str | None
    end: str | None
    broken: list[str] | None
    weather: str | None
    time: str | None
    pedestrians: int | None
    randomize: str
    controller: str | None
    weights: Path | None
    planner: str | None
    profile: str
    settings: Path | None


def replayable(seed: int, **options: Unpack[RecipeOptions]) -> tuple["Recipe", tuple[str, ...]]:
    """A recipe, and the flags that make it again with any seed."""
    from courier.recipe import make_recipe

    return make_recipe(seed=seed, **options), as_flags(**options)


def as_flags(**options: object) -> tuple[str, ...]:
    """As a user would type them: none for None or False, and one for each item of a list."""
    words: list[str] = []
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                flag = f"--{FLAGS.get(name, name).replace('_', '-')}"
                words += [flag] if value is True else [flag, str(value)]
    return tuple(words)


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
