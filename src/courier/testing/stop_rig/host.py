"""What a stop test needs of wherever the stack runs."""

from collections.abc import Callable
from signal import Signals
from typing import NamedTuple, Protocol

from courier.core.errors import RunError
from courier.core.messages import BaseCommand, SafetyState, TeleopState
from courier.core.readings import Message
from courier.testing.stop_rig.trial import Trial

OVERHEARD = (BaseCommand, SafetyState, TeleopState)
SECOND = "second"  # the source of another stop button than the usual one

Answer = Callable[[], tuple[bool, str] | None]  # whether a reset was granted, and why; None until that is known


class Heard(NamedTuple):
    at: float
    message: Message


class Link(Protocol):
    """The way to a running stack."""

    @property
    def now(self) -> float: ...

    def send(self, message: Message) -> None: ...

    def listen(self, until: float) -> list[Heard]:
        """Let time pass. Returns what has arrived since the last call, in that order."""

    def request_reset(self) -> Answer: ...


class Host(Link, Protocol):
    """A stack that the rig has started, and may do anything to. It hears at least what is `OVERHEARD`."""

    def begin(self, trial: Trial, with_goal: bool) -> None:
        """Get ready for a trial, in which the controller may be given a goal. The gate may be latched."""

    def end(self) -> None:
        """Undo what the trial did to the nodes."""

    def signal(self, node: str, number: Signals) -> None: ...

    def restart_gate(self) -> None:
        """Start a new gate in place of one that has ended."""

    def saturate_cpu(self) -> None:
        raise RunError("Only the graph can be starved of CPU.")

    def turn_clock_back(self, seconds: float) -> None:
        raise RunError("The graph runs on the machine's own clock, which the rig leaves alone.")
