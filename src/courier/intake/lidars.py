"""Several lidars on one topic. Each scan is placed by its own frame, and the stages get them all as one."""

import math
from dataclasses import replace

import numpy as np

from courier.fan import Fan
from courier.intake.returns import MAX_BEAMS
from courier.intake.sweeps import Sweeps, beam_ends, project, with_ranges
from courier.motion.history import Trail
from courier.readings import Scan
from courier.robot import Profile

MAX_LIDARS = 8  # more frames than this come from a broken driver
MERGED_PERIODS = 2.5  # an older scan says nothing of the present
SAME_SURFACE_M = 0.3  # two lidars see one walker this far apart, since they do not look at the same moment


class Lidars:
    def __init__(self, profile: Profile, findings: dict[str, str]) -> None:
        self._profile, self._lidar, self._findings = profile, profile.lidar, findings
        self.main: str | None = None  # the profile's frame, and until that is heard, the first other one
        self._heard, self._placed = set[str](), set[str]()  # frames; those for which tf has given a mount
        self._sweeps: dict[str, Sweeps] = {}
        self._others: dict[str, Scan] = {}

    def admit(self, scan: Scan, now: float, trail: Trail) -> Scan | None:
        """None if nobody knows where its lidar is. If that is where the profile says, it has no `mount`."""
        frame = scan.frame
        if self.main is None or frame == self._lidar.frame != self.main:
            self.main, self._sweeps = frame, {}
        if len(self._heard) < MAX_LIDARS:
            self._heard.add(frame)
        if not self._knows_the_mount(scan):
            self._findings[f"mount {frame}" if frame in self._heard else "mount"] = (
                f"scans from '{frame[:60]}' are left out, since neither tf nor lidar.frame gives them a level mount"
            )
            return None
        self._findings.pop(f"mount {frame}", None)
        if frame == self.main and scan.mount and scan.mount.is_near(self._lidar):
            scan = replace(scan, mount=None)
        if frame not in self._sweeps:
            own = {"masked_deg": (), "range_min_m": 0.0}  # the profile's are the main lidar's
            lidar = self._lidar if frame == self.main else self._lidar.model_copy(update=own)
            self._sweeps[frame] = Sweeps(self._profile, lidar)
        return self._sweeps[frame].admit(scan, now, trail)

    def _knows_the_mount(self, scan: Scan) -> bool:
        """The profile's mount stands in for its own frame or for a lone lidar, but not for a mount that tf has lost."""
        if scan.mount and scan.frame in self._heard:
            self._placed.add(scan.frame)
            return True
        return scan.frame not in self._placed and (scan.frame == self._lidar.frame or self._heard == {scan.frame})

    def merged(self, scan: Scan, trail: Trail) -> Scan | None:
        """For each scan of the main lidar, a whole turn as seen from the profile's mount. The others' wait for that."""
        if scan.frame != self.main:
            self._others[scan.frame] = scan
            return None
        fresh_s = MERGED_PERIODS / self._lidar.rate_hz
        others = [each for each in self._others.values() if each.is_a_fan and abs(scan.stamp - each.stamp) < fresh_s]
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
