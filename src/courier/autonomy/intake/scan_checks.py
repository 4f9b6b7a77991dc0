"""What one lidar's scans show to be wrong with its driver."""

import math

import numpy as np

from courier.autonomy.intake.faults import Fault, Faults
from courier.autonomy.intake.returns import STAND_IN_BEAMS
from courier.core.readings import Scan

MIN_INFORMATIVE_SHARE = 0.5  # of a scan's beams
WIDEST_DEG, FURTHEST_M = 380.0, 300.0  # no lidar of this kind sweeps more, or usually sees further
LASTING_S = 1.0  # a lidar that spins up, or a driver that repeats one scan, is no fault

IN_DEGREES = Fault("the scan's angle_increment is missing or in degrees", "Let the driver give radians")
NOT_METRES = Fault("the scan's ranges are in the hundreds, so not in metres", "Let the driver give metres")
AT_THE_LEAST = Fault(
    "many beams read exactly range_min, and count as obstacles", "If that means no return, let the driver give +inf"
)
FROZEN = Fault("the scans stay the same while the robot moves", "Restart the lidar's driver")


class ScanChecks:
    def __init__(self, faults: Faults, frame: str) -> None:
        """`frame` is empty for the main lidar."""
        self._faults, self._frame = faults, frame
        self._previous, self._is_frozen = b"", False

    def refusal(self, scan: Scan, is_moving: bool) -> str:
        """Why the scan must not be used, if it must not."""
        previous, self._previous = self._previous, scan.ranges.tobytes()
        is_repeated = previous == self._previous and bool(np.isfinite(scan.known_ranges).any())
        # Only motion shows that a scan is frozen. It stays so at rest, or the robot would creep on blind.
        self._is_frozen = is_repeated and (self._is_frozen or is_moving)
        units = _wrong_units(scan)
        self._note("scan.units", units, scan, 0.0)
        self._note("scan.frozen", FROZEN if self._is_frozen else None, scan, LASTING_S)
        self._note("scan.blind", None if units else _blindness(scan), scan, LASTING_S)
        is_stand_in = scan.range_min > 0 and np.count_nonzero(scan.ranges == scan.range_min) >= STAND_IN_BEAMS
        self._note("scan.no_return", AT_THE_LEAST if is_stand_in else None, scan, LASTING_S)
        return "garbage" if units else "frozen" * self._is_frozen

    def _note(self, name: str, fault: Fault | None, scan: Scan, after_s: float) -> None:
        if fault and self._frame:
            fault = fault._replace(text=f"{fault.text}, from the lidar '{self._frame[:60]}'")
        self._faults.note(f"{name} {self._frame}".strip(), fault, scan.stamp, after_s)


def _wrong_units(scan: Scan) -> Fault | None:
    if len(scan.ranges) > 1 and not 0 < math.degrees(abs(scan.angle_step)) * (len(scan.ranges) - 1) < WIDEST_DEG:
        return IN_DEGREES
    ranges = scan.ranges[np.isfinite(scan.ranges)]
    if (greatest := ranges.max(initial=0)) <= FURTHEST_M:
        return None
    measured = ranges[(ranges > 0) & (ranges < greatest)]  # the greatest may stand for no return
    return NOT_METRES if 2 * np.count_nonzero(measured > FURTHEST_M) > len(measured) else None


def _blindness(scan: Scan) -> Fault | None:
    ranges, blind = scan.ranges, np.count_nonzero(np.isnan(scan.known_ranges))
    if blind <= (1 - MIN_INFORMATIVE_SHARE) * len(ranges):
        return None
    fix = "Let the driver give +inf for open space"
    far = np.isfinite(ranges) & (ranges > scan.range_max)
    for key, beams in (("zero", ranges == 0), ("far", far), ("nan", np.isnan(ranges))):
        if np.count_nonzero(beams) > blind / 2:
            fix = f"If {ranges[beams][0]:g} means open space, set lidar.{key}_is_no_return: true"
    return Fault("most beams of the scan are zero, NaN or out of range", f"{fix}. If the lidar is covered, uncover it")
