"""A first drive against a stand-in, made with the commands that a user would type, and judged by its truth."""

import csv
import json
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from courier.bench.runner import Row
from courier.core.errors import RunError
from courier.core.geometry import Twist
from courier.ros.client import START_S
from courier.ros.deployment import HEARD, WAITING
from courier.ros.processes import EXIT_S, children, end, spawn, usage
from courier.testing.standin.description import Description
from courier.testing.standin.process import StandIn, standing_in
from courier.world.formats.load import load_world
from courier.world.places import find_place

WORLD, START, GOAL, CODE = "room", "Door", "Desk", "1234"
ARRIVAL_M = 0.5
HEARING_S, REQUEST_S, STOP_TEST_S, GOAL_S = 20.0, 45.0, 240.0, 90.0  # at most


@dataclass(frozen=True)
class Pairing:
    """A profile, by its name or its file, and the base that it is tried on."""

    profile: str
    base: Description
    namespace: str = ""


def first_drive(pairing: Pairing, folder: Path) -> Row:
    """It tries the goal even after a failed stop test, as nobody should on hardware. `failure` is the first fault."""
    folder.mkdir(parents=True, exist_ok=True)
    began, row, faults = time.monotonic(), dict[str, Any](), dict[str, str]()

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        try:
            yield
        except RunError as error:
            faults[name] = str(error)

    with standing_in(pairing.base, folder, WORLD, namespace=pairing.namespace, start=START) as base:
        with stage("start"), _robot(pairing, base, folder) as pid:
            _courier(base, folder, REQUEST_S, "arm")
            shutil.rmtree(stops := folder / "stops", ignore_errors=True)  # an earlier run's must not be read
            with stage("stop_test"):
                _courier(base, folder, STOP_TEST_S, "estop-test", "--live", "--yes", f"--out={stops}")
            row |= _stops(stops)
            with stage("goal"):
                _courier(base, folder, REQUEST_S, "reset")
                sent_at, before = time.time(), _cpu_s(pid)
                _deliver(base, folder)
                used = _cpu_s(pid) - before
                row |= _arrival(base, sent_at) | {"black_box_cpu_share": round(used["recorder"] / used.total(), 3)}
                row["black_box_share_of_a_core"] = round(used["recorder"] / (time.time() - sent_at), 3)
        if contacts := int(base.truth()[-1, -1]):
            faults["contact"] = "The robot touched something."
    totals = {"seconds": round(time.monotonic() - began, 1), "contacts": contacts, "at_fault_contacts": contacts}
    why = {"failure": next(iter(faults), ""), "reason": " ".join(faults.values())}
    return {"success": int(not faults), **totals, **row, **why}


@contextmanager
def _robot(pairing: Pairing, base: StandIn, folder: Path) -> Iterator[int]:
    given = {"profile": pairing.profile, "world": WORLD, "from": START, "domain": base.domain, "out": folder / "robot"}
    flags = [f"--{name}={value}" for name, value in given.items()] + [f"--namespace={pairing.namespace}"]
    with (log := folder / "robot.log").open("wb") as file:
        process = spawn("courier", ("robot", *flags), {}, file)
    try:
        began = content_at = time.monotonic()
        while "Ready in ROS domain" not in (said := log.read_text()):
            if WAITING not in said or HEARD in said:
                content_at = time.monotonic()
            if process.poll() is not None or time.monotonic() > min(began + START_S, content_at + HEARING_S):
                complaints = [line for line in said.splitlines() if line.startswith((WAITING, "Error"))]
                raise RunError(complaints[-1] if complaints else f"The robot did not get ready. See {log}.")
            time.sleep(0.2)
        yield process.pid
    finally:
        end([process], 4 * EXIT_S)


def _deliver(base: StandIn, folder: Path) -> None:
    """As sender and recipient."""
    with ThreadPoolExecutor() as sender:
        sending = sender.submit(_courier, base, folder, GOAL_S, "send", "--to", GOAL, "--code", CODE)
        while not sending.done():
            if (folder / "robot/logs/mission.log").read_text().rstrip().endswith("awaiting_code"):
                _courier(base, folder, REQUEST_S, "unlock", CODE)
            wait([sending], 1.0)
        sending.result()


def _cpu_s(launcher: int) -> Any:
    """A counter of each of the robot's processes, by its name."""
    pids = launcher, *children(launcher)
    return Counter({Path(f"/proc/{pid}/comm").read_text().strip(): usage(pid).cpu_s for pid in pids})


def _courier(base: StandIn, folder: Path, timeout_s: float, *words: str) -> None:
    command = [sys.executable, "-m", "courier", *words, f"--domain={base.domain}"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout_s)
    except subprocess.TimeoutExpired:
        raise RunError(f"`courier {words[0]}` had not ended after {timeout_s:.0f} s.") from None
    (folder / f"{words[0]}.log").write_text(said := done.stderr + done.stdout)
    if done.returncode:
        lines = said.strip().splitlines()
        complaints = [line for line in lines if line.startswith(("Trial", "Ended")) and ": passed" not in line]
        raise RunError(" ".join(complaints or lines[-1:]))


def _stops(folder: Path) -> dict[str, Any]:
    if not (folder / "summary.json").exists():
        return {}
    summary = json.loads((folder / "summary.json").read_text())
    rows = [row for row in csv.DictReader((folder / "trials.csv").read_text().splitlines()) if row["stop_m"]]

    def column(name: str) -> np.ndarray:
        return np.array([float(row[name]) for row in rows])

    figures = {"stop_test_passed": int(summary["passed"]), "repeats": summary["repeats"]}
    figures["load_per_core"] = summary["load_per_core"]
    if not rows:
        return figures
    return figures | {
        "speed_mps": round(column("speed_mps").mean(), 2),
        "slowest_answer_ms": max(float(row["latency_ms"]) for row in rows if row["trigger"] != "command_silent"),
        "worst_share_of_limit": round((column("stop_m") / column("limit_m")).max(), 2),
        "measures_apart_m": round(np.abs(column("odometry_stop_m") - column("scan_stop_m")).max(), 3),
        "least_braking_mps2": round(column("braking_mps2").min(), 2),
    }


def _arrival(base: StandIn, sent_at: float) -> dict[str, Any]:
    t, x, y, _, v, w, _ = base.truth()[-1]
    error_m = float(np.hypot(*find_place(load_world(WORLD), GOAL).xy - (x, y)))
    if error_m > ARRIVAL_M or not Twist(v, w).is_still:
        raise RunError(f"It claims to have arrived, but is {error_m:.2f} m from the goal, at {v:.2f} m/s.")
    return {"goal_s": round(t - sent_at, 1), "goal_error_m": round(error_m, 3)}
