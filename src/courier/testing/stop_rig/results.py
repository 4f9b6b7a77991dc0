"""What a run of the rig leaves: trials.csv as it goes, and then summary.json and junit.xml."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from courier.autonomy.safety.field import safe_speed_mps
from courier.core.files import write_text
from courier.core.geometry import Twist
from courier.core.profile import Profile
from courier.testing.stop_rig.outcomes import SATURATED, SWITCHES, Outcome, Row
from courier.testing.stop_rig.trial import promised_stop_m


def saved(rows: Iterable[Row], path: Path) -> Iterator[Row]:
    """Pass the rows on, each once it is in the file."""
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        for count, row in enumerate(rows):
            table.writerows((row.keys(), row.values()) if count == 0 else (row.values(),))
            file.flush()
            yield row


def is_failure(row: Row) -> bool:
    """A violation, or a trial that showed nothing. On a saturated CPU no time is promised, but the latch still is."""
    if row["trigger"] == SATURATED:
        return row["latch_held"] == 0 or row["reset_moved"] == 1 or bool(row["stop_m"] and row["latency_ms"] is None)
    return row["outcome"] in (Outcome.VIOLATION, Outcome.UNJUDGED)


def heading(summary: Mapping[str, Any]) -> str:
    return f"{summary['kind'].capitalize()} stop test of {summary['profile']}"


def tally(kind: str, rows: Sequence[Row], planned: int, profile: Profile) -> dict[str, Any]:
    """What every summary says. `kind` is simulated or live."""
    outcomes = Counter(row["outcome"] for row in _counted(rows))
    return {
        "kind": kind,
        "simulated": kind == "simulated",
        "profile": profile.name,
        "passed": len(rows) == planned and not any(map(is_failure, rows)),
        "planned": planned,
        "trials": len(rows),
        "violations": outcomes[Outcome.VIOLATION],
        "not_judged": outcomes[Outcome.UNJUDGED],
        "repeats": sum(row["repeats"] for row in rows),
    }


def _counted(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["trigger"] != SATURATED or is_failure(row)]


def summarize(rows: Sequence[Row], planned: int, profile: Profile) -> dict[str, Any]:
    """Of simulated trials."""
    counted = _counted(rows)
    return tally("simulated", rows, planned, profile) | {
        "in_envelope": sum(row["in_envelope"] for row in counted),
        "overran_outside_envelope": sum(row["outcome"] == Outcome.OUTSIDE for row in counted),
        "switches": _figures([row for row in rows if row["trigger"] in SWITCHES]),
        "saturated_cpu": _figures([row for row in rows if row["trigger"] == SATURATED]),
        "triggers": {
            name: _figures(group) | {"limit_ms": max(row["latency_limit_ms"] or 0 for row in group)}
            for name, group in _grouped(counted, "trigger").items()
        },
        "grounds": {name: _ground(group, profile) for name, group in _grouped(counted, "ground").items()},
    }


def _grouped(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    return {name: [row for row in rows if row[column] == name] for name in sorted({row[column] for row in rows})}


def _judged(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["outcome"] != Outcome.UNJUDGED]


def _figures(rows: Sequence[Row]) -> dict[str, Any]:
    latencies = [row["latency_ms"] for row in _judged(rows) if row["latency_ms"] is not None]
    shares = {"median_ms": 50, "p99_ms": 99, "max_ms": 100}
    return {
        "trials": len(rows),
        "violations": sum(row["outcome"] == Outcome.VIOLATION for row in rows),
        **{name: round(float(np.percentile(latencies, q)), 2) if latencies else None for name, q in shares.items()},
    }


def _ground(rows: Sequence[Row], profile: Profile) -> dict[str, Any]:
    friction, judged = rows[0]["friction"], _judged(rows)
    speed_mps = safe_speed_mps(profile, friction)
    return {
        "friction": friction,
        "in_envelope": bool(rows[0]["in_envelope"]),
        "safe_speed_mps": round(speed_mps, 2),
        "promised_stop_m": round(promised_stop_m(profile, friction, Twist(speed_mps)), 2),
        "trials": len(rows),
        "fastest_tried_mps": max((row["speed_mps"] for row in judged), default=None),
        "overruns": sum(row["stop_m"] > row["limit_m"] for row in judged),
        "worst_share_of_limit": max((round(row["stop_m"] / row["limit_m"], 3) for row in judged), default=None),
    }


def write_junit(path: Path, rows: Sequence[Row], summary: Mapping[str, Any]) -> None:
    """A violation fails, a trial that was not judged is an error, and what is not promised is skipped."""
    suite = ElementTree.Element("testsuite", name=f"courier estop-test ({summary['kind']})")
    conditions = ": {mode}, {speed_share:.0%} speed, {ground}" if summary["simulated"] else ""
    for row in rows:
        name = ("trial {trial}" + conditions).format(**row)
        case = ElementTree.SubElement(suite, "testcase", classname=f"estop.{row['trigger']}", name=name)
        if is_failure(row):
            ElementTree.SubElement(
                case, "error" if row["outcome"] == Outcome.UNJUDGED else "failure", message=row["reason"]
            )
        elif not row["passed"]:
            excuse = "on a saturated CPU" if row["trigger"] == SATURATED else row["outcome"]
            ElementTree.SubElement(case, "skipped", message=f"{excuse}: {row['reason']}")
    if len(rows) < summary["planned"] or summary.get("ended_because"):
        case = ElementTree.SubElement(suite, "testcase", classname="estop", name="every trial ran")
        ended = f"the run ended after {len(rows)} of {summary['planned']} trials. {summary.get('ended_because', '')}"
        ElementTree.SubElement(case, "error", message=ended.rstrip(". "))
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(pattern))) for name, pattern in counts.items()}
    ElementTree.indent(suite)
    write_text(path, ElementTree.tostring(suite, "unicode", xml_declaration=True) + "\n")
