"""What simulated and live trials share: how one can end, and its row in trials.csv."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

Row = dict[str, Any]

SWITCHES = ("estop", "bumper", "base_stop")
SATURATED = "saturated_cpu"


class Outcome(StrEnum):
    PASSED = "passed"
    VIOLATION = "violation"
    OUTSIDE = "outside the envelope"  # it overran where nothing is promised
    UNJUDGED = "not judged"  # the rig could not carry the trial out


def found(*checks: tuple[bool, str]) -> list[str]:
    """The reasons of the checks that failed."""
    return [reason for failed, reason in checks if failed]


def make_row(number: int, trigger: str, kind: str, figures: Mapping[str, Any], repeats: list[str]) -> Row:
    """`kind` is simulated or live, and `repeats` says why each earlier attempt could not be judged."""
    row = {"trial": number, "trigger": trigger, "passed": figures["outcome"] is Outcome.PASSED}
    row |= {column: figures[column] for column in ("latency_ms", "stop_m", "limit_m")} | {"kind": kind, **figures}
    row |= {"repeats": len(repeats), "repeated_because": "; ".join(repeats)}
    return {column: int(value) if isinstance(value, bool) else value for column, value in row.items()}
