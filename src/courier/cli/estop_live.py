"""`courier estop-test --live`."""

import os
from contextlib import closing

from courier.cli.options import Options
from courier.cli.terminal import confirm_motion, counted, until_interrupted
from courier.core.errors import InputError, RunError
from courier.core.profile import Profile, load_profile
from courier.ros.client import joined
from courier.ros.domains import find_graph, running_graphs
from courier.ros.nodes.base import CourierNode
from courier.runs.run_config import FILE_NAME, load_config
from courier.testing.standin.description import NODE_NAME
from courier.testing.stop_rig import results
from courier.testing.stop_rig.graph_link import GraphLink
from courier.testing.stop_rig.live.course import LEASH_M, TRIGGERS
from courier.testing.stop_rig.live.measures import Track
from courier.testing.stop_rig.live.operator import HEARD, SENT, Operator
from courier.testing.stop_rig.live.runner import live_rows
from courier.testing.stop_rig.outcomes import Row
from courier.testing.stop_rig.report import write_live_report

SPEED_MPS, SLOWEST_MPS, FASTEST_MPS = 0.3, 0.1, 0.5
MAX_TRIALS = 20  # it keeps its place by odometry, which drifts


def live_test(given: Options, trials: int | None, speed_mps: float | None, yes: bool) -> bool:
    """Returns whether the robot passed."""
    count, speed_mps = trials or len(TRIGGERS), SPEED_MPS if speed_mps is None else speed_mps
    if count > MAX_TRIALS:
        raise InputError(f"A live test makes at most {MAX_TRIALS} trials, since it keeps its place by odometry.")
    if not SLOWEST_MPS <= speed_mps <= FASTEST_MPS:
        raise InputError(f"--speed must be between {SLOWEST_MPS} and {FASTEST_MPS} m/s, not {speed_mps}.")
    domain, path = find_graph(given.domain, given.namespace)
    profile = (config := load_config(path)).profile
    if not config.on_robot or profile.ros.shadow:
        running = "in shadow mode" if config.on_robot else "a simulation"
        raise InputError(f"--live needs a running `courier robot` that drives its base, and this graph is {running}.")
    if given.profile and (name := load_profile(given.profile).name) != profile.name:
        raise InputError(f"The running robot has the profile {profile.name}, not {name}.")
    if (out := given.out) and (out / FILE_NAME).resolve() in running_graphs().values():
        raise InputError(f"The robot is running from {out}. Give another --out.")
    _confirm(profile, count, min(speed_mps, profile.limits.speed_mps), yes)
    folder = given.folder(config)
    config.save(folder)

    interrupted, rows, tracks, ended_because = until_interrupted(), [], dict[int, dict[str, Track]](), ""
    with joined(domain, config.network) as context:
        node = CourierNode(f"stop_test_{os.getpid()}", profile, SENT, context=context)
        operator = Operator(GraphLink(node, HEARD), profile.lidar.frame, interrupted)
        try:
            with closing(live_rows(operator, profile, count, speed_mps, tracks)) as running_trials:
                for row in results.saved(running_trials, folder / "trials.csv"):
                    rows.append(row)
                    print(_in_words(row), flush=True)
        except (RunError, KeyboardInterrupt) as error:
            ended_because = str(error) or "It was interrupted."
        stand_in = (NODE_NAME, node.get_namespace()) in node.get_node_names_and_namespaces()

    summary = results.tally("live", rows, count, profile)
    summary |= {"stand_in": stand_in, "ended_because": ended_because}
    summary["passed"] &= not ended_because
    summary["load_per_core"] = round(os.getloadavg()[0] / (os.cpu_count() or 1), 1)
    write_live_report(folder, summary, rows, tracks, profile)
    if ended_because:
        print(f"Ended after {len(rows)} of {count} trials. {ended_because}")
    made, violations = counted(summary["trials"], "live trial"), counted(summary["violations"], "violation")
    print(f"{made}: {violations}, {summary['not_judged']} not judged.")
    was_late = any(row["latency_ms"] > row["latency_limit_ms"] for row in rows if row["latency_ms"])
    if was_late and summary["load_per_core"] > 1:
        print("This computer is overloaded ({load_per_core} jobs a core), which makes answers late.".format(**summary))
    if operator.has_left_it_latched:
        print("The emergency stop is latched. Release it with `courier reset`.")
    print(f"Report: {folder / 'report.html'}")
    return summary["passed"]


def _confirm(profile: Profile, count: int, speed_mps: float, yes: bool) -> None:
    print(f"Live stop test of {profile.name}")
    print(f"THE ROBOT WILL MOVE: {count} short runs at up to {speed_mps:g} m/s, out and back, turning on the spot.")
    print(f"It needs {LEASH_M} m of clear, level floor ahead and behind, and cannot see steps or cables.")
    print("Keep a hand on its own stop button. Ctrl-C stops it too.", flush=True)
    if not yes:
        confirm_motion()


def _in_words(row: Row) -> str:
    measured = (
        " From {speed_mps:.2f} m/s it stopped in {odometry_stop_m:.3f} m by odometry and {scan_stop_m:.3f} m by scan,"
        " of {limit_m:.3f} m allowed."
    )
    said = "Trial {trial} ({trigger}): {outcome}" + (": {reason}." if row["reason"] else ".")
    return (said + measured * (row["stop_m"] is not None)).format(**row)
