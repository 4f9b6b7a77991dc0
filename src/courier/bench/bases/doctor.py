"""`courier bench doctor`: each episode passes if the doctor finds exactly the fault that was planted."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node

from courier.bench.bases.faults import LIVE, RECORDED, Live, Recorded
from courier.bench.bases.recording import Script, Timed, drive_through, write_bag
from courier.bench.runner import Row, Suite, Summary, outcome
from courier.core.errors import InputError, suggestion
from courier.core.profile import load_profile
from courier.core.ranges import load_ranges
from courier.core.settings import load_settings
from courier.recordings.doctor.checks import examine, faults, save
from courier.recordings.doctor.evidence import Evidence, Patient, from_bag
from courier.recordings.doctor.findings import Finding
from courier.ros.client import joined
from courier.ros.nodes.doctor import Doctor
from courier.ros.topics import RELIABLE
from courier.sim.randomization import draw_conditions
from courier.testing.standin.process import standing_in

DRIVE: Script = (
    (2, 0, 0),
    (2.5, 0.6, 0),
    (1, 0, 0),
    (2.5, 0, 0.8),
    (3, 0.4, -0.5),
    (1, 0, 0),
    (1.5, -0.4, 0),
    (1.5, 0, 0),
)
HEALTHY = [f"healthy_{level}_{number}" for level in ("default", "hard") for number in range(5)]
LISTEN_S = 3.0


@cache
def healthy_drive(level: str, seed: int) -> list[Timed]:
    return drive_through(DRIVE, load_profile().changed(depth=None), draw_conditions(load_ranges(level), seed), seed)


def recorded(fault: Recorded, drive: list[Timed], folder: Path) -> Evidence:
    patient = Patient(load_profile().changed(gnss=None, depth=None), load_settings(), has_profile=True)
    return from_bag(write_bag(folder / "bag", fault.spoil(drive), patient.profile, fault.with_mounts), patient)


def heard(fault: Live, folder: Path) -> tuple[Evidence, str]:
    """Also why the test drive did not finish."""
    patient = Patient(load_profile(fault.base.name), load_settings(), has_profile=True)
    with standing_in(fault.base, folder) as base, joined(base.domain) as context:
        meddler = Node("meddler", context=context)
        if fault.meddler == "commands":
            meddler.create_publisher(TwistStamped, "cmd_vel", RELIABLE)
        elif fault.meddler == "listens":
            meddler.create_subscription(Odometry, "odom", lambda _: None, RELIABLE)
        doctor = Doctor(context, patient, stopping=lambda: False)
        try:
            doctor.listen_for(LISTEN_S)
            stopped = doctor.move() if fault.move else ""
            return doctor.evidence(), stopped
        finally:
            doctor.destroy_node()
            meddler.destroy_node()


def complaint(fault: Recorded | Live, findings: list[Finding]) -> str:
    """What is wrong with a diagnosis, if anything."""
    found, planted = faults(findings), set(fault.finding.split())
    if (names := {finding.name for finding in found}) != planted:
        return f"it found {', '.join(sorted(names)) or 'nothing'} and not {', '.join(sorted(planted)) or 'nothing'}"
    return "" if all(fault.words in f"{each.text} {each.fix}" for each in found) else f"it did not say '{fault.words}'"


@dataclass(frozen=True, kw_only=True)
class DoctorSuite(Suite):
    live: bool
    only: str | None
    title, alone = "The doctor on planted faults", True

    def check(self) -> None:
        if self.only and self.only not in (names := [*HEALTHY, *RECORDED, *LIVE]):
            raise InputError(f"There is no episode '{self.only}'.{suggestion(self.only, names)}")

    def settings(self) -> dict[str, Any]:
        return {"suite": "doctor", "seed": self.config.seed}

    def episodes(self) -> Sequence[str]:
        return [self.only] if self.only else [*HEALTHY, *RECORDED, *(LIVE if self.live else ())]

    def run(self, episode: str, folder: Path) -> Row:
        began, stopped = time.monotonic(), ""
        folder.mkdir(parents=True, exist_ok=True)
        fault = LIVE.get(episode) or RECORDED.get(episode) or Recorded("", "")
        if isinstance(fault, Live):
            evidence, stopped = heard(fault, folder)
        else:
            level, number = episode.split("_")[1:] if episode in HEALTHY else ("default", "0")
            evidence = recorded(fault, healthy_drive(level, self.config.seed + int(number)), folder)
        save(findings := examine(evidence), evidence.patient, folder / "findings")
        reason = stopped or complaint(fault, findings)
        row = outcome("misjudged" if reason else "", round(time.monotonic() - began, 1), reason)
        said = " ".join(f"{finding.text} {finding.fix}." for finding in faults(findings))
        return row | {"planted": fault.finding, "said": said}

    def summarize(self, rows: Sequence[Row]) -> Summary:
        summary = {}
        for source, chosen in (("bags", False), ("live", True)):
            if part := [row for row in rows if (row["episode"] in LIVE) == chosen]:
                planted = [row["success"] for row in part if row["planted"]]
                healthy = [row["success"] for row in part if not row["planted"]]
                summary[source] = {
                    "planted": len(planted),
                    "named": sum(planted),
                    "healthy": len(healthy),
                    "passed": sum(healthy),
                }
        return summary

    def replay(self, episode: str) -> str:
        return self.command_line(only=episode)
