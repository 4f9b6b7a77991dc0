"""The `bench` commands for the ways of learning."""

from typing import Annotated

from typer import Option

from courier.cli.bench.campaign import measure
from courier.cli.options import Options, takes
from courier.cli.train import require_extra

SHARED = "seed profile cluster out"


@takes(SHARED, episodes=300)
def methods(
    given: Options,
    steps: Annotated[int, Option(min=1, max=10**10, help="Of practice, for each of PPO and DQN.")] = 3_000_000,
) -> None:
    """Train by every method, and compare them on the same unseen episodes."""
    require_extra()
    from courier.bench.policy.methods import compare_methods

    measure(given, compare_methods, given.config(), given.profile, steps, given.episodes)


@takes(SHARED, episodes=1000)
def offline(given: Options, logs: Annotated[int, Option(min=2, max=100, help="Of an hour each.")] = 5) -> None:
    """Offline learning against imitation, from the logs of simulated operators of mixed skill."""
    require_extra()
    from courier.bench.policy.methods import compare_offline

    measure(given, compare_offline, given.config(), given.profile, logs, given.episodes)


@takes(SHARED)
def raters(
    given: Options,
    count: Annotated[int, Option("--raters", min=1, max=1000, help="Each with a taste of their own.")] = 40,
    answers: Annotated[int, Option(min=10, max=1000, help="From each.")] = 100,
) -> None:
    """What `courier prefer` learns from simulated raters who err one time in ten."""
    require_extra()
    from courier.bench.policy.methods import try_raters

    measure(given, try_raters, given.config(), given.profile, count, answers)
