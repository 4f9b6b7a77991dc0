"""A delivery as a task: choosing it, running it in one process, and judging it."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from courier.autonomy.mission.mission import Order
from courier.core.files import write_json
from courier.core.geometry import norms
from courier.core.ground_truth import Truth
from courier.core.messages import Phase, SafetyMode
from courier.core.readings import Estop
from courier.runs.delivery_scenario import DeliveryScenario
from courier.runs.log import EpisodeLog
from courier.runs.metrics import ARRIVAL_M, entered_hazard, measure, off_path_m
from courier.world.model import Place

if TYPE_CHECKING:
    from courier.runs.lockstep import Lockstep

GRACE_S, SLOWEST_MPS = 60.0, 0.5
STOPPING_S = 6.0  # for how long the end of a run waits for the robot to stand
_ENDS_BY_ITSELF = (Phase.RETURNING, Phase.UNLOADING, Phase.TO_CHARGER)  # these are no part of the timed drive


def time_limit_s(delivery: DeliveryScenario) -> float:
    return GRACE_S + delivery.length_m / SLOWEST_MPS


def _deadline(delivery: DeliveryScenario, log: EpisodeLog) -> float:
    """The clock stands still while an operator has the robot. One that must charge first starts from the charger."""
    waited_s = sum(min(wait_s, delivery.scenario.conditions.free_wait_s) for wait_s in log.waits_s.values())
    return log.charged_at + log.status.taken_over_s + waited_s + time_limit_s(delivery)


def is_late(delivery: DeliveryScenario, log: EpisodeLog) -> bool:
    return log.truths[-1].stamp > _deadline(delivery, log)


def is_over(delivery: DeliveryScenario, log: EpisodeLog, can_resume: bool = False) -> bool:
    """Whether there is nothing more to wait for. Only a stop that an operator pressed may be worth waiting out."""
    if not log.truths:
        return False
    truth = log.truths[-1]
    latched = log.safety.mode is SafetyMode.EMERGENCY_STOP and not (can_resume and log.safety.cause == "estop")
    overdue = is_late(delivery, log) and log.status.phase not in _ENDS_BY_ITSELF
    return log.status.finished or overdue or (latched and log.status.paused and truth.twist.is_still)


def run_in_process(
    run: "Lockstep", delivery: DeliveryScenario, watch: Callable[[EpisodeLog], None] = lambda log: None
) -> None:
    for _ in in_process(run, delivery):
        watch(run.log)


def in_process(run: "Lockstep", delivery: DeliveryScenario) -> Generator[None, None, None]:
    """Tick by tick, play the sender and the recipient until it is over. After a failure, let the robot come to rest."""
    order = Order(delivery.start, delivery.end, code="4711", via=delivery.via)
    run.stack.mission.deliver(order, run.now)
    while not is_over(delivery, run.log):
        run.tick()
        if run.log.status.phase is Phase.AWAITING_CODE:
            run.stack.mission.open(order.code, run.now)
        yield
    if run.log.status.phase is Phase.DONE:
        return
    if not run.log.status.finished:  # it is late
        run.send(Estop(run.now, True))
    deadline = run.now + STOPPING_S
    while not run.log.truths[-1].twist.is_still and run.now < deadline:
        run.tick()


def _is_at(place: Place, truth: Truth) -> bool:
    return truth.level == place.level and bool(norms(truth.pose.xy - place.xy) <= ARRIVAL_M)


def judge(delivery: DeliveryScenario, log: EpisodeLog) -> dict[str, Any]:
    """The verdict on a delivery, by the truth, with its figures."""
    scenario, last = delivery.scenario, log.truths[-1]
    miss_m = float(norms(last.pose.xy - delivery.end.xy))
    hazard = entered_hazard(log, scenario.profile.body, scenario.true_levels)
    late = f"it took longer than the {time_limit_s(delivery):.0f} s allowed"
    faults = (
        (last.falls > 0, "fall", "the robot fell over an edge, or tipped"),
        (last.at_fault_contacts > 0, "at_fault_contact", "the robot ran into something"),
        (hazard is not None, "entered_hazard", f"the robot entered ground that is {hazard}"),
        (bool(log.status.failure), log.status.failure, log.status.reason),
        (log.status.paused and log.paused_at <= _deadline(delivery, log), "emergency_stop", log.status.reason),
        (is_late(delivery, log), "timeout", f"{late} ({log.hindrance})" if log.hindrance else late),
        (log.status.phase is not Phase.DONE, "interrupted", "the run was interrupted"),
        (last.level != delivery.end.level, "wrong_place", "the robot stopped on another floor"),
        (miss_m > ARRIVAL_M, "wrong_place", f"the robot stopped {miss_m:.2f} m from the drop-off"),
        (not last.twist.is_still, "moving", "the robot was still moving"),
    )
    failure, reason = next(((failure, reason) for found, failure, reason in faults if found), ("", "delivered"))
    return {
        "delivered": not failure,
        "reason": reason,
        "failure": failure,
        "returned": log.status.returned and _is_at(delivery.start, last),
        "stopped": bool(last.twist.is_still),
        "from": delivery.start.name,
        "to": delivery.end.name,
        "seed": scenario.seed,
        "sim_seconds": last.stamp,
        "wall_seconds": round(log.wall_seconds, 2),
        "route_m": round(delivery.length_m, 2),
        "miss_m": round(miss_m, 3),
        **off_path_m(log, scenario.world),
        "assists": log.status.assists,
        "recoveries": log.status.recoveries,
        **measure(log, scenario.profile.body),
    }


def save_delivery(folder: Path, delivery: DeliveryScenario, log: EpisodeLog, result: dict[str, Any]) -> str:
    """Returns the cause of a failure."""
    from courier.runs.reports.run_folder import save_run  # not in memory while the graph runs

    write_json(folder / "result.json", result)  # first, in case the disk fills up
    result = save_run(folder, f"{delivery.start.name} to {delivery.end.name}", delivery.scenario, log, result)
    write_json(folder / "result.json", result)
    return result["cause"]
