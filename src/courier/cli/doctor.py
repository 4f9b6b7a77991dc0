"""`courier doctor`."""

import sys
import textwrap
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from courier.cli import bags as b
from courier.cli import options as o
from courier.cli.options import Options, takes
from courier.cli.terminal import confirm_motion, until_interrupted
from courier.core.errors import InputError, RunError
from courier.core.profile import load_profile
from courier.core.settings import load_settings
from courier.runs.run_config import load_config

if TYPE_CHECKING:
    from courier.recordings.doctor.evidence import Evidence, Patient
    from courier.recordings.doctor.findings import Finding

WIDTH = 120


@takes("settings network")
def doctor(
    given: Options,
    path: Annotated[
        Path | None, Argument(metavar="[BAG]", help="A recording. Without one it checks a live graph.", readable=False)
    ] = None,
    profile: Annotated[
        str | None, Option(help="The robot's profile. By default that of the running graph, or else none.")
    ] = None,
    namespace: o.BaseNamespace = None,
    domain: o.BaseDomain = None,
    seconds: Annotated[float, Option(min=1, max=900, help="How long to listen to a live graph.")] = 5.0,
    move: Annotated[bool, Option("--move", help="Also drive half a metre, turn, and test the watchdog.")] = False,
    yes: Annotated[bool, Option("--yes", help="Confirm --move without being asked.")] = False,
    mpc: Annotated[bool, Option(help="Time the MPC on this computer.")] = True,
    cmd_vel: b.CommandTopic = None,
    skip: b.Skip = 0.0,
    out: Annotated[Path | None, Option(help="A folder for the findings as JSON.")] = None,
) -> None:
    """Check a live base or a bag, and say what to change. Exit 1 if there is a fault."""
    from courier.recordings.doctor.checks import examine, faults, save
    from courier.recordings.doctor.evidence import Patient, from_bag

    if path and (move or given.network or domain is not None):
        raise InputError("--move, --domain and --network are for a live graph, so they take no BAG.")
    if not path and (cmd_vel or skip):
        raise InputError("--cmd-vel and --skip are for a bag. On a live graph, the profile names the topics.")
    if move and not profile:
        raise InputError("--move needs --profile, for the robot's size, and a base with no `courier robot` running.")
    if not seconds > 0:
        raise InputError("--seconds takes a number.")
    base = load_profile(profile or "courier").changed(ros={} if namespace is None else {"namespace": namespace})
    patient, stopped = Patient(base, load_settings(given.settings), has_profile=bool(profile)), ""
    if out:
        replace(given, out=out).folder()
    if path:
        evidence = from_bag(path, patient, skip, cmd_vel)
    else:
        if move and not yes:
            _confirm(patient)
        evidence, stopped = _from_graph(given, patient, domain, namespace, seconds, move)
    findings = examine(evidence)
    if mpc:
        from courier.recordings.doctor.computer import check_computer

        print("Timing the MPC. The very first time, it has to be compiled.", file=sys.stderr, flush=True)
        findings.append(check_computer(evidence.patient))
    _tell(findings, evidence.patient.has_profile)
    if out:
        save(findings, evidence.patient, out)
    if stopped:
        raise RunError(f"The test drive {stopped}.")
    if faults(findings):
        raise Exit(1)


def _confirm(patient: "Patient") -> None:
    from courier.recordings.doctor.exercise import SPEED_MPS, TRAVEL_M, room_m

    print(
        f"The robot will drive {TRAVEL_M} m at up to {SPEED_MPS} m/s and turn on the spot, without the safety gate.\n"
        f"Clear {room_m(patient):.1f} m all round it, of steps and low things too, and hold its stop button."
    )
    confirm_motion()


def _from_graph(
    given: Options, patient: "Patient", domain: int | None, namespace: str | None, seconds: float, move: bool
) -> tuple["Evidence", str]:
    """Also why a test drive did not finish."""
    from courier.recordings.doctor.evidence import Patient
    from courier.ros.client import joined
    from courier.ros.domains import find_graph, robot_domain
    from courier.ros.nodes.doctor import Doctor

    network = given.network
    if not patient.has_profile:
        with suppress(RunError):  # only the base is running
            domain, config_path = find_graph(domain, namespace)
            config = load_config(config_path)
            patient = Patient(config.profile, patient.settings if given.settings else config.settings, has_profile=True)
            network = network or config.network
    domain, stopping, stopped = robot_domain(domain), until_interrupted(), ""
    where = f"under /{patient.profile.ros.namespace} in ROS domain {domain}"
    print(f"Listening {where}, {'on the network' if network else 'on loopback'}.", file=sys.stderr, flush=True)
    with joined(domain, network) as context:
        node = Doctor(context, patient, stopping)
        node.listen_for(seconds)
        if stopping():
            raise KeyboardInterrupt
        if move:
            stopped = node.move()
        return node.evidence(), stopped


def _tell(findings: list["Finding"], has_profile: bool) -> None:
    """The worst comes last, where the eye is."""
    from courier.recordings.doctor.findings import Verdict

    subjects = [finding.subject for finding in findings]
    for verdict in Verdict:
        alike = (finding for finding in findings if finding.verdict is verdict)
        for finding in sorted(alike, key=lambda finding: subjects.index(finding.subject)):
            label = f"{verdict.upper() if finding.fix else verdict:10}{finding.subject:10}"
            _print_beside(label, finding.text)
            if finding.fix:
                _print_beside("-> ".rjust(len(label) + 3), f"{finding.fix}.")
    counts = Counter(finding.verdict for finding in findings)
    told = f"{counts[Verdict.OK]} passed, {counts[Verdict.UNDECIDED]} undecided, {counts[Verdict.WARNING]} to watch"
    faults = f"Faults: {counts[Verdict.FAULT]}" if counts[Verdict.FAULT] else "No faults found"
    print(f"\n{faults}. Checks: {told}.")
    if not has_profile:
        print("With no --profile, topics were found by their types, and rates judged as for the default robot.")


def _print_beside(label: str, text: str) -> None:
    lines = textwrap.wrap(text, WIDTH - len(label), break_on_hyphens=False, break_long_words=False)
    print(label + f"\n{' ' * len(label)}".join(lines))
