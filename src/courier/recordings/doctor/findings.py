"""What a check has found."""

from enum import StrEnum
from typing import NamedTuple

from courier.recordings.drive import Measured

# A ratio between two accounts of one motion is wrong if it is surely this far from 1, and unknown with a wider sigma.
TOLERANCE, VAGUE = 0.1, 0.05


class Verdict(StrEnum):
    OK = "ok"
    UNDECIDED = "undecided"
    WARNING = "warning"
    FAULT = "fault"


class Finding(NamedTuple):
    """`subject` is a key of the profile's `ros.topics`, or `mpc`. With `cause` it makes a name for scripts."""

    verdict: Verdict
    subject: str
    cause: str
    text: str
    fix: str = ""

    @property
    def name(self) -> str:
        return f"{self.subject}.{self.cause}"


def ok(subject: str, cause: str, text: str) -> Finding:
    return Finding(Verdict.OK, subject, cause, text)


def undecided(subject: str, cause: str, text: str) -> Finding:
    return Finding(Verdict.UNDECIDED, subject, cause, text)


def warning(subject: str, cause: str, text: str, fix: str) -> Finding:
    return Finding(Verdict.WARNING, subject, cause, text, fix)


def fault(subject: str, cause: str, text: str, fix: str) -> Finding:
    return Finding(Verdict.FAULT, subject, cause, text, fix)


def is_known(ratio: Measured) -> bool:
    return ratio.sigma < VAGUE * max(1.0, abs(ratio.value)) or is_off(ratio, sigmas=6)


def is_off(ratio: Measured, sigmas: float = 2) -> bool:
    return abs(ratio.value - 1) > TOLERANCE + sigmas * ratio.sigma
