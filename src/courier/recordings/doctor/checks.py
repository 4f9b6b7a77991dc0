"""All the checks of the evidence, in the order in which one fault may cause the next."""

from pathlib import Path

from courier.core.files import write_json, write_yaml
from courier.recordings.doctor import ground, imu, motion, obedience, readings, timing, wiring
from courier.recordings.doctor.evidence import Evidence, Patient
from courier.recordings.doctor.findings import Finding, Verdict

CHECKS = (
    wiring.check_topics,
    wiring.check_extras,
    wiring.check_command_topic,
    wiring.check_commanders,
    wiring.check_qos,
    timing.check_timing,
    wiring.check_mounts,
    readings.check_scans,
    ground.check_ground,
    readings.check_odometry,
    readings.check_fixes,
    imu.check_imu,
    readings.check_intake,
    motion.check_motion,
    obedience.check_obedience,
    obedience.check_watchdog,
)


def examine(evidence: Evidence) -> list[Finding]:
    """Where two checks name one cause, the later has seen more."""
    findings = [finding for check in CHECKS for finding in check(evidence)]
    return list({(each.name, each.text if each.cause == "qos" else ""): each for each in findings}.values())


def faults(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.verdict is Verdict.FAULT]


def save(findings: list[Finding], patient: Patient, folder: Path) -> None:
    rows = [{"name": each.name, "verdict": each.verdict, "text": each.text, "fix": each.fix} for each in findings]
    write_json(folder / "result.json", {"healthy": not faults(findings), "findings": rows})
    profile = patient.profile.model_dump(mode="json") if patient.has_profile else None
    write_yaml(folder / "settings.yaml", {"profile": profile, "settings": patient.settings.model_dump(mode="json")})
