"""One simulated delivery on the graph, with this process as its sender and its recipient."""

import secrets
from collections.abc import Callable
from contextlib import suppress

from courier.core.errors import RunError
from courier.core.ground_truth import Truth
from courier.core.messages import Phase, Route
from courier.core.readings import Odometry
from courier.ros.client import Client
from courier.ros.graph import Graph
from courier.runs.beliefs import SEEN
from courier.runs.delivery import STOPPING_S, is_over
from courier.runs.delivery_scenario import DeliveryScenario
from courier.runs.log import EpisodeLog


def follow(client: Client, log: EpisodeLog) -> None:
    client.follow((Odometry, Route, Truth, *SEEN), log.add)


def run_on_graph(
    graph: Graph, client: Client, delivery: DeliveryScenario, log: EpisodeLog, watch: Callable[[EpisodeLog], None]
) -> None:
    """Until the delivery is over by a `log` that `follow`s the graph. However it ends, the robot is left at rest."""
    try:
        client.wait_until_ready()
        code = secrets.token_hex(4)
        client.order(delivery.start.name, delivery.end.name, code, [place.name for place in delivery.via])
        while not is_over(delivery, log, can_resume=True):
            client.spin_until(lambda: False, 0.1)
            graph.check()
            watch(log)
            if log.status.phase is Phase.AWAITING_CODE:
                client.open_compartment(code)
    finally:
        if log.truths and not log.status.finished:
            with suppress(RunError):  # if the gate is the one that died, the base's watchdog stops it
                client.stop(timeout_s=1.0)
        if log.truths and log.status.phase is not Phase.DONE:
            _watch_it_stop(client, log)


def _watch_it_stop(client: Client, log: EpisodeLog) -> None:
    """Wait in the world's time, however slow the computer, unless the world itself has stopped."""
    seen = log.truths[-1]
    deadline = seen.stamp + STOPPING_S

    def has_moved_on() -> bool:
        return log.truths[-1].stamp > seen.stamp

    while not seen.twist.is_still and seen.stamp < deadline and client.spin_until(has_moved_on, STOPPING_S):
        seen = log.truths[-1]
