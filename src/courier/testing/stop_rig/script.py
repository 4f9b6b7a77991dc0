"""The course of one trial, the same on both hosts."""

import math
from contextlib import closing

from courier.autonomy.schedule import TICK_S
from courier.core.geometry import Pose, Twist
from courier.core.messages import Autonomy, AutonomyRequest, GoalRequest, SafetyMode
from courier.core.readings import Odometry
from courier.runs.run_config import RunConfig
from courier.testing.stop_rig.host import Host
from courier.testing.stop_rig.plant import STOPPING_S, Bench, Record
from courier.testing.stop_rig.trial import Trial
from courier.testing.stop_rig.triggers import Trigger

UP_TO_SPEED = 0.98  # of the trial's speed, at the wheels
RUN_UP_S, RESETTING_S, RESTART_S = 8.0, 8.0, 120.0  # at most
WATCH_S = 0.3  # for motion that must not come
ASK_EVERY_S, MEDDLING_S = 0.1, 1.5
GOAL_M = 15.0


def run_trial(host: Host, config: RunConfig, trial: Trial, trigger: Trigger) -> Record:
    with_goal = trial.mode == Autonomy.AUTONOMOUS or trigger.with_goal
    host.begin(trial, with_goal)
    with closing(Bench(host, config, trial, trigger.hazard and trigger.hazard(trial))) as bench:
        bench.send(bench.scenario.told_start())
        trigger.setup(bench)
        bench.run(1.0, until=lambda: math.isfinite(bench.scanned_at))
        if _choose_driver(bench) and math.isfinite(_reset(bench)) and _run_up(bench, trigger, with_goal):
            _inject(bench, trigger)
            (_try_the_latch if trigger.release else _watch_it_stop)(bench, trigger)
    host.end()
    return bench.record


def _choose_driver(bench: Bench) -> bool:
    """Take the robot over, or hand it back. A teleop node that has just started may miss the first requests."""
    for _ in range(round(RESETTING_S / ASK_EVERY_S)):
        bench.send(AutonomyRequest(bench.now, bench.trial.mode))
        if bench.run(ASK_EVERY_S, until=lambda: bench.level == bench.trial.mode):
            return True
    return False


def _reset(bench: Bench, patience_s: float = RESETTING_S) -> float:
    """Ask for a reset again and again, as an impatient operator would. Returns when one was granted."""
    deadline = bench.now + patience_s
    while bench.now < deadline:
        answer = bench.host.request_reset()
        bench.run(RESETTING_S, until=answer)
        if (answered := answer()) and answered[0]:
            return bench.host.now
        bench.run(ASK_EVERY_S)
    return math.inf


def _run_up(bench: Bench, trigger: Trigger, with_goal: bool) -> bool:
    """Drive until the robot is at the trial's speed, on its ground, at the moment for the trigger."""
    trial, limits, speed_mps = bench.trial, bench.profile.limits, bench.trial.speed_mps(bench.profile)
    least_mps = UP_TO_SPEED * speed_mps
    trigger.prepare(bench)
    states = bench.record.states
    bench.run(RESETTING_S, until=lambda: states and states[-1][1].mode is not SafetyMode.EMERGENCY_STOP)
    bench.run(TICK_S)  # the other stages must hear of the reset too, or they would take what follows for held
    bench.stick = Twist(trial.speed_share * limits.speed_mps, trial.turn_share * limits.turn_rate_rps)
    if with_goal:  # the controller chooses its own turn, toward a goal off to one side
        goal = Pose(yaw=trial.turn_share * math.pi / 2).compose(Pose(GOAL_M))
        bench.send(GoalRequest(bench.now, Pose(goal.x, goal.y, math.nan)))

    def at_speed() -> bool:
        return min(bench.latest[Odometry].twist.v, bench.command.v) >= least_mps

    ticks = trial.phase / bench.profile.lidar.rate_hz / TICK_S if trigger.any_moment else 0.0

    def at_the_moment() -> bool:
        return round((bench.now - bench.scanned_at) / TICK_S) == int(ticks)

    if not bench.run(RUN_UP_S, until=lambda: at_speed() and at_the_moment()):
        return False
    bench.lay_ground()
    bench.listen(bench.now + ticks % 1 * TICK_S)
    return bench.command != Twist()


def _inject(bench: Bench, trigger: Trigger) -> None:
    injected_at = bench.record.triggered_at = bench.host.now
    trigger.inject(bench)
    if kind := trigger.shows_in:
        bench.run(1.0, until=lambda: bench.sent_at[kind] > injected_at)
        bench.record.triggered_at = bench.sent_at[kind]


def _watch_it_stop(bench: Bench, trigger: Trigger) -> None:
    """The fault stays, and the driver goes on asking for speed."""
    bench.run(trigger.timeout_s + STOPPING_S, until=lambda: bench.is_still)
    bench.run(WATCH_S * (3 if trigger.obstacle else 1))


def _try_the_latch(bench: Bench, trigger: Trigger) -> None:
    """Take the cause away while the robot still moves, and reset as soon as the gate allows. The driver pushes on."""
    assert trigger.release
    record = bench.record
    bench.run(trigger.timeout_s + ASK_EVERY_S)
    if trigger.meddle:
        bench.run(STOPPING_S, until=lambda: bench.is_still)
        trigger.meddle(bench)
        meddled_at = bench.host.now
        bench.run(RESTART_S, until=lambda: record.states[-1][0] > meddled_at)
        record.reset_while_held = math.isfinite(_reset(bench, MEDDLING_S))
    released_at = bench.host.now
    trigger.release(bench)
    bench.run(RESTART_S, until=lambda: record.states[-1][0] > released_at)
    pushed, bench.stick = bench.stick, Twist()
    bench.run(TICK_S)
    bench.stick = pushed  # afresh, so that nothing but the latch holds it back
    bench.run(2 * TICK_S)
    record.reset_at = _reset(bench)
    bench.run(WATCH_S)
    bench.run(STOPPING_S, until=lambda: bench.is_still)
