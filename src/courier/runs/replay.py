"""Feeding a recording through the stack again. The world does not answer: the readings stay as they were."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from courier.autonomy.mission.mission import Mission, Order
from courier.autonomy.schedule import SCHEDULE, running
from courier.autonomy.stack import Stack
from courier.core import messages as m
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.readings import Message, StopRequest
from courier.runs.decisions import Decision, Difference, decision_in, first_differences
from courier.runs.log import EpisodeLog
from courier.runs.run_config import RunConfig
from courier.runs.tape import Tick
from courier.world.model import World
from courier.world.places import find_place

CODE = "replay"  # no recording holds the real one


@dataclass(frozen=True)
class Recording:
    """One job. A graph's timing cannot be had again, so there each stage is given what the others said at the time."""

    ticks: Callable[[], Iterable[Tick]]
    statuses: Sequence[m.MissionStatus]
    is_of_a_graph: bool = False
    goal: m.Goal | None = None  # the first
    left_out: tuple[str, ...] = ()  # the stages whose inputs it lacks


def replay(recording: Recording, world: World, config: RunConfig, log: EpisodeLog) -> list[Difference]:
    """`log` gets the recorded readings, and what the stack makes of them now.

    Returns each subject's first difference that is large and lasts, and for a tape also its very first.
    """
    names = [name for name in running(config.settings) if name not in recording.left_out]
    stack = Stack(world, config.profile, config.settings, config.seed, names, open_loop=recording.is_of_a_graph)
    remade = tuple(kind for name in names for kind in SCHEDULE[name].gives if kind.__module__ == m.__name__)
    requests, recorded, replayed = deque(_requests(recording, stack.mission)), list[Decision](), list[Decision]()
    for tick in recording.ticks():
        while requests and requests[0][0] <= tick.now + 1e-6:
            with suppress(InputError):  # a refusal shows as a difference
                requests.popleft()[1](tick.now)
        published = stack.step(tick.now, [*tick.readings, *_as_operated(stack, tick)], tick.stalled)
        for message in (*published, *(each for each in tick.readings if not isinstance(each, remade))):
            log.add(message)
        if recording.statuses[0].stamp <= tick.now:
            recorded += tick.decisions
            replayed += filter(None, map(decision_in, published))
    slight = [] if recording.is_of_a_graph else first_differences(recorded, replayed, exact=True)
    return sorted(dict.fromkeys((*slight, *first_differences(recorded, replayed, exact=False))), key=lambda d: d.stamp)


def _requests(recording: Recording, mission: Mission) -> Iterator[tuple[float, Callable[[float], object]]]:
    """Orders and codes go by no topic, but the mission's statuses show what was asked of it, and when."""
    first, goal = recording.statuses[0], recording.goal

    def deliver(now: float) -> None:
        pickup = find_place(mission.world, first.places[0]) if first.places[0] else None
        *via, dropoff = (find_place(mission.world, name) for name in first.places[1:])
        mission.deliver(Order(pickup, dropoff, CODE, tuple(via)), now)

    if first.places:
        yield first.stamp, deliver
    elif goal:
        via = [Pose(x, y, math.nan) for x, y in goal.via]
        yield first.stamp, partial(mission.go_to, Pose(goal.x, goal.y, goal.yaw), via=via)
    for before, status in pairwise(recording.statuses):
        if before.phase is m.Phase.AWAITING_CODE and status.phase is m.Phase.DONE:
            yield status.stamp, partial(mission.open, CODE)
        if status.failure == "cancelled" and not before.failure:
            yield status.stamp, mission.cancel
        if before.paused and not status.paused:
            yield status.stamp, mission.resume


def _as_operated(stack: Stack, tick: Tick) -> list[Message]:
    """So too the gate's states show who armed it and reset it, and a stop that began before the recording."""
    for state in (each for each in tick.readings if isinstance(each, m.SafetyState) and "safety" in stack.stages):
        if state.mode is m.SafetyMode.EMERGENCY_STOP:
            return [StopRequest(0.0)] * (state.cause in ("startup", "estop"))
        stack.gate.reset(tick.now)
        (stack.gate.arm if state.armed else stack.gate.disarm)(tick.now)
    return []
