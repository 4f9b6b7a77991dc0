"""Several lidars, on one topic or on several. Each scan is placed by its frame, and the stages get them as one."""

import math
from dataclasses import replace

import numpy as np

from courier.autonomy.intake.faults import Fault, Faults
from courier.autonomy.intake.returns import MAX_BEAMS
from courier.autonomy.intake.scan_checks import ScanChecks
from courier.autonomy.intake.sweeps import Sweeps, beam_ends, project, with_ranges
from courier.core.motion.history import Trail
from courier.core.profile import MAX_LIDARS, Profile
from courier.core.rays import Fan
from courier.core.readings import Scan

MERGED_PERIODS = 2.5  # an older scan says nothing of the present
SAME_SURFACE_M = 0.3  # two lidars see one walker this far apart, since they do not look at the same moment


class Lidars:
    def __init__(self, profile: Profile, faults: Faults) -> None:
        self._profile, self._lidar, self._faults = profile, profile.lidar, faults
        self.main: str | None = None  # the profile's frame, and until that is heard, the first other one
        self._heard, self._placed = set[str](), set[str]()  # frames; those for which tf has given a mount
        self._each: dict[str, tuple[ScanChecks, Sweeps]] = {}  # by frame
        self._moving = 2 * min(0.1, profile.limits.speed_mps / 8)  # m/s and rad/s, at which scans cannot stay the same
        self.refusal = ""  # why the last scan was not admitted, if its lidar has a mount
        self._declared = {lidar.frame: lidar for lidar in profile.other_lidars}
        self._fresh_s = MERGED_PERIODS / min(lidar.rate_hz for lidar in profile.lidars)
        self._latest: dict[str, Scan] = {}

    def admit(self, scan: Scan, now: float, trail: Trail) -> Scan | None:
        """None if it is wrong, or nobody knows where its lidar is. Where the profile says, it has no `mount`."""
        frame, self.refusal = scan.frame, ""
        if declared := self._declared.get(frame):
            scan = replace(scan, mount=scan.mount or (None if frame in self._placed else declared))
        elif self.main is None or frame == self._lidar.frame != self.main:
            self.main, self._each = frame, {}
        if len(self._heard) < MAX_LIDARS:
            self._heard.add(frame)
        name = f"scan.frames {frame * (frame in self._heard)}"
        if not self._knows_the_mount(scan):
            text = f"scans from '{frame[:60]}' are left out, since nothing gives them a level mount"
            self._faults.note(name, Fault(text, "Publish a transform to that frame, or name it in lidar.frame"))
            return None
        self._faults.note(name, None)
        if frame == self.main and scan.mount and scan.mount.is_near(self._lidar):
            scan = replace(scan, mount=None)
        if frame not in self._each:
            own = {"masked_deg": (), "range_min_m": 0.0}  # the profile's are the main lidar's
            other = declared or self._lidar.model_copy(update=own)
            lidar, label = (self._lidar, "") if frame == self.main else (other, frame)
            self._each[frame] = ScanChecks(self._faults, label), Sweeps(self._profile, lidar)
        checks, sweeps = self._each[frame]
        self.refusal = checks.refusal(scan, sum(map(abs, trail.latest.twist if trail.latest else ())) > self._moving)
        return None if self.refusal else sweeps.admit(scan, now, trail)

    def _knows_the_mount(self, scan: Scan) -> bool:
        """The profile's mount stands in for its own frame or for a lone lidar, but not for a mount that tf has lost."""
        if scan.frame in self._declared and scan.mount is self._declared[scan.frame]:
            return True
        if scan.mount and scan.frame in self._heard:
            self._placed.add(scan.frame)
            return True
        is_lone = self._heard - self._declared.keys() == {scan.frame}
        return scan.frame not in self._placed and (scan.frame == self._lidar.frame or is_lone)

    def merged(self, scan: Scan, trail: Trail) -> Scan | None:
        """For each scan of the main lidar, a whole turn as seen from the profile's mount. The others' wait for that.

        While the main one is silent, the first of the others leads.
        """
        self._latest[scan.frame] = scan
        fresh = {frame: each for frame, each in self._latest.items() if abs(scan.stamp - each.stamp) < self._fresh_s}
        if scan.frame != (self.main if self.main in fresh or self.main not in self._latest else min(fresh, default="")):
            return None
        others = [each for each in fresh.values() if each.is_a_fan and each is not scan]
        if not (others or scan.mount) or not scan.is_a_fan:
            return scan
        ranges = np.full(min(round(math.tau / abs(scan.angle_step)), MAX_BEAMS), np.nan)
        whole = replace(scan, ranges=ranges.copy(), mount=None)
        fan = Fan(whole, self._lidar)
        project(*beam_ends(scan, Fan(scan, self._lidar), self._lidar.range_max_m), fan, onto=ranges)
        for other in others if trail.latest else ():
            base, seen = trail.pose_at(scan.stamp).to(trail.pose_at(other.stamp)), np.full(len(ranges), np.nan)
            ends, told = beam_ends(other, Fan(other, self._lidar, base), self._lidar.range_max_m)
            if other.range_max < scan.range_max:  # its "no return" would vouch for more than it has seen
                told[told == np.inf] = np.nan
            project(ends, told, fan, onto=seen)
            ranges = np.where(np.isnan(ranges) | (seen < ranges - SAME_SURFACE_M), seen, ranges)
        return with_ranges(whole, ranges)
