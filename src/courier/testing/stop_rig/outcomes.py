"""What simulated and live trials share: the verdict on one, and its row in trials.csv."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, TypeVar

from courier.testing.stop_rig.trial import REACTION_S

Row = dict[str, Any]

SWITCHES = ("estop", "bumper", "base_stop")
SATURATED = "saturated_cpu"


class Outcome(StrEnum):
    PASSED = "passed"
    VIOLATION = "violation"
    OUTSIDE = "outside the envelope"  # it overran where nothing is promised
    UNJUDGED = "not judged"  # the rig could not carry the trial out


@dataclass(frozen=True)
class Verdict:
    """Each judge adds its own measures. What a trial did not show is None."""

    outcome: Outcome
    reason: str = ""
    latency_ms: float | None = None
    latency_limit_ms: float | None = None
    stop_m: float | None = None
    limit_m: float | None = None
    speed_mps: float | None = None  # at the trigger
    latch_held: bool | None = None
    reset_moved: bool | None = None


AnyVerdict = TypeVar("AnyVerdict", bound=Verdict)


def found(*checks: tuple[bool, str]) -> list[str]:
    """The reasons of the checks that failed."""
    return [reason for failed, reason in checks if failed]


@dataclass(frozen=True)
class Response:
    """What the gate commanded after a trigger. Times are in seconds, and what never came is at infinity."""

    latency_s: float
    timeout_s: float
    latches: bool  # whether it should
    held: bool
    reset_moved: bool

    @property
    def broken(self) -> list[str]:
        return found(
            (math.isinf(self.latency_s), "the gate never commanded a stop"),
            (not self.held, "the latch did not hold" if self.latches else "it was told to move again"),
            (self.reset_moved, "the reset started motion"),
        )

    @property
    def late(self) -> list[str]:
        took_ms, allowed_ms = 1e3 * self.latency_s, 1e3 * (self.timeout_s + REACTION_S)
        return found((math.inf > took_ms > allowed_ms, f"it answered after {took_ms:.0f} ms, not {allowed_ms:.0f}"))

    @property
    def figures(self) -> dict[str, Any]:
        """For a `Verdict`."""
        return {
            "latency_ms": round(1e3 * self.latency_s, 2) if math.isfinite(self.latency_s) else None,
            "latency_limit_ms": round(1e3 * (self.timeout_s + REACTION_S), 2),
            "latch_held": self.held if self.latches else None,
            "reset_moved": self.reset_moved if self.latches else None,
        }


def until_judged(attempt: Callable[[], AnyVerdict], attempts: int) -> tuple[AnyVerdict, list[str]]:
    """The last verdict, and why each attempt before it could not be judged."""
    repeats: list[str] = []
    while (verdict := attempt()).outcome is Outcome.UNJUDGED and len(repeats) + 1 < attempts:
        repeats.append(verdict.reason)
    return verdict, repeats


def make_row(number: int, trigger: str, kind: str, verdict: Verdict, repeats: list[str], **conditions: object) -> Row:
    """`kind` is simulated or live."""
    row: Row = {"trial": number, "trigger": trigger, "passed": verdict.outcome is Outcome.PASSED}
    row |= {"latency_ms": verdict.latency_ms, "stop_m": verdict.stop_m, "limit_m": verdict.limit_m, "kind": kind}
    row |= asdict(verdict) | conditions | {"repeats": len(repeats), "repeated_because": "; ".join(repeats)}
    return {column: int(value) if isinstance(value, bool) else value for column, value in row.items()}
