"""What the robot is doing, and why it is stopped or slow, in plain words."""

from typing import Literal, NamedTuple

from courier.core.geometry import Twist, norms
from courier.core.messages import (
    Autonomy,
    Lights,
    MapGrid,
    MissionStatus,
    People,
    Phase,
    SafetyMode,
    SafetyState,
    TeleopState,
)
from courier.core.readings import Odometry
from courier.web.console.robot import News

NEAR_M = 4.0
SLOW_SHARE = 0.8  # of the speed that is possible, or asked for
HOW_TO_ASSIST = "It cannot see enough of the road. Press Go ahead only when you see that it is clear both ways."

DOING = {
    Phase.TO_PICKUP: "Driving to the pickup",
    Phase.TO_DROPOFF: "Driving to the drop-off",
    Phase.TO_GOAL: "Driving to the goal",
    Phase.RETURNING: "Taking the parcel back",
    Phase.TO_CHARGER: "Driving to the charger",
}


class Headline(NamedTuple):
    tone: Literal["calm", "good", "operator", "warning", "danger"]
    title: str
    detail: str = ""


def headline(news: News) -> Headline:
    safety, mission, teleop = news.get(SafetyState), news.get(MissionStatus), news.get(TeleopState)
    if news.problems.get("safety") == "silent":
        return Headline("danger", "No word from the safety gate", "Only the base's own watchdog or button stops it.")
    if safety and safety.cause == "startup":
        return Headline("warning", "Stopped since it started", "Reset lets it crawl. Arm allows full speed.")
    if safety and safety.mode is SafetyMode.EMERGENCY_STOP:
        cause = "a button, a console or a program asked for it" if safety.cause == "estop" else safety.reason
        return Headline("danger", "Emergency stop", f"{_sentence(cause)} Reset it when all is safe.")
    if not (safety and mission):
        return Headline("calm", "Waiting for the robot")
    if safety.shadow:
        return Headline("operator", "Shadow mode", "Someone else drives. Nothing here moves or stops the robot.")
    if teleop and teleop.level is not Autonomy.AUTONOMOUS:
        return _under_an_operator(teleop, safety)
    if news.get(MapGrid):
        return Headline("calm", "Mapping", "Drive round the site by hand, and name places as you go.")
    if mission.paused:
        return Headline("warning", "Paused", _sentence(mission.reason))
    if mission.phase in DOING:
        return _under_way(mission, safety, news)
    if mission.phase is Phase.IDLE and not safety.armed:
        return Headline("calm", "Not armed", "It only crawls, whoever drives.")
    return {
        Phase.LOADING: Headline("good", "Loading", "The compartment locks in a moment."),
        Phase.AWAITING_CODE: Headline("good", "Arrived", "Waiting for the recipient's code."),
        Phase.UNLOADING: Headline("warning", "Returning the parcel", _sentence(mission.reason)),
        Phase.CHARGING: Headline("good", "Charging"),
        Phase.DONE: Headline("good", "Done", "Ready for the next job."),
        Phase.FAILED: Headline("warning", "The job has ended", _sentence(mission.reason)),
    }.get(mission.phase, Headline("calm", "Ready", "Order a delivery, or pick a spot on the map."))


def _under_an_operator(teleop: TeleopState, safety: SafetyState) -> Headline:
    if teleop.reason:
        return Headline("warning", "Stopped", _sentence(teleop.reason))
    if teleop.asked == Twist():
        return Headline("operator", "Taken over", "It stands still until someone drives it or hands it back.")
    if limited := _by_the_gate(safety):
        return limited
    if abs(teleop.given.v) < SLOW_SHARE * abs(teleop.asked.v):
        return Headline("operator", "Slower than asked", "The help is keeping it clear of what is near.")
    return Headline("operator", f"Driven from the {teleop.source}", f"The level is {teleop.level}.")


def _under_way(mission: MissionStatus, safety: SafetyState, news: News) -> Headline:
    if mission.needs_assist:
        return Headline("operator", f"Waiting to cross at {mission.waiting_at}", HOW_TO_ASSIST)
    if (lights := news.get(Lights)) and lights.pattern == "help":
        return Headline("warning", "Needs help", _sentence(mission.reason))
    if mission.reason:
        return Headline("warning", DOING[mission.phase] if mission.failure else "Held up", _sentence(mission.reason))
    if safety.cause != "no_command" and (limited := _by_the_gate(safety)):  # there is none until the first route
        return limited
    people, odometry = news.get(People), news.get(Odometry)
    slow = odometry and abs(odometry.twist.v) < SLOW_SHARE * safety.speed_cap_mps
    if people and odometry and slow and (norms(people.positions - odometry.pose.xy) < NEAR_M).any():
        return Headline("good", DOING[mission.phase], "Going slowly, because people are near.")
    return Headline("good", DOING[mission.phase], f"{mission.remaining_m:.0f} m to go." if mission.remaining_m else "")


def _by_the_gate(safety: SafetyState) -> Headline | None:
    title = {SafetyMode.PROTECTIVE_STOP: "Stopped for safety", SafetyMode.SLOWED: "Slowed for safety"}.get(safety.mode)
    return Headline("warning", title, _sentence(safety.reason)) if title else None


def _sentence(reason: str) -> str:
    return f"{reason[:1].upper()}{reason[1:]}." if reason else ""
